#include "formats/text/gathered_output.h"

#include <fmt/core.h>

#include <optional>
#include <vector>

#include "formats/slurm/host_list.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/strings.h"
#include "model/error.h"

namespace yg::text {
namespace {

constexpr size_t kMaxGatheredBytes = size_t{256} << 20;

class GatheredLines {
 public:
  explicit GatheredLines(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] int64_t number() const { return number_; }

  std::string take_line() {
    std::string scratch;
    const std::string_view line = before(rest_, "\n");
    rest_ = after(rest_, "\n");
    ++number_;
    return std::string(clean_line(line, scratch));
  }

  // The list of hosts, if a heading comes next.
  std::optional<std::string> take_heading() {
    GatheredLines ahead = *this;
    std::string hosts = ahead.take_line();
    if (is_rule(hosts)) {
      // clush counts them: "gpu-[01-04] (4)".
      hosts = before(ahead.take_line(), " (");
      if (!is_rule(ahead.take_line())) return std::nullopt;
    } else if (contains(hosts, " | rc=") && hosts.ends_with(" >>")) {
      hosts.resize(hosts.find(" | "));
    } else {
      return std::nullopt;
    }
    if (hosts.empty() || contains(hosts, " ")) return std::nullopt;
    *this = ahead;
    return hosts;
  }

 private:
  // The exact widths tell clush's and dshbak's from a banner in a log.
  static bool is_rule(std::string_view line) {
    return line == "---------------" || line == "----------------";
  }

  std::string_view rest_;
  int64_t number_ = 0;
};

}  // namespace

bool is_gathered_output(std::string_view head) {
  constexpr int64_t kLinesToTry = 10;
  for (GatheredLines lines(head); !lines.done() && lines.number() < kLinesToTry;
       lines.take_line()) {
    if (const auto hosts = lines.take_heading())
      return hosts->ends_with(']') || looks_like_host(before(*hosts, ","));
  }
  return false;
}

std::string with_host_prefixes(ByteStream& stream, ReadContext& context) {
  const std::string bytes = read_all(stream, kMaxGatheredBytes);
  std::string result;
  size_t mentions = 0;
  const auto put_block = [&](const std::string& list, std::string_view block, int64_t line) {
    for (const std::string& host : expand_host_list(list)) {
      if (!looks_like_host(host)) {
        context.warn(line,
                     fmt::format("the lines of '{}' are left out, since a host's name needs a "
                                 "digit here; save them as HOST/FILE",
                                 excerpt(host)));
      }
      for (std::string_view rest = looks_like_host(host) ? block : ""; !rest.empty();
           rest = after(rest, "\n")) {
        result.append(host).append(": ").append(before(rest, "\n")).push_back('\n');
        if (result.size() > kMaxGatheredBytes) break;
      }
      if (result.size() > kMaxGatheredBytes || ++mentions > kMaxHostsInList) {
        throw InputError(fmt::format(
            "line {}: the blocks so far are of over {} hosts, or come to over {} MiB for them",
            line, kMaxHostsInList, kMaxGatheredBytes >> 20));
      }
    }
  };
  GatheredLines lines(bytes);
  for (std::optional<std::string> hosts = ""; hosts;) {
    const int64_t heading = lines.number();
    std::optional<std::string> next;
    std::string block;
    while (!lines.done() && !(next = lines.take_heading()))
      block.append(lines.take_line()).push_back('\n');
    if (hosts->empty()) {
      result += block;
    } else {
      put_block(*hosts, block, heading);
    }
    hosts = std::move(next);
  }
  return result;
}

}  // namespace yg::text
