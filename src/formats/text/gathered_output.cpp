#include "formats/text/gathered_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "formats/slurm/host_list.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/strings.h"
#include "model/error.h"

namespace yg::text {
namespace {

constexpr size_t kMaxGatheredBytes = size_t{256} << 20;
constexpr size_t kMaxGatheredLines = 8'000'000;
constexpr size_t kMaxGatheredHosts = 50'000;
constexpr int kLinesAboveHeading = 10;

class GatheredLines {
 public:
  // With no loose headings, it takes those of tools.
  explicit GatheredLines(std::string_view bytes, const LooseHeadings* loose = nullptr)
      : rest_(bytes), loose_(loose) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] int64_t number() const { return number_; }

  std::string take_line() {
    std::string scratch;
    const auto is_end = [](char c) { return c == '\n' || c == '\r'; };
    const std::string_view line = take_while(rest_, std::not_fn(is_end));
    take(rest_, "\r");
    take(rest_, "\n");
    ++number_;
    return std::string(clean_line(line, scratch));
  }

  std::optional<HostHeading> take_heading() {
    GatheredLines ahead = *this;
    std::optional<HostHeading> heading = ahead.read_heading();
    if (!heading || heading->hosts.empty() || contains(heading->hosts, " ")) return std::nullopt;
    *this = ahead;
    return heading;
  }

 private:
  // The exact widths tell clush's and dshbak's from a banner in a log.
  static bool is_rule(std::string_view line) {
    return line == "---------------" || line == "----------------";
  }

  std::optional<HostHeading> read_heading() {
    const std::string line = take_line();
    if (loose_ != nullptr) return loose_->parse(line);
    if (!is_rule(line)) return parse_tool_heading(line);
    // clush counts them: "gpu-[01-04] (4)".
    HostHeading heading{std::string(before(take_line(), " ("))};
    return is_rule(take_line()) ? std::optional(heading) : std::nullopt;
  }

  std::string_view rest_;
  const LooseHeadings* loose_;
  int64_t number_ = 0;
};

// The first heading, if only a title and ssh's remarks stand above it.
std::optional<HostHeading> take_opening_heading(GatheredLines& lines) {
  for (int above = 0; !lines.done() && above < kLinesAboveHeading;) {
    if (auto heading = lines.take_heading()) return heading;
    if (!is_connection_chatter(lines.take_line())) ++above;
  }
  return std::nullopt;
}

bool any_later_heading(GatheredLines lines, const auto& fits) {
  while (!lines.done()) {
    const auto heading = lines.take_heading();
    if (heading && fits(*heading)) return true;
    if (!heading) lines.take_line();
  }
  return false;
}

class PrefixedText {
 public:
  explicit PrefixedText(ReadContext& context) : context_(context) {}

  void put(const HostHeading& heading, std::string_view block, int64_t line) {
    if (heading.hosts.empty()) {
      text_ += block;
      return;
    }
    if (heading.failed)
      context_.warn(line, fmt::format("the command failed on '{}'", excerpt(heading.hosts)));
    if (heading.doubtful) {
      context_.warn(line, fmt::format("the lines under '{0}' are left out, since it is unlike the "
                                      "first host's name; write a host as '== {0} =='",
                                      excerpt(heading.hosts)));
      return;
    }
    const std::vector<std::string> hosts = expand_host_list(heading.hosts);
    count(hosts, block, line);
    for (const std::string& host : hosts) {
      if (!looks_like_host(host)) {
        context_.warn(line, fmt::format("the lines of '{}' are left out, since a host's name needs "
                                        "a digit and no '_' here; save them as HOST/FILE",
                                        excerpt(host)));
        continue;
      }
      for (std::string_view rest = block; !rest.empty(); rest = after(rest, "\n"))
        text_.append(host).append(": ").append(before(rest, "\n")).push_back('\n');
    }
  }

  std::string finish() && { return std::move(text_); }

 private:
  void count(const std::vector<std::string>& hosts, std::string_view block, int64_t line) {
    const auto lines = static_cast<size_t>(std::ranges::count(block, '\n'));
    size_t bytes = text_.size();
    for (const std::string& host : hosts) bytes += block.size() + lines * (host.size() + 2);
    hosts_ += hosts.size();
    lines_ += hosts.size() * lines;
    if (bytes <= kMaxGatheredBytes && hosts_ <= kMaxGatheredHosts && lines_ <= kMaxGatheredLines)
      return;
    throw InputError(fmt::format(
        "line {}: the blocks so far are of over {} hosts, or come to over {} MiB or {} lines for "
        "them",
        line, kMaxGatheredHosts, kMaxGatheredBytes >> 20, kMaxGatheredLines));
  }

  ReadContext& context_;
  std::string text_;
  size_t hosts_ = 0;
  size_t lines_ = 0;
};

}  // namespace

bool has_tool_headings(std::string_view head) {
  const auto names_hosts = [](const HostHeading& heading) {
    return heading.hosts.ends_with(']') || looks_like_host(before(heading.hosts, ","));
  };
  GatheredLines lines(head);
  const auto first = take_opening_heading(lines);
  return first && (names_hosts(*first) || any_later_heading(lines, names_hosts));
}

std::optional<LooseHeadings> find_loose_headings(std::string_view head) {
  GatheredLines top(head);
  std::optional<LooseHeadings> loose;
  for (int above = 0; !loose && !top.done() && above < kLinesAboveHeading;) {
    const std::string line = top.take_line();
    loose = LooseHeadings::opened_by(line);
    if (!is_connection_chatter(line)) ++above;
  }
  if (!loose) return std::nullopt;
  // pdsh's prefix, alone on a blank line, looks like one.
  for (GatheredLines lines(head); !lines.done();) {
    if (lines.take_line().starts_with(loose->first_host() + ": ")) return std::nullopt;
  }
  // Devices are counted from 0, and hosts seldom.
  if (lower(loose->first_host()) == "gpu0") return std::nullopt;
  const auto is_another = [&](const HostHeading& one) { return one.hosts != loose->first_host(); };
  return any_later_heading(GatheredLines(head, &*loose), is_another) ? loose : std::nullopt;
}

std::string with_host_prefixes(ByteStream& stream, const LooseHeadings* loose,
                               ReadContext& context) {
  const std::string bytes = read_all(stream, kMaxGatheredBytes);
  PrefixedText text(context);
  GatheredLines lines(bytes, loose);
  for (std::optional<HostHeading> heading = HostHeading(); heading;) {
    const int64_t line = lines.number();
    std::optional<HostHeading> next;
    std::string block;
    while (!lines.done() && !(next = lines.take_heading()))
      block.append(lines.take_line()).push_back('\n');
    text.put(*heading, block, line);
    heading = std::move(next);
  }
  return std::move(text).finish();
}

std::string describe_merged_hosts(std::string_view device, std::string_view identifier) {
  return fmt::format(
      "{} comes again with another {}, so this seems to be several hosts' output, which is taken "
      "for one's; put a line with the host's name above each, or save them as HOST/FILE",
      device, identifier);
}

}  // namespace yg::text
