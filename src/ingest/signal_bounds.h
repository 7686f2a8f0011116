#pragma once

#include <algorithm>
#include <optional>

#include "catalog/entries.h"
#include "series/series.h"

namespace yg {

// What is sure of a signal's values before any is read. With no values, it is empty.
struct Bounds {
  double least = kForever;
  double greatest = -kForever;

  static Bounds any() { return {-kForever, kForever}; }
  // Of scale * above / below, wherever `below` is positive.
  static Bounds of_ratio(Bounds above, Bounds below, double scale);

  [[nodiscard]] bool empty() const { return least > greatest; }
  [[nodiscard]] Bounds joined_with(Bounds other) const {
    return {std::min(least, other.least), std::max(greatest, other.greatest)};
  }
  // Of a signal that is made of both. Either may have gaps.
  [[nodiscard]] Bounds combined_with(Bounds other, Signal::Combine how) const;
};

// On what the rule makes of a series in any bin of any grid.
Bounds bounds_of(Summary summary, std::optional<double> untimed, const MetricRule& rule);

// False for an exporter's way of saying "not available". No signal is negative: a link that is down
// reports a speed of -1.
inline bool is_real_value(double value, const MetricRule& rule) {
  return value >= 0 && value < rule.blank;
}

// A real value as the rule reads it, before its scale.
double translate(double value, const MetricRule& rule);
inline bool translates(const MetricRule& rule) { return rule.bits != 0 || rule.unless_equal; }

}  // namespace yg
