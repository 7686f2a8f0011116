#include "formats/text/launcher_prefix.h"

#include <algorithm>

#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg::text {
namespace {

bool is_host_char(char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '.'; }

// `[rank3]:`, `[default0]:`, `[3]:`, `[1,3]<stdout>:`, and kubectl's `[pod/a-0/main]`.
bool take_bracket_prefix(std::string_view& line, Speaker& speaker) {
  if (!take(line, "[")) return false;
  if (take(line, "pod/")) {
    take_while(line, [](char c) { return is_host_char(c) || c == '/'; });
    return take(line, "]");
  }
  // Open MPI 5 names its job: `[prterun-gpu-07-812@1,3]`.
  if (std::string_view rest = line; !take_while(rest, is_host_char).empty() && take(rest, "@"))
    line = rest;
  const std::string_view role = take_while(line, is_letter);
  auto number = take_integer(line);
  const bool open_mpi = take(line, ",");
  if (open_mpi) number = take_integer(line);
  if (!number || *number < 0 || !take(line, "]")) return false;
  if (!take(line, "<stdout>")) take(line, "<stderr>");
  if (!take(line, ":")) return false;
  if (open_mpi || role == "rank") speaker.rank = number;
  return true;
}

// Ray's `(RayTrainWorker pid=812, ip=10.0.0.7)`.
bool take_ray_prefix(std::string_view& line) {
  const std::string_view inside = take_while(line, [](char c) { return c != ')' && c != ':'; });
  return contains(inside, " pid=") && take(line, ")");
}

bool take_word_prefix(std::string_view& line, Speaker& speaker) {
  if (line.starts_with('(')) return take_ray_prefix(line);
  const std::string_view word = take_while(line, is_host_char);
  if (!take(line, ":") || !(line.empty() || line.starts_with(' '))) return false;
  if (all_digits(word) && !speaker.task) {
    speaker.task = to_integer(word);
    return speaker.task.has_value();
  }
  if (!speaker.host.empty() || !looks_like_host(word)) return false;
  speaker.host = word;
  return true;
}

}  // namespace

bool looks_like_host(std::string_view word) {
  constexpr size_t kMaxHostBytes = 253;
  if (word.empty() || word.size() > kMaxHostBytes) return false;
  if (!std::ranges::all_of(word, is_host_char) || std::ranges::none_of(word, is_digit)) {
    return false;
  }
  const bool is_address = std::ranges::count(word, '.') == 3;
  return is_letter(word.front()) || is_address;
}

Speaker take_launcher_prefix(std::string_view& line) {
  Speaker speaker;
  while (true) {
    std::string_view rest = trim_left(line);
    const bool taken = rest.starts_with('[') ? take_bracket_prefix(rest, speaker)
                                             : take_word_prefix(rest, speaker);
    if (!taken) return speaker;
    take(rest, " ");
    line = rest;
  }
}

}  // namespace yg::text
