#include "ingest/signal_index.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <ranges>

#include "ingest/latency_histogram.h"
#include "series/prefetch.h"

namespace yg {
namespace {

using Binding = SignalIndex::Binding;

// Good until this thread's next call.
std::vector<Sample>& samples_around(const Series& series, Interval period) {
  thread_local std::vector<Sample> samples;
  series.read(period, samples);
  return samples;
}

bool has_only_real_values(const Binding& binding) {
  const Summary summary = binding.series->summary();
  return is_real_value(summary.least, *binding.rule) &&
         is_real_value(summary.greatest, *binding.rule);
}

// The time of the last real value in `during`, with both its ends, or -kForever.
Time last_value_in(const Binding& binding, Interval during) {
  const Interval seen = binding.series->seen();
  if (seen.to < during.from || seen.from > during.to) return -kForever;
  const Summary summary = binding.series->summary();
  if (summary.greatest < 0 || summary.least >= binding.rule->blank) return -kForever;
  if (seen.to <= during.to && has_only_real_values(binding)) return seen.to;
  // It is nearly always among the last few.
  for (const Time from : {std::min(during.to, seen.to), during.from}) {
    for (const Sample& sample :
         std::views::reverse(samples_around(*binding.series, {from, during.to}))) {
      if (sample.time < during.from) return -kForever;
      if (sample.time <= during.to && is_real_value(sample.value, *binding.rule))
        return sample.time;
    }
  }
  return -kForever;
}

void read_binding(const Binding& binding, const Grid& grid, std::span<double> values) {
  const MetricRule& rule = *binding.rule;
  const Series& series = *binding.series;
  std::vector<Sample>& samples = samples_around(series, grid.period());
  if (!has_only_real_values(binding))
    std::erase_if(samples, [&](const Sample& one) { return !is_real_value(one.value, rule); });
  if (translates(rule)) {
    for (Sample& sample : samples) sample.value = translate(sample.value, rule);
  }
  if (rule.counter) {
    resample_counter(samples, grid, values);
  } else {
    resample_gauge(samples, series.interval(), grid, values);
    const auto untimed = std::isnan(values.back()) ? series.untimed() : std::nullopt;
    if (untimed && is_real_value(*untimed, rule)) values.back() = translate(*untimed, rule);
  }
  if (rule.scale == 1) return;
  for (double& value : values) value *= rule.scale;
}

// Makes one signal of several readings.
class Combiner {
 public:
  Combiner(Signal::Combine how, std::span<double> values) : how_(how), values_(values) {
    std::ranges::fill(values, kNoValue);
    counts_.assign(values.size(), 0);
  }

  void add(std::span<const double> reading) {
    for (size_t bin = 0; bin < values_.size(); ++bin) {
      if (std::isnan(reading[bin])) continue;
      values_[bin] = ++counts_[bin] == 1 ? reading[bin] : combined(values_[bin], reading[bin]);
    }
  }
  void finish() {
    if (how_ != Signal::Combine::kMean) return;
    for (size_t bin = 0; bin < values_.size(); ++bin) values_[bin] /= counts_[bin];
  }

 private:
  [[nodiscard]] double combined(double a, double b) const {
    if (how_ == Signal::Combine::kMax) return std::max(a, b);
    return how_ == Signal::Combine::kMin ? std::min(a, b) : a + b;
  }

