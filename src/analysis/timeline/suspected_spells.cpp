#include "analysis/timeline/suspected_spells.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"

namespace yg {
namespace {

// Mann and Whitney's test, which spikes do not sway: by how many standard errors `higher` is.
double rank_score(const std::vector<double>& higher, std::vector<double> lower) {
  std::ranges::sort(lower);
  double wins = 0;
  for (const double value : higher)
    wins += static_cast<double>(std::ranges::lower_bound(lower, value) - lower.begin());
  const auto m = static_cast<double>(higher.size());
  const auto n = static_cast<double>(lower.size());
  return (wins - m * n / 2) / std::sqrt(m * n * (m + n + 1) / 12);
}

// The costs that no pause has raised, if at most half of them hold one.
std::vector<double> better_half(std::vector<double> costs) {
  std::ranges::sort(costs);
  costs.resize((costs.size() + 1) / 2);
  return costs;
}

// By how many standard errors the better half of `higher` is above that of `lower`. Where scrapes
// are far apart, so many hold a checkpoint that a test of them all has no power.
double envelope_score(const std::vector<double>& higher, const std::vector<double>& lower) {
  // Of normal noise: the deviation of all over that of one half, and the error of a quartile.
  constexpr double kWholeOverHalf = 1.7;
  constexpr double kQuartileError = 1.36;
  constexpr double kLeastDeviation = 0.01;
  std::vector<double> deviations;
  for (const auto* half : {&higher, &lower}) {
    const double centre = median(*half);
    for (const double cost : *half) deviations.push_back(cost / centre);
  }
  const double deviation = std::max(kLeastDeviation, kWholeOverHalf * robust_spread(deviations));
  const double points =
      0.5 / static_cast<double>(higher.size()) + 0.5 / static_cast<double>(lower.size());
  return std::log(median(higher) / median(lower)) /
         (kQuartileError * deviation * std::sqrt(points));
}

}  // namespace

std::optional<Slowdown> test_spells(const Pace& pace, std::vector<Interval> spells) {
  constexpr double kClearScore = 3.3;
  if (!is_enough(pace) || spells.empty()) return std::nullopt;
  const Interval whole{pace.points.front().span.from, pace.points.back().span.to};
  Slowdown slowdown{.episodes = std::move(spells)};
  const Interval window = slowdown.window();
  // What has come at regular times all along goes with the job's checkpoints, and is no fault.
  const double cycle = slowdown.episodes.size() > 1
                           ? window.length() / static_cast<double>(slowdown.episodes.size())
                           : 0;
  if (window.from - whole.from < 1.3 * cycle) return std::nullopt;

  std::vector<double> slow;
  std::vector<double> calm;
  std::vector<const PacePoint*> slow_points;
  for (const PacePoint& point : pace.points) {
    const Time middle = (point.span.from + point.span.to) / 2;
    const bool inside =
        std::ranges::any_of(slowdown.episodes, [&](auto& spell) { return spell.contains(middle); });
    (inside ? slow : calm).push_back(point.cost);
    if (inside) slow_points.push_back(&point);
  }
  const auto costs_enough = [&] {
    slowdown.before = median(calm);
    slowdown.during = median(slow);
    slowdown.severity = 1 - slowdown.before / slowdown.during;
    return slowdown.severity >= kLeastLoss;
  };
  if (slow.size() < 4) return std::nullopt;
  if (!costs_enough() || !(rank_score(slow, calm) >= kClearScore)) {
    constexpr size_t kFewestToHalve = 8;
    if (pace.basis != Basis::kExporters || std::min(slow.size(), calm.size()) < kFewestToHalve)
      return std::nullopt;
    slow = better_half(std::move(slow));
    calm = better_half(std::move(calm));
    if (!costs_enough() || !(envelope_score(slow, calm) >= kClearScore)) return std::nullopt;
  }

  slowdown.lost_seconds = 0;
  for (const PacePoint* point : slow_points)
    slowdown.lost_seconds += slowdown.severity * (point->span.length() - point->pause);
  slowdown.calm = calm_between(slowdown.episodes, whole);
  slowdown.onset = window.from;
  slowdown.until = end_of(slowdown.episodes, whole.to);
  slowdown.tentative = true;
  return slowdown;
}

}  // namespace yg
