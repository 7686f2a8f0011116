#include "formats/text/host_headings.h"

#include <algorithm>
#include <array>

#include "formats/text/launcher_prefix.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"

namespace yg::text {
namespace {

// A loop over one host's devices has headings too.
bool names_a_device(std::string_view word) {
  constexpr std::array<std::string_view, 6> kStems = {"gpu", "card", "eth", "ib", "nvme", "port"};
  const std::string stem = lower(take_while(word, is_letter));
  return word.size() == 1 && std::ranges::count(kStems, stem) > 0;
}

std::string_view host_in_prompt(std::string_view line) {
  const std::string_view user = before(line, "@");
  if (contains(user, " ") || line.find_first_of("$#", user.size()) == line.npos) return {};
  const std::string_view rest = after(line, "@");
  return rest.substr(0, rest.find_first_of(" :]$#"));
}

std::string_view without_decoration(std::string_view line) {
  constexpr std::string_view kDecoration = " \t=-#*>[]<:+";
  const size_t first = line.find_first_not_of(kDecoration);
  if (first == line.npos) return {};
  line = line.substr(first, line.find_last_not_of(kDecoration) + 1 - first);
  const std::string label = lower(line.substr(0, line.find_first_of(" :")));
  if (label != "host" && label != "node") return line;
  return line.substr(line.find_last_of(" :") + 1);
}

}  // namespace

std::optional<HostHeading> parse_tool_heading(std::string_view line) {
  if (contains(line, " | ") && !contains(before(line, " | "), " ")) {
    const bool ran = contains(line, " | rc=") && line.ends_with(" >>");
    const bool failed = line.ends_with("| UNREACHABLE! => {") || line.ends_with("| FAILED! => {");
    if (!ran && !failed) return std::nullopt;
    return HostHeading{std::string(before(line, " | ")), failed};
  }
  // "[2] 14:02:11 [FAILURE] root@gpu-02:22 Exited with error code 255".
  if (!take(line, "[") || take_while(line, is_digit).empty() || !take(line, "] ") ||
      !contains(take_word(line), ":"))
    return std::nullopt;
  const std::string_view outcome = take_word(line);
  if (outcome != "[SUCCESS]" && outcome != "[FAILURE]") return std::nullopt;
  const std::string_view target = take_word(line);
  return HostHeading{std::string(before(target.substr(target.find('@') + 1), ":")),
                     outcome == "[FAILURE]"};
}

std::string_view host_in_loose_heading(std::string_view line) {
  std::string_view host = host_in_prompt(line);
  if (line.starts_with("==> ") && line.ends_with(" <==")) {
    host = host_from_path(before(after(line, "==> "), " <=="));
  } else if (host.empty()) {
    host = without_decoration(line);
  }
  return looks_like_host(host) && !names_a_device(host) ? host : std::string_view();
}

bool is_connection_chatter(std::string_view line) {
  if (line.starts_with("clush: ") || line.starts_with("pdsh@")) return true;
  take_launcher_prefix(line);
  return line.starts_with("Warning: Permanently added") || line.starts_with("ssh: ") ||
         line.starts_with("Host key verification failed");
}

}  // namespace yg::text
