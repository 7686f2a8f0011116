#include "formats/fabric/ethtool.h"

#include <array>
#include <map>
#include <set>

#include "formats/fabric/host_output.h"
#include "formats/text/host_names.h"
#include "formats/text/numbers.h"
#include "formats/text/path_hints.h"
#include "formats/text/pattern_table.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

constexpr std::string_view kEthtoolHeading = "NIC statistics:";

// In a prompt, a heading or a file's name.
std::string_view interface_named_in(std::string_view text) {
  static constexpr std::array<std::string_view, 2> kPatterns = {
      R"(ethtool (?:-S|--statistics) +(?P<name>[a-z][\w.-]*))",
      R"((?:^|[^[:alnum:]])(?P<name>(?:eth|en[opsxP]|ibp?|bond|rdma|p)\d[[:alnum:]]*))"};
  static const text::PatternTable kTable(kPatterns);
  const auto match = kTable.match(text);
  return match ? match->group("name") : std::string_view();
}

}  // namespace

int sniff_ethtool(const Head& head) {
  const bool fits = any_early_line(head, [](auto line) { return line == kEthtoolHeading; });
  return fits ? score::kLikely : score::kNo;
}

void read_ethtool(ByteStream& stream, ReadContext& context) {
  std::string path = context.path();
  const std::string_view in_name = interface_named_in(text::file_name(context.path()));
  // An interface's name would pass for a host's.
  if (!in_name.empty())
    path.replace(static_cast<size_t>(in_name.data() - context.path().data()), in_name.size(),
                 "log");
  struct Interfaces {
    // By the last line that named one.
    std::string announced;
    std::string current;
  };
  // A prompt has no host's prefix, and speaks for all.
  const std::string own = host_of_output(path);
  std::map<std::string, Interfaces> hosts = {{own, {std::string(in_name)}}};
  std::set<std::pair<std::string, std::string>> nics;
  LineReader lines(stream, context);
  each_host_line(lines, path, [&](const std::string& host, std::string_view line) {
    Interfaces& names = hosts.try_emplace(host, Interfaces{hosts[own].announced}).first->second;
    const std::string_view counter = text::before(line, ": ");
    const auto value = text::to_number(text::trim(text::after(line, ": ")));
    if (line == kEthtoolHeading) {
      names.current = std::exchange(names.announced, {});
      if (names.current.empty()) {
        lines.warn("nothing names this interface; save it as HOST/ethtool-INTERFACE.txt");
      } else {
        nics.emplace(text::host_key(host), names.current);
      }
    } else if (!value) {
      if (const auto name = interface_named_in(line); !name.empty()) names.announced = name;
    } else if (!names.current.empty() && *value >= 0 && !lines.cut_off() &&
               (counter.ends_with("_phy") || text::contains(counter, "pause"))) {
      const CableEnd port{.kind = CableEnd::Kind::kNic, .name = host, .device = names.current};
      context.sink().add(ClusterFact{PortReading{port, text::printable(counter), *value}});
    }
  });
  context.counts().nics = nics.size();
}

}  // namespace yg
