#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/scope.h"
#include "analysis/timeline/job_steps.h"
#include "model/diagnosis.h"

namespace yg {

// How fast the job ran during some time: a step, the steps between two log lines, or a scrape.
struct PacePoint {
  Interval span;
  // In proportion to the time that a unit of work took. For steps it is in seconds.
  double cost = 0;
  // Seconds of the span that are known to have gone to something else than steps.
  double pause = 0;
  bool checkpoint = false;
  int64_t step = 0;

  // The seconds lost by running at this cost and not at `healthy`.
  [[nodiscard]] double lost_against(double healthy) const {
    return std::max(0.0, span.length() - pause) * (1 - healthy / cost);
  }
};

struct Pace {
  Basis basis = Basis::kNone;
  // For Basis::kExporters, the signal whose inverse the cost is.
  std::string signal;
  bool timed = true;
  std::vector<PacePoint> points;
};

inline constexpr std::string_view kTensorSignal = "tensor_active";
inline constexpr std::string_view kTrafficSignal = "transmitted";

// How busy the job's devices were, by the best signal at hand.
struct Activity {
  std::string signal;
  Values level;
  // At or below this level no steps are made.
  double idle = 0;
  // It rises and falls in proportion to the pace.
  bool follows_pace = false;

  [[nodiscard]] bool busy(size_t bin) const { return level[bin] > idle; }
};

// `except` names a signal that is not to be used.
std::optional<Activity> read_activity(const Scope& scope, std::string_view except = {});
// Hosts are scraped in turn, and `Activity::level` takes each pause from whichever has it deepest.
// This counts a pause once, at several times the cost, and can be set beside another period's.
// Empty where the signal shows no work.
Values read_unskewed_level(const Scope& scope, std::string_view signal);

Pace pace_of_steps(const JobSteps& steps, const Job& job);
// From the first busy bin of each attempt to its last.
Pace pace_of_activity(const Activity& activity, const Scope& scope);

}  // namespace yg
