#include "analysis/timeline/slower_traffic.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"
#include "analysis/survey.h"
#include "analysis/timeline/slowdown.h"

namespace yg {
namespace {

double fall_of(const Values& level, const Mask& during, const Mask& calm) {
  // Half of the bins may hold a save.
  constexpr double kUnpaused = 0.7;
  return 1 - quantile(where(level, during), kUnpaused) / quantile(where(level, calm), kUnpaused);
}

// Whether no level of the traffic is far lower than the tensor activity and the clocks can explain.
bool falls_only_with_pace(const Scope& scope, const Activity& tensor, const Activity& traffic,
                          const Pace& pace, const Levels& levels, const Mask& calm) {
  // Where more work slows a job, at least this share of the loss is a wait that the tensors show.
  constexpr double kLeastShown = 0.25;
  Values clock = across(read_sample(scope, EntityKind::kGpu, "sm_clock"));
  clock.resize(scope.grid.bins, kNoValue);
  return std::ranges::none_of(levels.segments, [&](const Levels::Segment& segment) {
    const Interval span{pace.points[segment.begin].span.from, pace.points[segment.end - 1].span.to};
    const Mask during = scope.bins_in({&span, 1});
    const double explained = std::fmax(0, fall_of(tensor.level, during, calm)) / kLeastShown +
                             std::fmax(0, fall_of(clock, during, calm));
    return fall_of(traffic.level, during, calm) > explained + 2 * kLeastLoss;
  });
}

}  // namespace

std::optional<Pace> pace_of_slower_traffic(const Scope& scope, const Activity& activity) {
  if (activity.signal != kTensorSignal) return std::nullopt;
  const auto traffic = read_activity(scope, activity.signal);
  if (!traffic || traffic->signal != kTrafficSignal) return std::nullopt;
  Pace pace = pace_of_activity(*traffic, scope);
  const Levels levels = find_levels(pace);
  for (const Slowdown& slowdown : find_slowdowns(pace, levels)) {
    if (slowdown.shape != Slowdown::Shape::kLevel || slowdown.tentative) continue;
    const Mask during = scope.bins_in(slowdown.episodes);
    const Mask calm = scope.bins_in(slowdown.calm);
    const double fall = fall_of(activity.level, during, calm);
    if (fall >= kLeastLoss && fall_of(traffic->level, during, calm) >= fall + kLeastLoss &&
        falls_only_with_pace(scope, activity, *traffic, pace, levels, calm))
      return pace;
  }
  return std::nullopt;
}

}  // namespace yg
