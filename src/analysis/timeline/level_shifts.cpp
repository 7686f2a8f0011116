#include "analysis/timeline/level_shifts.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"

namespace yg {
namespace {

using Segment = Levels::Segment;

// A segment this far above the healthy level is not healthy, though it may not yet be slow.
constexpr double kElevated = kLeastLoss / 2;
constexpr size_t kFewestCalmPoints = 4;
constexpr double kClearScore = 6;
constexpr double kTentativeScore = 3.5;
// A start that is slower than what followed needs the contract's bound for a loss from the start.
constexpr double kLeastStartingLoss = 0.1;

// A run of elevated segments, by their places in `Levels::segments`.
struct Rise {
  size_t first = 0;
  size_t last = 0;
  double healthy = 0;
};

class ShiftFinder {
 public:
  ShiftFinder(const Pace& pace, const Levels& levels)
      : pace_(pace), levels_(levels), segments_(levels.segments), calm_(segments_.size(), true) {
    for (const Segment& segment : segments_) expected_.resize(segment.end, segment.level);
  }

  LevelShifts find() && {
    LevelShifts result;
    std::vector<Rise> lasting;
    const std::vector<Rise> rises = find_rises();
    const auto lasts = [&](const Rise& rise) { return slow_points(rise) >= fewest_slow_points(); };
    // Among spells that come and go, a shorter one is another of them.
    const bool spells = std::ranges::count_if(rises, lasts) >= 2;
    for (const Rise& rise : rises) {
      if (lasts(rise) || (spells && slow_points(rise) + 1 >= fewest_slow_points())) {
        lasting.push_back(rise);
        continue;
      }
      for (size_t i = rise.first; i <= rise.last; ++i) {
        if (segments_[i].level - rise.healthy < kLeastLoss) continue;
        for (size_t p = segments_[i].begin; p < segments_[i].end; ++p) expected_[p] = rise.healthy;
      }
    }
    if (auto shift = describe_rises(lasting)) result.slowdowns.push_back(*std::move(shift));
    if (auto start = describe_slow_start()) result.slowdowns.push_back(*std::move(start));
    for (const double level : expected_) result.expected_cost.push_back(std::exp(level));
    return result;
  }

 private:
  [[nodiscard]] Interval span_of(size_t begin, size_t end) const {
    return {pace_.points[begin].span.from, pace_.points[end - 1].span.to};
  }
  [[nodiscard]] Interval whole() const { return span_of(0, pace_.points.size()); }
  [[nodiscard]] size_t fewest_slow_points() const {
    return pace_.basis == Basis::kRankSteps ? 6 : 4;
  }

  // The lower quartile of the calm segments in a range: a short lucky stretch does not set it.
  [[nodiscard]] std::pair<double, size_t> healthy_level(size_t first, size_t end) const {
    std::vector<double> values;
    std::vector<double> weights;
    size_t support = 0;
    for (size_t i = first; i < end; ++i) {
      if (!calm_[i]) continue;
      values.push_back(segments_[i].level);
      weights.push_back(static_cast<double>(segments_[i].support));
      support += segments_[i].support;
    }
    return {weighted_quantile(values, weights, 0.25), support};
  }

  std::vector<Rise> find_rises() {
    std::vector<Rise> rises;
    for (size_t i = 1; i < segments_.size(); ++i) {
      const auto [healthy, support] = healthy_level(0, i);
      const double height = segments_[i].level - healthy;
      // A long job's first few steps are too slight a witness against a small difference.
      const size_t needed =
          std::max(kFewestCalmPoints, height < kLeastStartingLoss ? pace_.points.size() / 30 : 0);
      if (support < needed || height < kElevated) continue;
      calm_[i] = false;
      if (calm_[i - 1]) rises.push_back({i, i, healthy});
      rises.back().last = i;
    }
    return rises;
  }

  [[nodiscard]] size_t slow_points(const Rise& rise) const {
    size_t count = 0;
    for (size_t i = rise.first; i <= rise.last; ++i) {
      if (segments_[i].level - rise.healthy >= kLeastLoss) count += segments_[i].support;
    }
    return count;
  }

  // Leaves out the slight segments at either end, which are the job's ordinary wander.
  [[nodiscard]] Rise trimmed(Rise rise) const {
    const auto slight = [&](size_t i, size_t inner) {
      const double height = segments_[i].level - rise.healthy;
      return height < (height < kLeastLoss ? 0.4 : 0.3) * (segments_[inner].level - rise.healthy);
    };
    for (size_t i = rise.first;
         i < rise.last && segments_[i].level - rise.healthy < 1.5 * kLeastLoss; ++i) {
      if (slight(i, i + 1)) rise.first = i + 1;
    }
    for (size_t i = rise.last; i > rise.first && segments_[i].level - rise.healthy < kLeastLoss;
         --i) {
      if (slight(i, i - 1)) rise.last = i - 1;
    }
    return rise;
  }

