#include "distributed/followed_samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ingest/collector.h"
#include "remote/history/sample_reader.h"
#include "store/batch.h"

namespace yg {
namespace {

// Nothing tells of samples that reach the engine late by another way, so the past is read again:
// the more seldom, the older it is.
constexpr double kSecondsReadAlways = 60;
constexpr double kSecondsReadOften = 600;
constexpr uint64_t kRoundsUntilOften = 24;
constexpr double kSecondsUntilAll = 1800;

// Adds the samples that a store lacks. A reply gives each series' samples right after it.
class NewSamples final : public Sink {
 public:
  NewSamples(const Catalog& catalog, Interval period, SeriesStore& store)
      : catalog_(catalog), period_(period), store_(store) {}

  SeriesId series(std::string_view name, std::span<const Label> labels) override {
    if (!is_wanted(catalog_, name, labels)) return kUnwantedSeries;
    has_read_ = false;
    return store_.intern(name, labels);
  }

  void sample(SeriesId id, int64_t unix_millis, double value) override {
    // Prometheus marks the end of a series with a NaN.
    if (!std::isfinite(value)) return;
    Series& series = store_[id];
    const Time time = static_cast<double>(unix_millis) / 1000;
    if (!std::exchange(has_read_, true)) {
      known_.clear();
      if (const Interval seen = series.seen(); time <= seen.to)
        series.read({time, period_.to}, known_);
    }
    const auto near = std::ranges::lower_bound(known_, time - kHalfTick, {}, &Sample::time);
    if (near != known_.end() && near->time < time + kHalfTick) return;
    series.append(unix_millis, value);
    newest = std::max(newest, time);
    ++count;
  }

  Time newest = -kForever;
  uint64_t count = 0;

 private:
  static constexpr double kHalfTick = 0.0005;

  const Catalog& catalog_;
  Interval period_;
  SeriesStore& store_;
  // What the present series had before, from its first sample of this reply on.
  std::vector<Sample> known_;
  bool has_read_ = false;
};

Interval with_fast_clocks(Interval period) {
  return {period.from, period.to + Batch::kMostSecondsAhead};
}

}  // namespace

void FollowedSamples::read(remote::QueryApi& api, std::span<const remote::Selection> plan,
                           Interval period, SeriesStore& into) {
  NewSamples sink(catalog_, period, into);
  remote::read_samples(api, {plan.begin(), plan.end()}, period,
                       std::numeric_limits<uint64_t>::max(), [&](const remote::SampleReply& reply) {
                         reply.tell(sink, period);
                         revision_ += std::exchange(sink.count, 0);
                         newest_ = std::max(newest_, sink.newest);
                       });
  for (Series* const series : into.to_tend()) {
    if (series->is_disordered()) series->close(into.timelines(), {});
  }
}

std::vector<remote::Selection> FollowedSamples::news_in(std::span<const remote::Selection> plan,
                                                        Parts& parts) const {
  std::vector<remote::Selection> news;
  for (const remote::Selection& selection : plan) {
    const std::string metrics = fmt::format("{}", fmt::join(selection.metrics, " "));
    const auto is_known = [&](const remote::Subject& subject) {
      std::string part = metrics;
      for (const auto& [label, value] : subject) part += fmt::format("\n{}={}", label, value);
      return parts_.contains(*parts.insert(std::hash<std::string>()(part)).first);
    };
    remote::Selection rest = selection;
    std::erase_if(rest.subjects, is_known);
    if (selection.subjects.empty() ? !is_known({}) : !rest.subjects.empty())
      news.push_back(std::move(rest));
  }
  return news;
}

// It is also how the series of jobs that have gone are told from those that are silent.
bool FollowedSamples::start_afresh(remote::QueryApi& api, const Wanted& wanted) {
  auto fresh = std::make_shared<SeriesStore>();
  read(api, wanted.plan, with_fast_clocks(wanted.period), *fresh);
  if (!api.doubts().empty()) return false;
  series_ = std::move(fresh);
  fresh_from_ = kept_from_ = wanted.period.from;
  owed_from_ = kForever;
  ++revision_;
  return true;
}

void FollowedSamples::forget_before(Time from) {
  for (Series* const series : series_->to_tend()) {
    series->close(series_->timelines(), {});
    series->forget_before(from);
  }
  kept_from_ = from;
}

void FollowedSamples::catch_up(remote::QueryApi& api, const Wanted& wanted) {
  const Interval period = with_fast_clocks(wanted.period);
  const Time reached =
      series_->size() == 0 ? wanted.period.to : std::min(newest_, wanted.period.to);
  const Time recent = std::max(period.from, reached - kSecondsReadAlways);
  const Time due = ++round_ % kRoundsUntilOften == 0 ? reached - kSecondsReadOften : recent;
  owed_from_ = std::max(period.from, std::min({owed_from_, due, wanted.late_from}));
  // This is what bounds memory while the engine's answers are partial.
  if (period.from > kept_from_ + 2 * kSecondsUntilAll) forget_before(period.from);

  Parts parts;
  const std::vector<remote::Selection> news = news_in(wanted.plan, parts);
  most_parts_ = std::max(most_parts_, parts.size());
  const bool outworn =
      period.from > fresh_from_ + kSecondsUntilAll || 4 * parts.size() < 3 * most_parts_;
  if (outworn && wanted.plan_is_whole && start_afresh(api, wanted)) {
    parts_ = std::move(parts);
    most_parts_ = parts_.size();
    return;
  }

  const auto is_whole = [&] { return wanted.plan_is_whole && api.doubts().empty(); };
  if (!news.empty()) {
    read(api, news, period, *series_);
    if (!is_whole()) owed_from_ = period.from;
  }
  parts_ = std::move(parts);
  read(api, wanted.plan, {is_whole() ? owed_from_ : recent, period.to}, *series_);
  if (is_whole()) owed_from_ = kForever;
}

}  // namespace yg
