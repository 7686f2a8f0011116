#include "analysis/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "model/observations.h"

namespace yg {
namespace {

// The value of that rank, and the next higher one. It overwrites `values`, and as many at `spare`.
//
// Diagnosis takes a short median for every rank and many a signal. std::nth_element mispredicts
// half of its branches there; this quickselect has none that depend on single values.
std::pair<double, double> select_pair(std::span<double> values, double* spare, size_t rank) {
  constexpr int kMostRounds = 48;
  double* at = values.data();
  size_t size = values.size();
  double next = std::numeric_limits<double>::infinity();
  for (int round = 0; round < kMostRounds; ++round) {
    const double a = at[size / 4];
    const double b = at[size / 2];
    const double pivot = std::max(std::min(a, b), std::min(std::max(a, b), at[3 * size / 4]));
    size_t lower = 0;
    size_t higher = 0;
    for (size_t i = 0; i < size; ++i) {
      const double value = at[i];
      at[lower] = value;
      spare[higher] = value;
      lower += value < pivot ? 1 : 0;
      higher += value > pivot ? 1 : 0;
    }
    const size_t up_to_pivot = size - higher;
    if (rank < lower) {
      size = lower;
      next = pivot;
    } else if (rank >= up_to_pivot) {
      rank -= up_to_pivot;
      size = higher;
      std::swap(at, spare);
    } else {
      for (size_t i = 0; i < higher; ++i) next = std::min(next, spare[i]);
      return {pivot, rank + 1 < up_to_pivot ? pivot : next};
    }
  }
  std::sort(at, at + size);
  return {at[rank], rank + 1 < size ? at[rank + 1] : next};
}

}  // namespace

double quantile(std::span<const double> values, double share) {
  constexpr size_t kOnStack = 512;
  std::array<double, 2 * kOnStack> small;
  const auto large = values.size() > kOnStack
                         ? std::make_unique_for_overwrite<double[]>(2 * values.size())
                         : nullptr;
  double* const kept = large ? large.get() : small.data();
  size_t count = 0;
  for (const double value : values) {
    kept[count] = value;
    count += std::isnan(value) ? 0 : 1;
  }
  if (count == 0) return kNoValue;
  const double place = share * static_cast<double>(count - 1);
  const auto rank = static_cast<size_t>(place);
  const auto [below, above] = select_pair({kept, count}, kept + count, rank);
  const double fraction = place - static_cast<double>(rank);
  return fraction == 0 ? below : below + fraction * (above - below);
}

double mean(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return count > 0 ? sum / count : kNoValue;
}

double weighted_quantile(std::span<const double> values, std::span<const double> weights,
                         double share) {
  std::vector<std::pair<double, double>> pairs;
  pairs.reserve(values.size());
  double total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i]) || !(weights[i] > 0)) continue;
    pairs.emplace_back(values[i], weights[i]);
    total += weights[i];
  }
  std::ranges::sort(pairs);
  double passed = 0;
  for (const auto& [value, weight] : pairs) {
    passed += weight;
    if (passed >= share * total) return value;
  }
  return pairs.empty() ? kNoValue : pairs.back().first;
}

double robust_spread(std::span<const double> values) {
  constexpr double kNormalScale = 1.4826;
  const double centre = median(values);
  std::vector<double> distances(values.begin(), values.end());
  for (double& value : distances) value = std::abs(value - centre);
  return kNormalScale * median(distances);
}

double correlation(std::span<const double> a, std::span<const double> b) {
  const double mean_a = mean(a);
  const double mean_b = mean(b);
  double both = 0;
  double only_a = 0;
  double only_b = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i]) || std::isnan(b[i])) continue;
    both += (a[i] - mean_a) * (b[i] - mean_b);
    only_a += (a[i] - mean_a) * (a[i] - mean_a);
    only_b += (b[i] - mean_b) * (b[i] - mean_b);
  }
  return only_a > 0 && only_b > 0 ? both / std::sqrt(only_a * only_b) : kNoValue;
}

double chance_excess(size_t count) { return std::sqrt(2 * std::log(static_cast<double>(count))); }

size_t count_present(std::span<const double> values) {
  return static_cast<size_t>(
      std::ranges::count_if(values, [](double v) { return !std::isnan(v); }));
}

std::vector<double> running_median(std::span<const double> values, size_t half) {
  const size_t width = std::min(2 * half + 1, values.size());
  std::vector<double> smooth(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t first = std::min(i - std::min(i, half), values.size() - width);
    smooth[i] = median(values.subspan(first, width));
  }
  return smooth;
}

std::vector<double> across(std::span<const std::vector<double>> rows, double share) {
  size_t length = 0;
  for (const auto& row : rows) length = std::max(length, row.size());
  std::vector<double> result(length);
  std::vector<double> column;
  for (size_t i = 0; i < length; ++i) {
    column.clear();
    for (const auto& row : rows) {
      if (i < row.size()) column.push_back(row[i]);
    }
    result[i] = quantile(column, share);
  }
  return result;
}

std::vector<double> mean_across(std::span<const std::vector<double>> rows, size_t length) {
  std::vector<double> means(length);
  std::vector<double> column;
  for (size_t place = 0; place < length; ++place) {
    column.clear();
    for (const std::vector<double>& row : rows) {
      if (!row.empty()) column.push_back(row[place]);
    }
    means[place] = mean(column);
  }
  return means;
}

std::vector<double> where(std::span<const double> values, const std::vector<bool>& mask) {
  std::vector<double> kept;
  kept.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (mask[i]) kept.push_back(values[i]);
  }
  return kept;
}

std::vector<size_t> places_of(const std::vector<bool>& mask) {
  std::vector<size_t> places;
  for (size_t i = 0; i < mask.size(); ++i) {
    if (mask[i]) places.push_back(i);
  }
  return places;
}

}  // namespace yg