  // The foot of a ramp where one fits better than the staircase, else the first stair.
  [[nodiscard]] std::optional<size_t> ramp_foot(const Rise& rise) const {
    size_t first = rise.first;
    while (first > 0 && segments_[first - 1].level - rise.healthy < kLeastLoss) --first;
    const size_t begin = segments_[first].begin;
    // Time is added in a straight line, which logarithms would bend.
    std::vector<double> values;
    double staircase = levels_.penalty * static_cast<double>(rise.last - first);
    for (size_t i = first; i <= rise.last; ++i) {
      for (size_t p = segments_[i].begin; p < segments_[i].end; ++p) {
        values.push_back(std::exp(levels_.steady[p] - rise.healthy));
        const double error = values.back() - std::exp(segments_[i].level - rise.healthy);
        if (!std::isnan(error)) staircase += error * error;
      }
    }
    const Ramp ramp = fit_ramp(values);

    const double margin = std::max(levels_.penalty, 0.15 * ramp.squared_error);
    if (ramp.top < ramp.foot + 4 || ramp.squared_error + margin > ramp.sudden_error) return {};
    // A jump that makes up most of the loss is sudden, whatever drift came before it.
    const auto before = std::span(values).first(ramp.sudden_at);
    const auto after = std::span(values).subspan(ramp.sudden_at);
    constexpr size_t kNear = 4;
    const double jump = median(after.first(std::min(kNear, after.size()))) -
                        median(before.last(std::min(kNear, before.size())));
    if (jump > 0.6 * (median(after) - median(before))) return {};
    // Two faults one after the other make a few tall stairs, which fit better than any ramp.
    double tallest = 0;
    for (size_t i = first + 1; i <= rise.last; ++i)
      tallest = std::max(tallest, segments_[i].level - segments_[i - 1].level);
    const bool even = tallest < 0.3 * (segments_[rise.last].level - rise.healthy);
    if (!even && ramp.squared_error > 1.2 * staircase) return {};
    return begin + ramp.foot;
  }

  // A spike at a boundary belongs to the slow side only if it is about as slow.
  [[nodiscard]] size_t first_slow_point(const Rise& rise) const {
    size_t point = segments_[rise.first].begin;
    const double halfway = (rise.healthy + segments_[rise.first].level) / 2;
    while (std::isnan(levels_.steady[point]) && std::log(pace_.points[point].cost) < halfway)
      ++point;
    return point;
  }

  void add_episode(Slowdown& slowdown, size_t begin, size_t end, double healthy) const {
    slowdown.episodes.push_back(span_of(begin, end));
    for (size_t p = begin; p < end; ++p) {
      PacePoint steady = pace_.points[p];
      // A spike's extra time is a stall, which is priced apart.
      if (std::isnan(levels_.steady[p]))
        steady.pause += std::max(0.0, steady.lost_against(std::exp(expected_[p])));
      steady.cost = std::exp(expected_[p]);
      slowdown.lost_seconds += steady.lost_against(std::exp(healthy));
    }
  }

  // How many standard errors the slow points lie above the calm ones, counting the slow wander of
  // the calm ones as noise that no number of points averages away.
  [[nodiscard]] double score(const std::vector<double>& slow,
                             const std::vector<double>& calm) const {
    const double points =
        1 / static_cast<double>(count_present(slow)) + 1 / static_cast<double>(count_present(calm));
    const double wander = robust_spread(running_median(calm, 7));
    const double noise = std::fmax(levels_.noise, robust_spread(calm));
    return (median(slow) - median(calm)) /
           std::sqrt(1.5 * noise * noise * points + wander * wander / 4);
  }

