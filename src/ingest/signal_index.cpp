#include "ingest/signal_index.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "ingest/latency_histogram.h"

namespace yg {
namespace {

double translate(double value, const MetricRule& rule) {
  if (rule.bits != 0) {
    constexpr double kBeyondAllBits = 0x1p64;
    return value < kBeyondAllBits && (static_cast<uint64_t>(value) & rule.bits) != 0 ? 1 : 0;
  }
  if (rule.unless_equal) return value == *rule.unless_equal ? 0 : 1;
  return value;
}

Values read_binding(const SignalIndex::Binding& binding, const Grid& grid) {
  const MetricRule& rule = *binding.rule;
  const Series& series = *binding.series;
  std::vector<Sample> samples;
  thread_local std::vector<Sample> near;
  series.read(grid.period(), near);
  samples.reserve(near.size());
  for (const Sample& sample : near) {
    if (is_real_value(sample.value, rule))
      samples.push_back({sample.time, translate(sample.value, rule)});
  }
  Values values = rule.counter ? resample_counter(samples, grid)
                               : resample_gauge(samples, series.interval(), grid);
  const auto untimed = series.untimed();
  if (!rule.counter && untimed && is_real_value(*untimed, rule) && std::isnan(values.back())) {
    values.back() = translate(*untimed, rule);
  }
  for (double& value : values) value *= rule.scale;
  return values;
}

double combine_pair(Signal::Combine how, double a, double b) {
  if (how == Signal::Combine::kMax) return std::max(a, b);
  if (how == Signal::Combine::kMin) return std::min(a, b);
  return a + b;
}

void keep_larger(Values& kept, Values values) {
  for (size_t bin = 0; bin < kept.size(); ++bin) values[bin] = std::fmax(values[bin], kept[bin]);
  kept = std::move(values);
}

Values empty_if_blank(Values values) {
  if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) values.clear();
  return values;
}

}  // namespace

// No signal is negative: a link that is down reports a speed of -1.
bool is_real_value(double value, const MetricRule& rule) {
  return value >= 0 && value < rule.blank;
}

void SignalIndex::bind(EntityRef entity, Binding binding) {
  if (entity >= by_entity_.size()) by_entity_.resize(entity + 1);
  by_entity_[entity].push_back(binding);
  const Interval seen = binding.series->seen();
  period_ = {std::min(period_.from, seen.from), std::max(period_.to, seen.to)};
}

std::span<const SignalIndex::Binding> SignalIndex::bindings(EntityRef entity) const {
  if (entity >= by_entity_.size()) return {};
  return by_entity_[entity];
}

Values SignalIndex::read(EntityRef entity, std::string_view signal, const Grid& grid) const {
  const Signal& known = catalog_->signal(signal);
  if (grid.bins == 0) return {};
  std::vector<Values> readings;
  std::map<std::string_view, Values> parts;
  LatencyHistogram histogram(grid);
  for (const Binding& binding : bindings(entity)) {
    if (binding.rule->signal != signal) continue;
    if (binding.rule->quantile) {
      histogram.add(*binding.series, *binding.rule);
    } else if (binding.part) {
      keep_larger(parts[*binding.part], read_binding(binding, grid));
    } else {
      readings.push_back(read_binding(binding, grid));
    }
  }
  if (!histogram.empty()) readings.push_back(histogram.quantiles());
  // Where the whole GPU is read, its instances add nothing.
  if (const auto whole = parts.find(""); whole != parts.end()) {
    for (auto& [part, values] : parts) {
      for (size_t bin = 0; bin < grid.bins && !part.empty(); ++bin) {
        if (!std::isnan(whole->second[bin])) values[bin] = kNoValue;
      }
    }
  }
  for (auto& [part, values] : parts) readings.push_back(std::move(values));

  Values combined(readings.empty() ? 0 : grid.bins, kNoValue);
  Values counts(combined.size(), 0);
  for (const Values& values : readings) {
    for (size_t bin = 0; bin < grid.bins; ++bin) {
      if (std::isnan(values[bin])) continue;
      combined[bin] = ++counts[bin] == 1 ? values[bin]
                                         : combine_pair(known.combine, combined[bin], values[bin]);
    }
  }
  if (combined.empty() && !known.numerator.empty()) return read_ratio(entity, known, grid);
  if (known.combine == Signal::Combine::kMean) {
    for (size_t bin = 0; bin < combined.size(); ++bin) combined[bin] /= counts[bin];
  }
  return empty_if_blank(std::move(combined));
}

Values SignalIndex::read_ratio(EntityRef entity, const Signal& signal, const Grid& grid) const {
  Values ratio = read(entity, signal.numerator, grid);
  if (ratio.empty()) return {};
  const Values divisor = read(entity, signal.denominator, grid);
  if (divisor.empty()) return {};
  for (size_t bin = 0; bin < grid.bins; ++bin) {
    ratio[bin] = divisor[bin] > 0 ? signal.scale * ratio[bin] / divisor[bin] : kNoValue;
  }
  return empty_if_blank(std::move(ratio));
}

bool SignalIndex::watches(EntityRef entity, std::string_view signal, Interval during) const {
  return std::ranges::any_of(bindings(entity), [&](const Binding& binding) {
    const MetricRule& rule = *binding.rule;
    if (rule.signal != signal) return false;
    const auto untimed = binding.series->untimed();
    if (untimed && !rule.counter && is_real_value(*untimed, rule)) return true;
    return std::ranges::any_of(binding.series->samples(), [&](const Sample& sample) {
      return sample.time >= during.from && sample.time <= during.to &&
             is_real_value(sample.value, rule);
    });
  });
}

Time SignalIndex::last_seen(EntityRef entity, Time now) const {
  Time last = -kForever;
  for (const Binding& binding : bindings(entity)) {
    // A lost GPU's name and Xid gauge stay up when all else about it has gone.
    if (binding.rule->signal == "xid" || binding.rule->signal == "gpu_listed") continue;
    if (binding.series->seen().to <= last) continue;
    const std::vector<Sample> samples = binding.series->samples();
    for (const Sample& sample : std::views::reverse(samples)) {
      if (sample.time <= last) break;
      if (sample.time <= now && is_real_value(sample.value, *binding.rule)) last = sample.time;
    }
  }
  return last;
}

double SignalIndex::interval(EntityRef entity) const {
  std::vector<double> intervals;
  for (const Binding& binding : bindings(entity)) {
    if (binding.series->interval() > 0) intervals.push_back(binding.series->interval());
  }
  std::ranges::sort(intervals);
  return intervals.empty() ? 0 : intervals[intervals.size() / 2];
}

}  // namespace yg
