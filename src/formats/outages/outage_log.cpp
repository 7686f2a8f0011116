#include "formats/outages/outage_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/fabric/host_output.h"
#include "formats/text/host_names.h"
#include "formats/text/json.h"
#include "formats/text/named_fields.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"
#include "formats/text/unix_time.h"

namespace yg {
namespace {

std::string_view outage_host(const text::NamedFields& row) {
  return row.any({"nodeid", "host", "hostname", "node", "nodename"});
}
std::string_view outage_word(const text::NamedFields& row) {
  return row.any({"eventtype", "event", "state"});
}
std::string_view outage_time(const text::NamedFields& row) {
  return row.any({"eventtime", "time", "timestamp", "start", "timestart"});
}

bool is_outage_header(const text::NamedFields& header) {
  return !outage_host(header).empty() && !outage_word(header).empty() &&
         !outage_time(header).empty() &&
         header.any({"jobid", "job", "jobname", "partition"}).empty();
}

// kUp for the end of an outage.
std::optional<NodeRecord::State> parse_outage_word(std::string_view written) {
  const std::string word = text::lower(written);
  if (word == "fault_start" || word.starts_with("down")) return NodeRecord::State::kDown;
  if (word.starts_with("drain") || word.starts_with("maint")) return NodeRecord::State::kDrained;
  if (word == "fault_end" || word == "up" || word == "resume") return NodeRecord::State::kUp;
  return std::nullopt;
}

class OutageLog {
 public:
  explicit OutageLog(ReadContext& context) : context_(context) {}

  // Gives what is wrong with it, or nothing.
  std::string add(const text::NamedFields& row) {
    const auto state = parse_outage_word(outage_word(row));
    if (!state) {
      return fmt::format("'{}' is not fault_start, down, drain, maint, fault_end, up or resume",
                         text::excerpt(outage_word(row)));
    }
    if (outage_host(row).empty()) return "it names no host";
    const std::string_view end = row.any({"end", "timeend"});
    const bool open = end.empty() || text::equals_ignoring_case(end, "unknown");
    NodeRecord event{.host = text::printable(outage_host(row)),
                     .state = *state,
                     .reason = text::printable(row.any({"reason", "desc", "faulttype"})),
                     .since = time_of(outage_time(row)),
                     .until = open ? std::nullopt : time_of(end)};
    if (!event.since || !(open || event.until))
      return fmt::format("'{}' is not a time such as 2026-07-06T03:11:42",
                         text::excerpt(event.since ? end : outage_time(row)));
    if (event.until && event.until < event.since) return "it ends before it starts";
    events_[text::host_key(event.host)].push_back(std::move(event));
    return {};
  }

  // An end closes the oldest outage that has its reason, or all if none has.
  void report() {
    for (auto& [host, events] : events_) {
      std::ranges::stable_sort(events, {}, [](const NodeRecord& event) {
        return std::pair(event.since, event.state == NodeRecord::State::kUp);
      });
      std::multimap<std::string_view, NodeRecord*> open;
      for (NodeRecord& event : events) {
        if (event.state != NodeRecord::State::kUp) {
          if (!event.until) open.emplace(event.reason, &event);
          continue;
        }
        auto [first, last] = open.equal_range(event.reason);
        if (first == last || event.reason.empty()) {
          std::tie(first, last) = std::pair(open.begin(), open.end());
        } else {
          last = std::next(first);
        }
        for (auto closed = first; closed != last; ++closed) closed->second->until = event.since;
        open.erase(first, last);
      }
      for (const NodeRecord& event : events) {
        if (event.state != NodeRecord::State::kUp) context_.sink().add(ClusterFact{event});
      }
    }
    context_.counts().hosts = events_.size();
  }

 private:
  [[nodiscard]] std::optional<Time> time_of(std::string_view written) const {
    // Published traces hide their dates by counting days. What lies between those and Unix times
    // may be a spreadsheet's serial date, or 20260706.
    constexpr double kMostDays = 1e4;
    constexpr double kLeastUnixTime = 1e8;
    const auto number = text::to_number(written);
    if (!number) return parse_timestamp(written, context_.zone());
    if (*number >= 0 && *number < kMostDays) return std::round(*number * 86400e3) / 1e3;
    const auto millis =
        *number >= kLeastUnixTime ? text::unix_millis_by_size(*number) : std::nullopt;
    return millis ? std::optional(*millis / 1e3) : std::nullopt;
  }

  ReadContext& context_;
  std::map<std::string, std::vector<NodeRecord>> events_;
};

}  // namespace

int sniff_outage_json(const Head& head) {
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return text::contains(head.bytes, word); });
  };
  if (!text::opens_json(head.lines) || !has({"\"event_type\"", "\"event\""})) return score::kNo;
  if (has({"\"fault_start\""})) return score::kCertain;
  return has({"\"down\"", "\"drain\""}) && has({"\"host\"", "\"node"}) ? score::kWeak : score::kNo;
}

void read_outage_json(ByteStream& stream, ReadContext& context) {
  const text::JsonDocument document(stream);
  OutageLog log(context);
  size_t number = 0;
  size_t refused = 0;
  for (const text::Json& root : document.roots()) {
    for (const text::Json& event : root.items()) {
      text::NamedFields row;
      for (const text::Json& member : event.members()) {
        row.add(member.key(), member.text());
        for (const text::Json& detail : member.members()) row.add(detail.key(), detail.text());
      }
      ++number;
      const std::string problem = log.add(row);
      if (!problem.empty() && ++refused <= ReadContext::kMaxWarnings)
        context.warn(fmt::format("event {}: {}", number, problem));
    }
  }
  if (refused > ReadContext::kMaxWarnings)
    context.warn(fmt::format("{} events in all were dropped", refused));
  log.report();
}

int sniff_outage_table(const Head& head) {
  const bool has_header = any_early_line(head, [](std::string_view line) {
    return text::parse_table_header(line, is_outage_header).has_value();
  });
  return has_header ? score::kLikely : score::kNo;
}

void read_outage_table(ByteStream& stream, ReadContext& context) {
  OutageLog log(context);
  LineReader lines(stream, context);
  text::each_table_row(lines, is_outage_header, {"reason"}, [&](const text::NamedFields& row) {
    if (const std::string problem = log.add(row); !problem.empty()) lines.warn(problem);
  });
  log.report();
}

}  // namespace yg
