#include "report/words.h"

#include <array>

namespace yg {

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 5> kNames = {"failed", "hung", "degraded", "unknown",
                                                      "healthy"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string_view name_of(JobState state) {
  constexpr std::array<std::string_view, 6> kNames = {"unknown",   "pending", "running",
                                                      "completed", "stopped", "failed"};
  static_assert(kNames.size() == static_cast<size_t>(JobState::kFailed) + 1);
  return kNames.at(static_cast<size_t>(state));
}

std::string_view name_of(Basis basis) {
  constexpr std::array<std::string_view, 6> kNames = {
      "", "exporters", "job-log", "rank-steps", "collective-dumps", "collective-timings"};
  return kNames.at(static_cast<size_t>(basis));
}

}  // namespace yg
