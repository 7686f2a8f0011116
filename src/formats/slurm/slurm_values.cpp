#include "formats/slurm/slurm_values.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>

#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

// What follows "gpu" in each entry that is about GPUs. Commas in brackets divide nothing.
std::vector<std::string_view> gpu_entries(std::string_view gres) {
  std::vector<std::string_view> entries;
  while (!gres.empty()) {
    bool in_brackets = false;
    std::string_view entry = text::take_while(gres, [&](char c) {
      if (c == '(' || c == ')') in_brackets = c == '(';
      return c != ',' || in_brackets;
    });
    text::take(gres, ",");
    if (!text::take(entry, "gres/")) text::take(entry, "gres:");
    if (text::take(entry, "gpu") && (entry.empty() || !text::is_letter(entry.front()))) {
      entries.push_back(entry);
    }
  }
  return entries;
}

}  // namespace

JobState parse_slurm_state(std::string_view text) {
  struct Name {
    std::string_view word;
    std::string_view code;
    JobState state;
  };
  using enum JobState;
  static constexpr auto kNames = std::to_array<Name>({
      {"pending", "pd", kPending},       {"configuring", "cf", kPending},
      {"running", "r", kRunning},        {"completing", "cg", kRunning},
      {"completed", "cd", kCompleted},   {"cancelled", "ca", kStopped},
      {"timeout", "to", kStopped},       {"deadline", "dl", kStopped},
      {"preempted", "pr", kStopped},     {"requeued", "rq", kStopped},
      {"requeue_hold", "rh", kPending},  {"requeue_fed", "rf", kPending},
      {"resv_del_hold", "rd", kPending}, {"special_exit", "se", kStopped},
      {"stopped", "st", kStopped},       {"signaling", "si", kRunning},
      {"stage_out", "so", kRunning},     {"resizing", "rs", kStopped},
      {"revoked", "rv", kStopped},       {"suspended", "s", kStopped},
      {"failed", "f", kFailed},          {"node_fail", "nf", kFailed},
      {"boot_fail", "bf", kFailed},      {"out_of_memory", "oom", kFailed},
  });
  std::string word = text::lower(text::take_word(text));
  // sacct marks a word that it cuts, and `squeue -l` does not.
  constexpr size_t kQueueWidth = 8;
  const bool marked = word.size() > 1 && word.ends_with('+');
  const bool cut = marked || word.size() == kQueueWidth;
  if (marked) word.pop_back();
  const auto* const at = std::ranges::find_if(kNames, [&](const Name& name) {
    return cut ? name.word.starts_with(word) : name.word == word || name.code == word;
  });
  return at == kNames.end() ? kUnknown : at->state;
}

std::optional<double> parse_slurm_duration(std::string_view text) {
  double days = 0;
  if (const size_t dash = text.find('-'); dash != text.npos) {
    const auto count = text::to_integer(text.substr(0, dash));
    if (!count) return std::nullopt;
    days = *count;
    text.remove_prefix(dash + 1);
  }
  const auto parts = text::split(text, ":");
  if (parts.size() < 2 || parts.size() > 3) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    const auto value = text::to_number(part);
    if (!value || !(*value >= 0 && *value < 1e9)) return std::nullopt;
    seconds = seconds * 60 + *value;
  }
  return days * 86400 + seconds;
}

std::optional<int> gpus_in_tres(std::string_view tres) {
  std::optional<int64_t> typed;
  for (std::string_view entry : text::split(tres, ",")) {
    entry = text::trim(entry);
    const auto count = text::to_integer(text::after(entry, "="));
    if (!count || *count < 0) continue;
    if (entry.starts_with("gres/gpu=")) return count;
    if (entry.starts_with("gres/gpu:")) typed = typed.value_or(0) + *count;
  }
  return typed && *typed <= INT32_MAX ? std::optional(static_cast<int>(*typed)) : std::nullopt;
}

std::optional<int> gpus_in_gres(std::string_view gres) {
  std::optional<int64_t> total;
  for (std::string_view entry : gpu_entries(gres)) {
    entry = text::before(entry, "(");
    const auto count = text::to_integer(entry.substr(entry.find_last_of(":=") + 1));
    total = total.value_or(0) + std::max(count.value_or(1), 0);
  }
  return total && *total <= INT32_MAX ? std::optional(static_cast<int>(*total)) : std::nullopt;
}

std::vector<int> gpu_indices_in_gres(std::string_view gres) {
  constexpr int kMaxIndex = 255;
  std::set<int> indices;
  for (const std::string_view entry : gpu_entries(gres)) {
    for (std::string_view range : text::split(text::before(text::after(entry, "IDX:"), ")"), ",")) {
      const auto first = text::take_integer(range);
      const auto last = text::take(range, "-") ? text::take_integer(range) : first;
      if (!(first >= 0) || !last) continue;
      for (int index = *first; index <= std::min(*last, kMaxIndex); ++index) indices.insert(index);
    }
  }
  return {indices.begin(), indices.end()};
}

bool is_slurm_blank(std::string_view text) {
  constexpr std::array<std::string_view, 6> kBlanks = {"",    "unknown", "none",
                                                       "n/a", "(null)",  "none assigned"};
  return std::ranges::any_of(kBlanks,
                             [&](auto blank) { return text::equals_ignoring_case(text, blank); });
}

}  // namespace yg
