#include "series/resample.h"

#include <array>
#include <bit>

namespace yg {
namespace {

// In scrape intervals.
constexpr double kLongestGap = 10;

// InfiniBand's counters stop at all ones. The 4-bit ones are left out: 15 is too ordinary a count.
constexpr std::array kAllOnes = {255.0, 65535.0, 4294967295.0};
bool is_all_ones(double value) { return std::ranges::count(kAllOnes, value) > 0; }

// The samples that can touch the grid, with one more on each side.
std::span<const Sample> near_grid(std::span<const Sample> samples, const Grid& grid) {
  const Interval period = grid.period();
  if (samples.size() > 1 && samples[1].time < period.from) {
    const auto first = std::ranges::lower_bound(samples, period.from, {}, &Sample::time);
    samples = {first - 1, samples.end()};
  }
  if (samples.size() > 1 && samples[samples.size() - 2].time > period.to) {
    const auto last = std::ranges::upper_bound(samples, period.to, {}, &Sample::time);
    samples = {samples.begin(), last + 1};
  }
  return samples;
}

// Averages rates over each bin. It takes spans in order of time, and so fills each bin only once.
class BinFiller {
 public:
  BinFiller(const Grid& grid, std::span<double> rates)
      : grid_(grid), rates_(rates), span_(grid.span_of(0)) {}

  void add(Interval span, double rate) {
    for (; bin_ < rates_.size(); close_bin()) {
      const double overlap = std::min(span.to, span_.to) - std::max(span.from, span_.from);
      if (overlap > 0) {
        rise_ += rate * overlap;
        covered_ += overlap;
      }
      if (span.to < span_.to) return;
    }
  }
  void finish() {
    while (bin_ < rates_.size()) close_bin();
  }

 private:
  void close_bin() {
    rates_[bin_++] = covered_ > 0 ? rise_ / covered_ : kNoValue;
    rise_ = covered_ = 0;
    span_ = {span_.to, grid_.start_of(bin_ + 1)};
  }

  Grid grid_;
  std::span<double> rates_;
  size_t bin_ = 0;
  Interval span_;
  double rise_ = 0;
  double covered_ = 0;
};

// It never falls, never stops at its maximum, and was scraped with no long gap.
bool is_plain_counter(std::span<const Sample> samples) {
  if (samples.size() < 2) return false;
  // A time and a value, worked on at once.
  using Pair = double __attribute__((vector_size(sizeof(Sample))));
  Pair least = {kForever, kForever};
  Pair greatest = {0, 0};
  for (size_t i = 1; i < samples.size(); ++i) {
    const Pair change = std::bit_cast<Pair>(samples[i]) - std::bit_cast<Pair>(samples[i - 1]);
    least = least < change ? least : change;
    greatest = greatest > change ? greatest : change;
  }
  const bool plain = least[1] >= 0 && greatest[0] <= kLongestGap * least[0];
  return plain && std::ranges::none_of(kAllOnes, [&](double most) {
           return most >= samples.front().value && most <= samples.back().value &&
                  std::ranges::binary_search(samples, most, {}, &Sample::value);
         });
}

// Nearly all counters are plain, and a diagnosis spends most of its time on them.
void resample_plain_counter(std::span<const Sample> samples, Grid grid, std::span<double> rates) {
  const auto rate_up_to = [](const Sample* end) {
    return (end->value - end[-1].value) / (end->time - end[-1].time);
  };
  const Interval seen{samples.front().time, samples.back().time};
  // The first sample that is not before `from`, and the rate that leads up to it.
  const Sample* next = &samples[1];
  Time from = std::clamp(grid.from, seen.from, seen.to);
  while (next->time < from) ++next;
  double rate = rate_up_to(next);
  double bins = 0;
  for (double& mean : rates) {
    const Time to = std::min(grid.from + grid.step * ++bins, seen.to);
    if (to <= from) {
      mean = kNoValue;
      continue;
    }
    double rise = rate * (std::min(next->time, to) - from);
    if (next->time < to) {
      const double first = next->value;
      do ++next;
      while (next->time < to);
      rate = rate_up_to(next);
      rise += next[-1].value - first + rate * (to - next[-1].time);
    }
    mean = rise / (to - from);
    from = to;
  }
}

}  // namespace

void resample_gauge(std::span<const Sample> samples, double interval, Grid grid,
                    std::span<double> values) {
  samples = near_grid(samples, grid);
  const auto centre = [&](size_t i) { return samples[i].time - interval / 2; };
  size_t next = 0;
  while (next < samples.size() && centre(next) < grid.from) ++next;
  for (size_t bin = 0; bin < grid.bins; ++bin) {
    const Time end = grid.start_of(bin + 1);
    double sum = 0;
    double count = 0;
    for (; next < samples.size() && centre(next) < end; ++next) {
      sum += samples[next].value;
      ++count;
    }
    if (count > 0) {
      values[bin] = count == 1 ? sum : sum / count;
      continue;
    }
    const double behind = next > 0 ? grid.middle_of(bin) - centre(next - 1) : kForever;
    const double ahead = next < samples.size() ? centre(next) - grid.middle_of(bin) : kForever;
    const bool near = std::min(behind, ahead) <= 0.75 * interval;
    values[bin] = near ? samples[behind < ahead ? next - 1 : next].value : kNoValue;
  }
}

void resample_counter(std::span<const Sample> samples, const Grid& grid, std::span<double> rates) {
  samples = near_grid(samples, grid);
  if (is_plain_counter(samples)) {
    resample_plain_counter(samples, grid, rates);
    return;
  }
  BinFiller bins(grid, rates);
  double last_rate = kNoValue;
  for (size_t i = 1; i < samples.size(); ++i) {
    Interval span{samples[i - 1].time, samples[i].time};
    const double change = samples[i].value - samples[i - 1].value;
    double rate = change < 0 ? kNoValue : change / span.length();
    if (is_all_ones(samples[i].value) && !(rate > last_rate) && (change == 0 || last_rate > 0)) {
      rate = last_rate > 0 ? last_rate : kNoValue;
    }
    last_rate = rate;
    if (std::isnan(rate)) continue;
    // Of a long gap in scraping, the mean rate is known, but not the rate at any one time in it.
    if (i >= 2)
      span.from = std::max(span.from, span.to - kLongestGap * (span.from - samples[i - 2].time));
    bins.add(span, rate);
  }
  bins.finish();
}

Values resample_counter(std::span<const Sample> samples, const Grid& grid) {
  Values rates(grid.bins);
  resample_counter(samples, grid, rates);
  return rates;
}

}  // namespace yg
