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
  // It may as well be something else than a host.
  bool doubtful = false;
};

// Ansible's and pssh's.
std::optional<HostHeading> parse_tool_heading(std::string_view line);

// What a shell loop, `tail` or a prompt leaves: "== gpu-07 ==", "==> gpu-07/ibstat.txt <==",
// "root@gpu-07:~# ibstat". Other lines look so by chance, so all must be like the first.
class LooseHeadings {
 public:
  static std::optional<LooseHeadings> opened_by(std::string_view line);

  [[nodiscard]] const std::string& first_host() const { return first_host_; }
  [[nodiscard]] std::optional<HostHeading> parse(std::string_view line) const;

 private:
  std::string form_;
  std::string first_host_;
};

// What ssh, pdsh and clush say of their own work.
bool is_connection_chatter(std::string_view line);
// The part of that which says that a host was not reached.
bool is_connection_failure(std::string_view line);

}  // namespace yg::text
