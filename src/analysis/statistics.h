#pragma once

// Robust statistics. All of them skip NaN, and give NaN where nothing is left.

#include <cstddef>
#include <span>
#include <vector>

namespace yg {

double quantile(std::span<const double> values, double share);
inline double median(std::span<const double> values) { return quantile(values, 0.5); }
double mean(std::span<const double> values);
double weighted_quantile(std::span<const double> values, std::span<const double> weights,
                         double share);
// The standard deviation that the median absolute deviation implies.
double robust_spread(std::span<const double> values);
double correlation(std::span<const double> a, std::span<const double> b);
// In standard deviations, about the most by which one of so many normal values exceeds their mean.
double chance_excess(size_t count);
size_t count_present(std::span<const double> values);

// Over `half` values on each side. Near an end the window keeps its width, and so is not centred.
std::vector<double> running_median(std::span<const double> values, size_t half);

// For each position, a quantile across the rows. Empty rows are skipped.
std::vector<double> across(std::span<const std::vector<double>> rows, double share = 0.5);
std::vector<double> mean_across(std::span<const std::vector<double>> rows, size_t length);

// The values at the places where `mask` is set.
std::vector<double> where(std::span<const double> values, const std::vector<bool>& mask);
std::vector<size_t> places_of(const std::vector<bool>& mask);

}  // namespace yg
