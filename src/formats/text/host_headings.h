#pragma once

// The lines that name a host above its output.

#include <optional>
#include <string>
#include <string_view>

namespace yg::text {

struct HostHeading {
  // A list, as Slurm writes one.
  std::string hosts;
  // The tool says that it could not run the command there.
  bool failed = false;
};

// Ansible's and pssh's.
std::optional<HostHeading> parse_tool_heading(std::string_view line);

// What a shell loop, `tail` or a prompt leaves: "== gpu-07 ==", "==> gpu-07/ibstat.txt <==",
// "root@gpu-07:~# ibstat". Empty for any other line. Other files have such lines by chance.
std::string_view host_in_loose_heading(std::string_view line);

// What ssh, pdsh and clush say of their own work.
bool is_connection_chatter(std::string_view line);

}  // namespace yg::text
