#include "analysis/timeline/levels.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"

namespace yg {
namespace {

constexpr double kLeastNoise = 0.003;
constexpr size_t kShortestSegment = 3;
// Longer series may change level only at every n-th point, which bounds the search.
constexpr size_t kMostBoundaries = 2000;

// From differences, which a change of level hardly touches. Exporters repeat values, so equal
// neighbours are skipped, and the quantile is low because many pairs hold a spike.
double noise_of(std::span<const double> values) {
  constexpr double kQuantile = 0.35;
  constexpr double kThatQuantileOfUnitNoise = 0.642;
  std::vector<double> differences;
  for (size_t i = 1; i < values.size(); ++i) {
    if (values[i] != values[i - 1]) differences.push_back(std::abs(values[i] - values[i - 1]));
  }
  // A pace that hardly ever changes has only its changes of level to show.
  if (4 * differences.size() < values.size()) return kLeastNoise;
  return std::fmax(kLeastNoise, quantile(differences, kQuantile) / kThatQuantileOfUnitNoise);
}

// Exporters do not label checkpoints: they show as a few minutes at most with little work.
void hide_pauses(const Pace& pace, std::vector<double>& values) {
  constexpr double kLongestPause = 300;
  const double threshold = quantile(values, 0.25) + std::log(3);
  for (size_t begin = 0; begin < values.size(); ++begin) {
    size_t end = begin;
    while (end < values.size() && values[end] > threshold) ++end;
    if (end == begin) continue;
    if (pace.points[end - 1].span.to - pace.points[begin].span.from <= kLongestPause) {
      std::fill(values.begin() + static_cast<std::ptrdiff_t>(begin),
                values.begin() + static_cast<std::ptrdiff_t>(end), kNoValue);
    }
    begin = end;
  }
}

// For each point, the highest level that some run of points through it never falls below. Spikes
// only ever add time, and this shaves them off without moving the edges of what lasts.
std::vector<double> lasting_floor(std::span<const double> values) {
  constexpr size_t kShortestRun = 4;
  std::vector<size_t> places;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i])) places.push_back(i);
  }
  std::vector<double> floor(values.size(), kNoValue);
  const size_t width = std::min(kShortestRun, places.size());
  for (size_t first = 0; width > 0 && first + width <= places.size(); ++first) {
    const auto run = std::span(places).subspan(first, width);
    const double lowest = values[std::ranges::min(run, {}, [&](size_t i) { return values[i]; })];
    for (const size_t i : run) floor[i] = std::fmax(floor[i], lowest);
  }
  return floor;
}

// Running sums, from which any stretch's mean and squared error follow at once.
class Sums {
 public:
  struct Totals {
    double count = 0;
    double y = 0;
    double yy = 0;
    double x = 0;
    double xx = 0;
    double xy = 0;

    [[nodiscard]] double squared_error() const { return count > 0 ? yy - y * y / count : 0; }
  };

  explicit Sums(std::span<const double> values) : totals_(values.size() + 1) {
    const double centre = median(values);
    for (size_t i = 0; i < values.size(); ++i) {
      const Totals& t = totals_[i];
      const auto x = static_cast<double>(i);
      const double y = values[i] - centre;
      totals_[i + 1] = std::isnan(y) ? t : Totals{t.count + 1, t.y + y,      t.yy + y * y,
                                                  t.x + x,     t.xx + x * x, t.xy + x * y};
    }
  }

  [[nodiscard]] Totals over(size_t begin, size_t end) const {
    const Totals& a = totals_[begin];
    const Totals& b = totals_[end];
    return {b.count - a.count, b.y - a.y, b.yy - a.yy, b.x - a.x, b.xx - a.xx, b.xy - a.xy};
  }

 private:
  std::vector<Totals> totals_;
};

