#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/timeline/pace.h"

namespace yg {

// A job's pace as a staircase, with spikes and pauses set aside. Values are logarithms of costs, so
// a difference of 0.03 is 3%.
struct Levels {
  struct Segment {
    size_t begin = 0;
    size_t end = 0;
    double level = 0;
    // The points that are no spikes.
    size_t support = 0;
  };

  // NaN for a spike.
  std::vector<double> steady;
  std::vector<Segment> segments;
  // The standard deviation of one steady point.
  double noise = 0;
  // What a further segment must gain in squared error.
  double penalty = 0;
};

// `most_noise` bounds the noise, where something else than the whole series tells it.
Levels find_levels(const Pace& pace, double most_noise = kForever);

// A rise from a flat start to a flat end, which is sudden where the two places are equal.
struct Ramp {
  size_t foot = 0;
  size_t top = 0;
  double squared_error = 0;
  // That of the best sudden rise.
  double sudden_error = 0;
  size_t sudden_at = 0;
};

// The one that fits best. `values` may hold NaN.
Ramp fit_ramp(std::span<const double> values);

}  // namespace yg
