#include "formats/text/path_hints.h"

#include <algorithm>
#include <array>

#include "formats/text/launcher_prefix.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg::text {
namespace {

constexpr std::string_view kNameSeparators = "-_.";

bool is_tool_word(std::string_view word) {
  constexpr std::array<std::string_view, 19> kWords = {
      "dmesg",      "kern", "kernel", "kmsg", "syslog", "messages", "journal",
      "journalctl", "log",  "nvidia", "smi",  "topo",   "topology", "txt",
      "out",        "json", "logs",   "var",  "sys"};
  return std::ranges::any_of(kWords, [&](auto tool) { return equals_ignoring_case(word, tool); });
}

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? std::string_view() : path.substr(0, slash);
}

std::string_view last_component(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_no_part_of_host(std::string_view word) { return is_tool_word(word) || is_label_word(word); }

}  // namespace

bool is_label_word(std::string_view word) {
  constexpr size_t kDateDigits = 8;
  if (word == "T" || (word.size() == kDateDigits && word.starts_with("20") && all_digits(word)))
    return true;
  constexpr std::array<std::string_view, 8> kStems = {"job",    "rank",     "mlx",    "xid",
                                                      "ticket", "incident", "before", "after"};
  const std::string stem = lower(take_while(word, is_letter));
  return std::ranges::count(kStems, stem) > 0 && (word.empty() || all_digits(word));
}

std::string_view file_name(std::string_view path) {
  std::string_view name = last_component(path);
  if (name.ends_with(".gz")) name.remove_suffix(3);
  return name;
}

std::string_view file_stem(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.substr(0, name.rfind('.'));
}

std::string_view folder_name(std::string_view path) {
  const std::string_view name = last_component(folder_of(path));
  return name == "." || name == ".." ? std::string_view() : name;
}

std::string_view job_from_path(std::string_view path) {
  std::string_view name = file_name(path);
  if (take(name, "slurm-") || take(name, "slurm_")) {
    std::string_view rest = name;
    std::string_view id = take_while(rest, [](char c) { return is_digit(c) || c == '_'; });
    while (id.ends_with('_')) id.remove_suffix(1);
    if (!id.empty()) return id;
  }
  // sbatch's usual `%x-%j.out`. A short number is more likely a rank or a run.
  if (!name.ends_with(".out") && !name.ends_with(".err")) return {};
  constexpr size_t kShortestId = 4;
  const std::string_view stem = file_stem(name);
  const size_t separator = stem.find_last_of(kNameSeparators);
  const std::string_view id = stem.substr(separator + 1);
  const bool is_rank = stem.substr(0, separator).ends_with("rank");
  return all_digits(id) && id.size() >= kShortestId && !is_rank ? id : std::string_view();
}

std::optional<int> rank_from_path(std::string_view path) {
  const std::string_view name = file_name(path);
  std::string_view rest = after(name, "rank");
  take_while(rest, [](char c) { return c == '_' || c == '-'; });
  if (const auto rank = take_integer(rest)) return rank;
  const size_t last = name.find_last_of("0123456789");
  if (last == std::string_view::npos) return std::nullopt;
  const size_t first = name.find_last_not_of("0123456789", last) + 1;
  return to_integer(name.substr(first, last + 1 - first));
}

std::string_view host_from_file_name(std::string_view path) {
  std::string_view name = file_name(path);
  // logrotate's "kern.log.1".
  if (const size_t dot = name.rfind('.'); all_digits(name.substr(dot + 1))) {
    name = name.substr(0, dot);
  }
  for (size_t at = 0; (at = name.find_last_of(kNameSeparators)) != std::string_view::npos &&
                      is_no_part_of_host(name.substr(at + 1));) {
    name = name.substr(0, at);
  }
  for (size_t at = 0; (at = name.find_first_of(kNameSeparators)) != std::string_view::npos &&
                      is_no_part_of_host(name.substr(0, at));) {
    name.remove_prefix(at + 1);
  }
  const bool numbered_tool = is_tool_word(name.substr(0, name.find_first_of("0123456789")));
  return looks_like_host(name) && !numbered_tool && !is_label_word(name) ? name
                                                                         : std::string_view();
}

std::string_view host_from_path(std::string_view path) {
  if (const auto host = host_from_file_name(path); !host.empty()) return host;
  while (is_tool_word(folder_name(path))) path = folder_of(path);
  return folder_name(path);
}

}  // namespace yg::text
