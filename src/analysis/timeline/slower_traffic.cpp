#include "analysis/timeline/slower_traffic.h"

#include "analysis/statistics.h"
#include "analysis/timeline/slowdown.h"

namespace yg {

std::optional<Pace> pace_of_slower_traffic(const Scope& scope, const Activity& activity) {
  if (activity.signal != kTensorSignal) return std::nullopt;
  const auto traffic = read_activity(scope, activity.signal);
  if (!traffic || traffic->signal != kTrafficSignal) return std::nullopt;
  Pace pace = pace_of_activity(*traffic, scope);
  for (const Slowdown& slowdown : find_slowdowns(pace, find_levels(pace))) {
    if (slowdown.shape != Slowdown::Shape::kLevel || slowdown.tentative) continue;
    const Mask during = scope.bins_in(slowdown.episodes);
    const Mask calm = scope.bins_in(slowdown.calm);
    const auto fall_of = [&](const Values& level) {
      // Half of the bins may hold a save.
      constexpr double kUnpaused = 0.7;
      return 1 -
             quantile(where(level, during), kUnpaused) / quantile(where(level, calm), kUnpaused);
    };
    const double fall = fall_of(activity.level);
    if (fall >= kLeastLoss && fall_of(traffic->level) >= fall + kLeastLoss) return pace;
  }
  return std::nullopt;
}

}  // namespace yg