  Signal::Combine how_;
  std::span<double> values_;
  boost::container::small_vector<int, 256> counts_;
};

// `bindings` are in order of part.
void read_several(std::span<const Binding> bindings, Signal::Combine how, const Grid& grid,
                  std::span<double> values) {
  Combiner combiner(how, values);
  LatencyHistogram histogram(grid);
  Values reading(grid.bins);
  Values repeat;
  Values whole;
  for (size_t next = 0; next < bindings.size();) {
    const Binding& binding = bindings[next++];
    if (binding.rule->quantile) {
      histogram.add(*binding.series, *binding.rule);
      continue;
    }
    read_binding(binding, grid, reading);
    if (binding.part != Binding::kNoPart) {
      for (; next < bindings.size() && bindings[next].part == binding.part; ++next) {
        repeat.resize(grid.bins);
        read_binding(bindings[next], grid, repeat);
        for (size_t bin = 0; bin < grid.bins; ++bin)
          reading[bin] = std::fmax(reading[bin], repeat[bin]);
      }
      // Where the whole GPU is read, its instances add nothing.
      for (size_t bin = 0; bin < whole.size(); ++bin) {
        if (!std::isnan(whole[bin])) reading[bin] = kNoValue;
      }
      if (binding.part == Binding::kWhole) whole = reading;
    }
    combiner.add(reading);
  }
  if (!histogram.empty()) combiner.add(histogram.quantiles());
  combiner.finish();
}

// A GPU has at most 14 instances, so only damaged labels run out of numbers, and share the last.
uint16_t number_of_part(std::string_view part, std::vector<std::string>& parts) {
  constexpr size_t kMostParts = 1024;
  const auto number = static_cast<uint16_t>(std::ranges::find(parts, part) - parts.begin());
  if (number == parts.size() && number < kMostParts) parts.emplace_back(part);
  return number;
}

bool has_a_value(std::span<const double> values) {
  return !std::ranges::all_of(values, [](double value) { return std::isnan(value); });
}

}  // namespace

SignalIndex::SignalIndex(const Catalog& catalog)
    : catalog_(&catalog),
      xid_(catalog.signal("xid").id),
      gpu_listed_(catalog.signal("gpu_listed").id) {}

void SignalIndex::bind(EntityRef entity, const Source& source) {
  if (table_.use_count() > 1) table_ = std::make_shared<Table>(*table_);
  Binding binding{source.series, source.rule, source.rule->signal_id};
  binding.untimed = source.series->untimed().has_value();
  if (source.part && !source.rule->quantile)
    binding.part = number_of_part(*source.part, table_->parts);
  if (entity >= table_->by_entity.size()) table_->by_entity.resize(entity + 1);
  std::vector<Binding>& known = table_->by_entity[entity];
  // There are millions of these, and doubling would leave a quarter of their room unused.
  if (known.size() == known.capacity()) known.reserve(known.size() + known.size() / 8 + 4);
  known.push_back(binding);
  period_.widen_to(source.series->seen());
}

Values SignalIndex::read(EntityRef entity, std::string_view signal, const Grid& grid) const {
  Values values(grid.bins);
  return read(entity, catalog_->signal(signal).id, grid, values) ? std::move(values) : Values();
}

bool SignalIndex::read(EntityRef entity, SignalId signal, const Grid& grid,
                       std::span<double> values, std::span<const double> divisor) const {
  if (grid.bins == 0) return false;
  const Signal& known = catalog_->signals()[signal];
  boost::container::small_vector<Binding, 32> own;
  for (const Binding& binding : bindings(entity)) {
    if (binding.signal == signal) own.push_back(binding);
  }
  if (own.empty()) return known.is_ratio() && read_ratio(entity, known, grid, values, divisor);
  if (own.size() == 1 && !own.front().rule->quantile) {
    read_binding(own.front(), grid, values);
  } else {
    if (!std::ranges::is_sorted(own, {}, &Binding::part))
      std::ranges::stable_sort(own, {}, &Binding::part);
    read_several({own.data(), own.size()}, known.combine, grid, values);
  }
  return has_a_value(values);
}

bool SignalIndex::read_ratio(EntityRef entity, const Signal& signal, const Grid& grid,
                             std::span<double> values, std::span<const double> divisor) const {
  boost::container::small_vector<double, 256> own;
  if (divisor.empty()) {
    own.resize(grid.bins, boost::container::default_init);
    if (!read(entity, signal.denominator_id, grid, {own.data(), own.size()})) return false;
    divisor = {own.data(), own.size()};
  }
  if (!read(entity, signal.numerator_id, grid, values)) return false;
  for (size_t bin = 0; bin < grid.bins; ++bin)
    values[bin] = divisor[bin] > 0 ? signal.scale * values[bin] / divisor[bin] : kNoValue;
  return has_a_value(values);
}

void SignalIndex::fetch_bindings(EntityRef entity) const { prefetch_all(bindings(entity)); }

// Each of the four steps needs what the one before it fetched, two entities earlier.
void SignalIndex::fetch_ahead(std::span<const EntityRef> next, const Signal& signal) const {
  if (next.size() < 9) return;
  const SignalId above = signal.is_ratio() ? signal.numerator_id : signal.id;
  const SignalId below = signal.is_ratio() ? signal.denominator_id : signal.id;
  if (next[8] < table_->by_entity.size()) prefetch_line(&table_->by_entity[next[8]]);
  fetch_bindings(next[6]);
  for (const Binding& binding : bindings(next[4])) {
    if (binding.signal == above || binding.signal == below) binding.series->prefetch_fields();
  }
  for (const Binding& binding : bindings(next[2])) {
    if (binding.signal == above || binding.signal == below) binding.series->prefetch();
  }
}

bool SignalIndex::watches(EntityRef entity, SignalId signal, Interval during) const {
  return std::ranges::any_of(bindings(entity), [&](const Binding& binding) {
    if (binding.signal != signal) return false;
    const Time first = binding.series->seen().from;
    if (during.contains(first) && has_only_real_values(binding)) return true;
    if (last_value_in(binding, during) > -kForever) return true;
    const auto untimed = binding.series->untimed();
    return untimed && !binding.rule->counter && is_real_value(*untimed, *binding.rule);
  });
}

bool SignalIndex::watches(EntityRef entity, std::string_view signal, Interval during) const {
  return watches(entity, catalog_->signal(signal).id, during);
}

// A lost GPU's name and Xid gauge stay up when all else about it has gone.
bool SignalIndex::shows_life(const Binding& binding) const {
  return binding.signal != xid_ && binding.signal != gpu_listed_;
}

Time SignalIndex::last_seen(EntityRef entity, Time now) const {
  Time last = -kForever;
  for (const Binding& binding : bindings(entity)) {
    if (shows_life(binding) && binding.series->seen().to > last)
      last = std::max(last, last_value_in(binding, {last, now}));
  }
  return last;
}

bool SignalIndex::was_seen(EntityRef entity, Interval during) const {
  return std::ranges::any_of(bindings(entity), [&](const Binding& binding) {
    return shows_life(binding) && last_value_in(binding, during) > -kForever;
  });
}

double SignalIndex::interval(EntityRef entity) const {
  boost::container::small_vector<double, 64> intervals;
  for (const Binding& binding : bindings(entity)) {
    if (const double own = binding.series->interval(); own > 0) intervals.push_back(own);
  }
  std::ranges::sort(intervals);
  return intervals.empty() ? 0 : intervals[intervals.size() / 2];
}

}  // namespace yg