// The partition with the least squared error plus a penalty for each part.
std::vector<size_t> best_boundaries(std::span<const double> values, double penalty) {
  const Sums sums(values);
  std::vector<size_t> places;
  for (size_t i = 0; i < values.size(); i += values.size() / kMostBoundaries + 1)
    places.push_back(i);
  places.push_back(values.size());
  std::vector<double> best(places.size(), kForever);
  std::vector<size_t> previous(places.size(), 0);
  best[0] = 0;
  for (size_t end = 1; end < places.size(); ++end) {
    for (size_t begin = 0; begin < end; ++begin) {
      const Sums::Totals part = sums.over(places[begin], places[end]);
      if (part.count < kShortestSegment) break;
      const double cost = best[begin] + part.squared_error() + penalty;
      if (cost >= best[end]) continue;
      best[end] = cost;
      previous[end] = begin;
    }
  }
  std::vector<size_t> boundaries = {values.size()};
  for (size_t at = places.size() - 1; at > 0; at = previous[at])
    boundaries.push_back(places[previous[at]]);
  std::ranges::reverse(boundaries);
  return boundaries;
}

// The squared error of y = a + b * shape(x), where the shape rises from 0 at `foot` to 1 at `top`.
double ramp_error(const Sums& sums, size_t size, size_t foot, size_t top) {
  const Sums::Totals all = sums.over(0, size);
  const Sums::Totals slope = sums.over(foot, top);
  const Sums::Totals high = sums.over(top, size);
  const double origin = static_cast<double>(foot) - 1;
  const double run = static_cast<double>(top) - origin;
  const double s = (slope.x - origin * slope.count) / run + high.count;
  const double ss =
      (slope.xx - 2 * origin * slope.x + origin * origin * slope.count) / (run * run) + high.count;
  const double sy = (slope.xy - origin * slope.y) / run + high.y;
  const double variance = ss - s * s / all.count;
  const double covariance = sy - s * all.y / all.count;
  if (!(variance > 1e-9 && covariance > 0)) return all.squared_error();
  return all.squared_error() - covariance * covariance / variance;
}

}  // namespace

Levels find_levels(const Pace& pace, double most_noise) {
  Levels levels;
  std::vector<double>& values = levels.steady;
  for (const PacePoint& point : pace.points) values.push_back(std::log(point.cost));
  if (values.empty()) return levels;
  if (pace.basis == Basis::kExporters) hide_pauses(pace, values);
  levels.noise = std::min(noise_of(values), std::max(kLeastNoise, most_noise));

  const double tolerance = std::max(4 * levels.noise, 0.015);
  const std::vector<double> floor = lasting_floor(values);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!(values[i] - floor[i] <= tolerance)) values[i] = kNoValue;
  }
  levels.penalty =
      3 * levels.noise * levels.noise * std::log(static_cast<double>(values.size() + 2));
  const std::vector<size_t> boundaries = best_boundaries(values, levels.penalty);
  for (size_t i = 1; i < boundaries.size(); ++i) {
    const auto part =
        std::span(values).subspan(boundaries[i - 1], boundaries[i] - boundaries[i - 1]);
    levels.segments.push_back(
        {boundaries[i - 1], boundaries[i], median(part), count_present(part)});
  }
  return levels;
}

Ramp fit_ramp(std::span<const double> values) {
  constexpr size_t kMostPlaces = 400;
  const Sums sums(values);
  const size_t stride = values.size() / kMostPlaces + 1;
  Ramp best{0, 0, kForever};
  Ramp sudden = best;
  for (size_t foot = kShortestSegment; foot < values.size(); foot += stride) {
    for (size_t top = foot; top <= values.size(); top += stride) {
      const double error = ramp_error(sums, values.size(), foot, top);
      if (error < best.squared_error) best = {foot, top, error};
      // A scrape that straddles a sudden rise shows half of it.
      if (top <= foot + 1 && error < sudden.squared_error) sudden = {foot, top, error};
    }
  }
  best.sudden_error = sudden.squared_error;
  best.sudden_at = sudden.foot;
  return best;
}

}  // namespace yg
