#include "analysis/timeline/slowdown.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"
#include "analysis/timeline/level_shifts.h"
#include "analysis/timeline/stalls.h"

namespace yg {

bool is_enough(const Pace& pace) {
  constexpr size_t kFewestPoints = 10;
  return pace.points.size() >= kFewestPoints;
}

std::optional<Time> end_of(const std::vector<Interval>& episodes, Time now) {
  double longest_gap = 0;
  for (size_t i = 1; i < episodes.size(); ++i) {
    longest_gap = std::max(longest_gap, episodes[i].from - episodes[i - 1].to);
  }
  const Time end = episodes.back().to;
  return now - end > 1.5 * longest_gap ? std::optional(end) : std::nullopt;
}

Slowdown part_of(const Slowdown& whole, size_t first, size_t end, const Pace& pace) {
  Slowdown part = whole;
  const auto episodes = std::span(whole.episodes).subspan(first, end - first);
  part.episodes.assign(episodes.begin(), episodes.end());
  if (first > 0) part.onset = episodes.front().from;
  part.until = end < whole.episodes.size() ? episodes.back().to
                                           : end_of(part.episodes, pace.points.back().span.to);
  std::erase_if(part.rises, [&](Time time) { return !part.window().contains(time); });
  std::vector<double> costs;
  part.lost_seconds = 0;
  for (const PacePoint& point : pace.points) {
    const Time middle = point.span.to - point.span.length() / 2;
    if (std::ranges::none_of(episodes, [&](Interval episode) { return episode.contains(middle); }))
      continue;
    costs.push_back(point.cost);
    part.lost_seconds += point.lost_against(whole.before);
  }
  part.during = median(costs);
  part.severity = 1 - part.before / part.during;
  return part;
}

std::vector<Interval> calm_between(const std::vector<Interval>& episodes, Interval whole) {
  std::vector<Interval> calm;
  Time from = whole.from;
  for (const Interval& episode : episodes) {
    if (episode.from > from) calm.push_back({from, episode.from});
    from = episode.to;
  }
  if (from < whole.to) calm.push_back({from, whole.to});
  return calm;
}

std::vector<Slowdown> find_slowdowns(const Pace& pace, const Levels& levels) {
  if (!is_enough(pace)) return {};
  LevelShifts shifts = find_level_shifts(pace, levels);
  std::vector<Slowdown> found = std::move(shifts.slowdowns);
  for (Slowdown& stalls : find_stall_changes(pace, levels, shifts.expected_cost)) {
    // A fault that makes many steps slow shows in both ways, and is one symptom.
    const auto same = std::ranges::find_if(found, [&](const Slowdown& level) {
      const double shared = level.window().clipped_to(stalls.window()).length();
      return level.shape == Slowdown::Shape::kLevel &&
             stalls.shape == Slowdown::Shape::kMoreStalls &&
             shared > 0.5 * std::min(level.window().length(), stalls.window().length());
    });
    if (same == found.end()) {
      found.push_back(std::move(stalls));
      continue;
    }
    if (stalls.tentative && !same->tentative) {
      // They may be saves that were too short for exporters to show, until a second fault came.
      if (pace.basis == Basis::kExporters) found.push_back(std::move(stalls));
      continue;
    }
    const double lost = same->lost_seconds + stalls.lost_seconds;
    const bool tentative = same->tentative && stalls.tentative;
    if (stalls.lost_seconds > same->lost_seconds) {
      stalls.episodes.insert(stalls.episodes.end(), same->episodes.begin(), same->episodes.end());
      std::ranges::sort(stalls.episodes, {}, &Interval::from);
      stalls.onset = std::min(stalls.onset, same->onset);
      stalls.severity = lost / stalls.window().length();
      *same = std::move(stalls);
    } else if (!stalls.tentative && same->onset && same->episodes.size() > 2) {
      same->onset = std::min(same->onset, stalls.onset);
    }
    same->lost_seconds = lost;
    same->tentative = tentative;
  }
  std::ranges::stable_sort(found, std::greater(), &Slowdown::lost_seconds);
  return found;
}

}  // namespace yg
