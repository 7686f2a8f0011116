#include "formats/fabric/flows.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "formats/text/host_names.h"
#include "formats/text/json.h"
#include "formats/text/named_fields.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"
#include "formats/text/unix_time.h"
#include "model/error.h"

namespace yg {
namespace {

// After our own names come those of goflow2, nfdump, pmacct, IPFIX and the clouds' flow logs.
FlowRecord::End flow_source(const text::NamedFields& row) {
  return {
      std::string(row.any({"srchost", "src", "source", "srcaddr", "srcip", "sourceip", "sa",
                           "ipsrc", "sourceipv4address", "sourceipv6address"})),
      std::string(row.any({"srcnic", "srcdevice"})),
      text::to_integer(row.any({"srcport", "sp", "portsrc", "sourcetransportport"})).value_or(0)};
}

FlowRecord::End flow_destination(const text::NamedFields& row) {
  return {std::string(row.any({"dsthost", "dst", "destination", "dstaddr", "dstip", "destinationip",
                               "da", "ipdst", "destinationipv4address", "destinationipv6address"})),
          std::string(row.any({"dstnic", "dstdevice"})),
          text::to_integer(row.any({"dstport", "dp", "portdst", "destinationtransportport"}))
              .value_or(0)};
}

std::string_view flow_bytes(const text::NamedFields& row) {
  return row.any({"bytes", "octets", "ibyt", "inbytes", "octetdeltacount"});
}

bool is_flow(const text::NamedFields& row) {
  return !flow_bytes(row).empty() && !flow_source(row).host.empty() &&
         !flow_destination(row).host.empty();
}

// Throws InputError for a line that is not JSON.
text::NamedFields fields_of_json_line(std::string_view line, int64_t number) {
  const text::JsonDocument document{std::string(line), number};
  text::NamedFields row;
  for (const text::Json& member : document.root().members()) row.add(member.key(), member.text());
  return row;
}

bool is_json_flow(std::string_view line) {
  constexpr size_t kLongestFlow = 16 << 10;
  if (!line.starts_with('{') || !line.ends_with('}') || line.size() > kLongestFlow) return false;
  try {
    return is_flow(fields_of_json_line(line, 1));
  } catch (const InputError&) {
    return false;
  }
}

class FlowReader {
 public:
  static constexpr uint64_t kMaxFlows = 2'000'000;

  FlowReader(ByteStream& stream, ReadContext& context)
      : context_(context), lines_(stream, context) {}

  void read_table() {
    text::each_table_row(lines_, is_flow, {}, [&](const auto& row) { read_row(row); });
  }

  void read_json_lines() {
    for (std::string_view line; lines_.next_clean(line);) {
      if (!text::trim(line).starts_with('{')) continue;
      text::NamedFields row;
      try {
        row = fields_of_json_line(line, lines_.number());
      } catch (const InputError&) {
        lines_.warn("the line is not JSON: " + text::excerpt(line));
        continue;
      }
      read_row(row);
    }
  }

 private:
  std::optional<Time> time_of(std::string_view value) {
    if (value.empty()) return std::nullopt;
    const auto number = text::to_number(value);
    // A smaller one may be a spreadsheet's count of days.
    constexpr double kLeastUnixTime = 1e8;
    const auto millis =
        number >= kLeastUnixTime ? text::unix_millis_by_size(*number) : std::nullopt;
    const auto time = millis ? *millis / 1e3 : parse_timestamp(value, context_.zone());
    if (!time) lines_.warn(fmt::format("'{}' is no Unix or RFC 3339 time", text::excerpt(value)));
    return time;
  }

  void read_row(const text::NamedFields& row) {
    const auto bytes = text::to_number(flow_bytes(row));
    if (!is_flow(row) || !(bytes >= 0) || !std::isfinite(*bytes)) {
      lines_.warn("a flow needs a source, a destination and a plain number of bytes");
      return;
    }
    if (++flows_ > kMaxFlows) {
      throw InputError(
          fmt::format("line {}: there are over {} flows, so the rest is not read; sum "
                      "them by pair and minute",
                      lines_.number(), kMaxFlows));
    }
    const int sampling = text::to_integer(row["samplingrate"]).value_or(1);
    FlowRecord flow{flow_source(row), flow_destination(row), *bytes * std::max(sampling, 1)};
    flow.start = time_of(row.any({"start", "starttime", "ts", "timeflowstartns", "timeflowstart",
                                  "stampinserted", "flowstartmilliseconds", "flowstartseconds"}));
    flow.end = time_of(row.any({"end", "endtime", "te", "timeflowendns", "timeflowend", "time",
                                "timestamp", "flowendmilliseconds", "flowendseconds"}));
    for (FlowRecord::End* end : {&flow.from, &flow.to}) {
      if (end->device.empty()) end->device = text::after(end->host, "/");
      end->device = text::printable(end->device);
      end->host = text::printable(text::before(end->host, "/"));
      hosts_.insert(text::host_key(end->host));
    }
    context_.counts().hosts = hosts_.size();
    context_.sink().add(ClusterFact{std::move(flow)});
  }

  ReadContext& context_;
  LineReader lines_;
  uint64_t flows_ = 0;
  std::set<std::string> hosts_;
};

}  // namespace

int sniff_flows(const Head& head) {
  constexpr size_t kLinesToTry = 20;
  for (const std::string_view line : head.lines.first(std::min(head.lines.size(), kLinesToTry))) {
    if (is_json_flow(line) || text::parse_table_header(line, is_flow)) return score::kCertain;
  }
  return score::kNo;
}

void read_flows(ByteStream& stream, ReadContext& context) {
  PeekStream peeked(stream);
  const bool is_json = text::contains(peeked.peek(4096), "\":");
  FlowReader reader(peeked, context);
  if (is_json) {
    reader.read_json_lines();
  } else {
    reader.read_table();
  }
}

}  // namespace yg