  // Fills in what follows from the episodes. Nothing where the loss is within the noise.
  [[nodiscard]] std::optional<Slowdown> finish(Slowdown slowdown, double healthy) const {
    slowdown.calm = calm_between(slowdown.episodes, whole());
    std::vector<double> slow;
    std::vector<double> calm;
    size_t episode = 0;
    for (size_t p = 0; p < pace_.points.size(); ++p) {
      const Time end = pace_.points[p].span.to;
      while (episode + 1 < slowdown.episodes.size() && slowdown.episodes[episode].to < end)
        ++episode;
      const Interval& near = slowdown.episodes[episode];
      if (end <= near.from || end > near.to) {
        calm.push_back(levels_.steady[p]);
      } else if (expected_[p] - healthy >= kLeastLoss) {
        slow.push_back(levels_.steady[p]);
      }
    }
    const double clearness = score(slow, calm);
    if (!(clearness >= kTentativeScore)) return std::nullopt;
    double seconds = 0;
    for (const Interval& interval : slowdown.episodes) seconds += interval.length();
    slowdown.before = std::exp(healthy);
    slowdown.during = std::exp(median(slow));
    slowdown.severity = 1 - slowdown.before / slowdown.during;
    slowdown.until = end_of(slowdown.episodes, whole().to);
    // Hosts are scraped in turn, so each stall lowers two scrapes, and a few make a level.
    const double scrape = pace_.basis == Basis::kExporters ? pace_.points.back().span.length() : 0;
    const bool brief = seconds < std::min(std::max(180.0, 12 * scrape), 0.15 * whole().length()) ||
                       slowdown.lost_seconds < 0.002 * whole().length();
    const bool over = slowdown.episodes.back().to < whole().to;
    slowdown.tentative = clearness < kClearScore || (brief && (over || slowdown.severity < 0.15));
    return slowdown;
  }

  // With no labels, regular dips that the job has had all along may be checkpoints or evaluation.
  [[nodiscard]] bool may_be_routine(const Slowdown& slowdown) const {
    const auto& episodes = slowdown.episodes;
    if (pace_.basis != Basis::kExporters || episodes.size() < 2) return false;
    const double cycle =
        (episodes.back().from - episodes.front().from) / static_cast<double>(episodes.size() - 1);
    return episodes.front().from - whole().from < 1.2 * cycle &&
           std::ranges::all_of(
               episodes, [&](auto& episode) { return episode.length() < 0.4 * cycle; });
  }

  std::optional<Slowdown> describe_rises(std::vector<Rise> rises) {
    if (rises.empty()) return std::nullopt;
    const auto height = [&](const Rise& rise) {
      double highest = 0;
      for (size_t i = rise.first; i <= rise.last; ++i)
        highest = std::max(highest, segments_[i].level - rise.healthy);
      return highest;
    };
    // Beside a large loss, a slight one is the job's wander and must not move the onset.
    const double highest = height(std::ranges::max(rises, {}, height));
    std::erase_if(rises,
                  [&](const Rise& rise) { return height(rise) < std::min(0.3 * highest, 0.08); });

    Slowdown slowdown{.lost_seconds = 0};
    double healthy = rises.front().healthy;
    for (const Rise& untrimmed : rises) {
      const Rise rise = trimmed(untrimmed);
      size_t begin = first_slow_point(rise);
      const auto foot = slowdown.episodes.empty() ? ramp_foot(rise) : std::nullopt;
      if (foot) {
        begin = *foot;
        healthy = std::min(healthy, median(std::span(levels_.steady).first(begin)));
      }
      add_episode(slowdown, begin, segments_[rise.last].end, foot ? healthy : rise.healthy);
      for (size_t i = rise.first + 1; i <= rise.last && !foot; ++i) {
        if (segments_[i].level - segments_[i - 1].level < kLeastLoss) continue;
        slowdown.rises.push_back(pace_.points[segments_[i].begin].span.from);
      }
    }
    slowdown.onset = slowdown.episodes.front().from;
    auto result = finish(std::move(slowdown), healthy);
    if (result && may_be_routine(*result)) result->tentative = true;
    return result;
  }

  [[nodiscard]] std::optional<Slowdown> describe_slow_start() const {
    const double healthy = healthy_level(0, segments_.size()).first;
    size_t last = 0;
    while (last < segments_.size() && segments_[last].level - healthy >= kLeastLoss && calm_[last])
      ++last;
    if (last == 0 || last == segments_.size()) return std::nullopt;
    if (slow_points({0, last - 1, healthy}) < fewest_slow_points()) return std::nullopt;
    Slowdown slowdown{.lost_seconds = 0};
    add_episode(slowdown, 0, segments_[last - 1].end, healthy);
    auto result = finish(std::move(slowdown), healthy);
    // Jobs warm up, and exporters cannot tell a recovery from a larger batch.
    if (result && (pace_.basis == Basis::kExporters || result->severity < kLeastStartingLoss ||
                   result->window().length() < std::max(300.0, 0.15 * whole().length()))) {
      result->tentative = true;
    }
    return result;
  }

  const Pace& pace_;
  const Levels& levels_;
  const std::vector<Segment>& segments_;
  std::vector<bool> calm_;
  std::vector<double> expected_;
};

}  // namespace

LevelShifts find_level_shifts(const Pace& pace, const Levels& levels) {
  return ShiftFinder(pace, levels).find();
}

}  // namespace yg
