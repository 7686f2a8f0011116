#include "ingest/signal_bounds.h"

#include <cmath>

namespace yg {
namespace {

Bounds bounds_of_gauge(Bounds raw, const MetricRule& rule) {
  if (raw.empty() || raw.greatest < 0 || raw.least >= rule.blank) return {};
  raw = {std::max(0.0, raw.least), std::min(raw.greatest, rule.blank)};
  if (!translates(rule)) return raw;
  if (raw.least == raw.greatest) return {translate(raw.least, rule), translate(raw.least, rule)};
  const uint64_t lowest_bit = rule.bits & (~rule.bits + 1);
  return {0, raw.greatest < static_cast<double>(lowest_bit) ? 0.0 : 1.0};
}

Bounds bounds_of_counter(const Summary& summary, const MetricRule& rule) {
  if (summary.greatest < 0 || summary.least >= rule.blank) return {};
  // A rate across a blank is not from one sample to the next.
  if (translates(rule) || summary.least < 0 || summary.greatest >= rule.blank) return {0, kForever};
  return {std::max(0.0, summary.least_rise), summary.greatest_rise};
}

}  // namespace

Bounds Bounds::of_ratio(Bounds above, Bounds below, double scale) {
  if (above.empty() || !(below.greatest > 0)) return {};
  if (above.least < 0 || !(scale > 0)) return any();
  return {scale * above.least / below.greatest,
          below.least > 0 ? scale * above.greatest / below.least : kForever};
}

Bounds Bounds::combined_with(Bounds other, Signal::Combine how) const {
  if (how != Signal::Combine::kSum || empty() || other.empty()) return joined_with(other);
  if (least < 0 || other.least < 0) return any();
  return {std::min(least, other.least), greatest + other.greatest};
}

Bounds bounds_of(Summary summary, std::optional<double> untimed, const MetricRule& rule) {
  if (rule.quantile || !(rule.scale > 0)) return Bounds::any();
  Bounds bounds;
  if (rule.counter) {
    bounds = bounds_of_counter(summary, rule);
  } else {
    bounds = {summary.least, summary.greatest};
    if (untimed) bounds = bounds.joined_with({*untimed, *untimed});
    bounds = bounds_of_gauge(bounds, rule);
  }
  return {bounds.least * rule.scale, bounds.greatest * rule.scale};
}

double translate(double value, const MetricRule& rule) {
  if (rule.bits != 0) {
    constexpr double kBeyondAllBits = 0x1p64;
    return value < kBeyondAllBits && (static_cast<uint64_t>(value) & rule.bits) != 0 ? 1 : 0;
  }
  if (rule.unless_equal) return value == *rule.unless_equal ? 0 : 1;
  return value;
}

}  // namespace yg
