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

constexpr double kSecondsInSlice = 600;
// Of the past. They take a few seconds, which a job that is new here must not wait for its verdict.
constexpr uint64_t kSamplesInRound = 3'000'000;
constexpr uint64_t kSamplesInRoundWithNews = 500'000;
// Nothing tells of samples that reach the engine late by another way. So every round reads a little
// again, and some rounds a slice: in turn the latest, and one of those before it.
constexpr double kSecondsReadAlways = 60;
constexpr uint64_t kRoundsUntilSlice = 12;
constexpr double kSecondsUntilForgetting = 1800;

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

}  // namespace

uint64_t FollowedSamples::read(remote::QueryApi& api, std::span<const remote::Selection> plan,
                               Interval period) {
  NewSamples sink(catalog_, period, *series_);
  uint64_t samples = 0;
  remote::read_samples(api, {plan.begin(), plan.end()}, period,
                       std::numeric_limits<uint64_t>::max(), [&](const remote::SampleReply& reply) {
                         reply.tell(sink, period);
                         samples += reply.sample_count();
                         revision_ += std::exchange(sink.count, 0);
                         newest_ = std::max(newest_, sink.newest);
                       });
  return samples;
}

bool FollowedSamples::note_news(std::span<const remote::Selection> plan, Interval past) {
  Parts parts;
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
  parts_ = std::move(parts);
  if (news.empty()) return false;
  backlog_.push_back({std::move(news), past});
  return true;
}

void FollowedSamples::owe(Interval period) {
  if (!period.empty()) owed_.widen_to(period);
}

// The newest first. What a partial answer gives is used, and asked for again once they are whole.
void FollowedSamples::read_backlog(remote::QueryApi& api, const Wanted& wanted,
                                   uint64_t most_samples) {
  const auto is_whole = [&] { return wanted.plan_is_whole && api.doubts().empty(); };
  uint64_t samples = 0;
  const auto read_slice = [&](std::span<const remote::Selection> plan, Interval& unread) {
    const Interval slice{std::max(unread.from, unread.to - kSecondsInSlice), unread.to};
    samples += read(api, plan, slice);
    unread.to = slice.from;
    if (!is_whole()) owe(slice);
  };
  while (!backlog_.empty()) {
    auto& [plan, unread] = backlog_.front();
    unread.from = std::max(unread.from, wanted.period.from);
    if (unread.empty()) {
      backlog_.pop_front();
    } else if (samples < most_samples) {
      read_slice(plan, unread);
    } else {
      return;
    }
  }
  owed_.from = std::max(owed_.from, wanted.period.from);
  while (!owed_.empty() && is_whole() && samples < most_samples) read_slice(wanted.plan, owed_);
  if (owed_.empty()) owed_ = kNever;
}

// Views still have the old store. The copy lacks the series that have ended, or are not followed.
void FollowedSamples::forget_before(Time from) {
  for (Series* const series : series_->to_tend()) {
    series->close(series_->timelines(), {});
    series->forget_before(from);
  }
  series_ = std::make_shared<SeriesStore>(*series_, false);
  kept_from_ = from;
}

void FollowedSamples::catch_up(remote::QueryApi& api, const Wanted& wanted) {
  const auto [from, to] = wanted.period;
  if (from > kept_from_ + kSecondsUntilForgetting) forget_before(from);
  const Time due = (series_->size() == 0 ? to : std::min(newest_, to)) - kSecondsReadAlways;
  const Time recent = std::max({from, due, to - kSecondsInSlice});
  const bool has_news = note_news(wanted.plan, {from, recent});
  owe({std::min(due, wanted.late_from), recent});

  // It is owed until the answer is there, and whole.
  const Interval owed_before = owed_;
  owe({recent, to});
  read(api, wanted.plan, {recent, to + Batch::kMostSecondsAhead});
  if (wanted.plan_is_whole && api.doubts().empty()) owed_ = owed_before;

  if (++round_ % kRoundsUntilSlice == 0 && !is_behind()) {
    const bool latest = round_ / kRoundsUntilSlice % 2 == 1;
    if (!latest)
      swept_to_ = (swept_to_ > from ? std::min(swept_to_, recent) : recent) - kSecondsInSlice;
    const Time start = latest ? recent - kSecondsInSlice : swept_to_;
    owe({start, start + kSecondsInSlice});
  }
  read_backlog(api, wanted, has_news ? kSamplesInRoundWithNews : kSamplesInRound);
  for (Series* const series : series_->to_tend()) {
    if (series->is_disordered()) series->close(series_->timelines(), {});
  }
}

}  // namespace yg
