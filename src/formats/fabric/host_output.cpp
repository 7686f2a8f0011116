#include "formats/fabric/host_output.h"

#include <algorithm>
#include <array>

#include "formats/text/launcher_prefix.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"

namespace yg {

std::string host_of_output(std::string_view path) {
  // Each before those that it starts with.
  constexpr auto kTools = std::to_array<std::string_view>(
      {"ibstatus", "ibstat", "ibdev2netdev", "rdma-link", "rdma_link", "lldpctl", "lldpcli", "lldp",
       "neighbors", "keyvalue", "json0", "sys-class-infiniband", "ethtool", ".tar", ".tgz"});
  const size_t name_at = path.rfind('/') + 1;
  std::string name(path.substr(name_at));
  if (const size_t option = name.find("ethtool-S"); option != name.npos)
    name.erase(option + std::string_view("ethtool").size(), 2);
  for (const std::string_view tool : kTools) {
    const size_t at = text::lower(name).find(tool);
    if (at != name.npos) name.replace(at, tool.size(), tool.starts_with('.') ? "" : "log");
  }
  // The general rule drops "log" and its like from either end of a name.
  return text::printable(text::host_from_path(std::string(path.substr(0, name_at)) + name));
}

bool any_early_line(const Head& head, const std::function<bool(std::string_view)>& fits) {
  constexpr size_t kEarlyLines = 100;
  return std::ranges::any_of(head.lines.first(std::min(head.lines.size(), kEarlyLines)),
                             [&](std::string_view line) {
                               text::take_launcher_prefix(line);
                               return fits(text::trim(line));
                             });
}

void each_host_line(LineReader& lines, std::string_view path,
                    const std::function<void(const std::string&, std::string_view)>& visit) {
  const std::string own = host_of_output(path);
  for (std::string_view line; lines.next_clean(line);) {
    const std::string_view speaker = text::take_launcher_prefix(line).host;
    visit(speaker.empty() ? own : std::string(speaker), text::trim(line));
  }
}

}  // namespace yg
