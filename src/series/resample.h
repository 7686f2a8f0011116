#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "model/time.h"
#include "series/series.h"

namespace yg {

// Equal bins of time, on which signals are compared.
struct Grid {
  Time from = 0;
  double step = 1;
  size_t bins = 0;

  [[nodiscard]] Time start_of(size_t bin) const { return from + step * static_cast<double>(bin); }
  [[nodiscard]] Time middle_of(size_t bin) const { return start_of(bin) + step / 2; }
  [[nodiscard]] Interval span_of(size_t bin) const { return {start_of(bin), start_of(bin + 1)}; }
  [[nodiscard]] Interval period() const { return {from, start_of(bins)}; }
  // The nearest bin, for a time outside the grid. The first for NaN.
  [[nodiscard]] size_t bin_at(Time time) const {
    const double last = static_cast<double>(std::max<size_t>(bins, 1) - 1);
    return static_cast<size_t>(std::min(last, std::max(0.0, std::floor((time - from) / step))));
  }
};

// One value for each bin of a grid. NaN marks a gap.
using Values = std::vector<double>;

// A sample stands for the `interval` before it. Each bin gets the mean of its samples, or the
// nearest one where jitter left it empty.
void resample_gauge(std::span<const Sample> samples, double interval, Grid grid,
                    std::span<double> values);

// The rise per second. A reset leaves a gap, and so does a counter stuck at its maximum, unless it
// was seen to get there: then it keeps its last rate, since it is saturated, not quiet.
void resample_counter(std::span<const Sample> samples, const Grid& grid, std::span<double> rates);
Values resample_counter(std::span<const Sample> samples, const Grid& grid);

}  // namespace yg
