#include "formats/text/host_headings.h"

#include <algorithm>
#include <array>

#include "formats/text/launcher_prefix.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"

namespace yg::text {
namespace {

struct LooseLine {
  // What stands around the name, or the kind of line.
  std::string form;
  std::string_view name;
};

// A loop over one host's devices or runs has headings too.
bool names_no_host(std::string_view word) {
  constexpr std::array<std::string_view, 14> kStems = {"card", "eth",  "nvme",    "port",  "run",
                                                       "day",  "try",  "step",    "pass",  "round",
                                                       "iter", "boot", "attempt", "sample"};
  if (is_label_word(word)) return true;
  const std::string stem = lower(take_while(word, is_letter));
  return all_digits(word) && std::ranges::count(kStems, stem) > 0;
}

// The host that the command runs on.
std::optional<LooseLine> parse_prompt(std::string_view line) {
  const std::string_view user = before(line, "@");
  const size_t mark = line.find_first_of("$#", user.size());
  if (contains(user, " ") || mark == line.npos) return std::nullopt;
  std::string_view host = after(line, "@");
  host = host.substr(0, host.find_first_of(" :]$#"));
  bool remote = false;
  for (std::string_view word : words(line.substr(mark + 1))) {
    word = word.substr(word.find('@') + 1);
    if (remote && looks_like_host(word)) return LooseLine{"prompt", word};
    remote = remote || word == "ssh" || word == "srun" || word == "kubectl";
  }
  return LooseLine{"prompt", remote ? "?" : host};
}

LooseLine parse_loose_line(std::string_view line) {
  if (line.starts_with("==> ") && line.ends_with(" <=="))
    return {"tail", host_from_path(before(after(line, "==> "), " <=="))};
  if (auto prompt = parse_prompt(line)) return *std::move(prompt);
  constexpr std::string_view kDecoration = " \t=-#*>[]<:+";
  size_t from = line.find_first_not_of(kDecoration);
  if (from == line.npos) return {};
  const size_t to = line.find_last_not_of(kDecoration) + 1;
  const std::string label = lower(line.substr(from, line.find_first_of(" :", from) - from));
  if (label == "host" || label == "node") from = line.find_last_of(" :", to - 1) + 1;
  std::string form = std::string(line.substr(0, from)).append(line.substr(to));
  // A rule may be as much shorter as the name is longer.
  form.erase(std::ranges::unique(form).begin(), form.end());
  return {std::move(form), line.substr(from, to - from)};
}

std::string without_digits(std::string_view name) {
  std::string rest = lower(name);
  std::erase_if(rest, is_digit);
  return rest;
}

}  // namespace

std::optional<HostHeading> parse_tool_heading(std::string_view line) {
  if (contains(line, " | ") && !contains(before(line, " | "), " ")) {
    const bool ran = contains(line, " | rc=") && line.ends_with(" >>");
    const bool failed = line.ends_with("| UNREACHABLE! => {") || line.ends_with("| FAILED! => {");
    if (!ran && !failed) return std::nullopt;
    // The shell's codes for a command that it could not start.
    const bool not_started = line.ends_with("rc=126 >>") || line.ends_with("rc=127 >>");
    return HostHeading{std::string(before(line, " | ")), failed || not_started};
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

std::optional<LooseHeadings> LooseHeadings::opened_by(std::string_view line) {
  LooseLine first = parse_loose_line(line);
  if (!looks_like_host(first.name) || names_no_host(first.name)) return std::nullopt;
  LooseHeadings headings;
  headings.form_ = std::move(first.form);
  headings.first_host_ = first.name;
  return headings;
}

std::optional<HostHeading> LooseHeadings::parse(std::string_view line) const {
  const LooseLine parsed = parse_loose_line(line);
  if (parsed.form != form_ || parsed.name.empty() || names_no_host(parsed.name))
    return std::nullopt;
  const bool bare = form_.empty() || form_ == ":";
  if (bare && !looks_like_host(parsed.name)) return std::nullopt;
  return HostHeading{
      .hosts = std::string(parsed.name),
      .doubtful = bare && without_digits(parsed.name) != without_digits(first_host_)};
}

bool is_connection_failure(std::string_view line) {
  take(line, "clush: ");
  take_launcher_prefix(line);
  return line.starts_with("ssh: ") || line.starts_with("Host key verification failed") ||
         line.starts_with("command timeout") || contains(line, ": Permission denied (publickey");
}

bool is_connection_chatter(std::string_view line) {
  if (line.starts_with("clush: ") || line.starts_with("pdsh@") || is_connection_failure(line))
    return true;
  take_launcher_prefix(line);
  return line.starts_with("Warning: Permanently added");
}

}  // namespace yg::text
