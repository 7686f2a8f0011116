#include "analysis/scope.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/parallel.h"
#include "analysis/sampling.h"
#include "analysis/statistics.h"

namespace yg {
namespace {

constexpr double kMostBins = 1440;
constexpr double kBinsWithoutMetrics = 200;

// The GPUs' scrape interval, since the job's pace is read from them; else the other devices'.
double scrape_interval(const Snapshot& snapshot, const Subgraph& subgraph) {
  for (const auto entities : {subgraph.of(EntityKind::kGpu), subgraph.all()}) {
    std::vector<double> intervals;
    take_sample(entities.size(), [&](size_t place) {
      const double interval = snapshot.signals.interval(entities[place]);
      if (interval > 0) intervals.push_back(interval);
      return interval > 0;
    });
    if (!intervals.empty()) return median(intervals);
  }
  return 0;
}

Grid grid_over(Interval period, Time now, double interval) {
  if (!std::isfinite(period.from) || !std::isfinite(period.to)) return {0, 1, 1};
  if (interval == 0) interval = std::max(1.0, period.length() / kBinsWithoutMetrics);
  // What ended a job shows in the scrape after its end.
  period.to = std::min(now, period.to + interval);
  const double step = std::max(interval, period.length() / kMostBins);
  const double bins = std::max(1.0, std::ceil(period.length() / step));
  return {period.to - bins * step, step, static_cast<size_t>(bins)};
}

// Under MIG the GPU's activity is the mean of several jobs', so a job's own instance speaks for it.
EntityRef own_instance(const Scope& scope, EntityRef gpu) {
  if (scope.job == nullptr || scope.subgraph.of(EntityKind::kMig).empty()) return kNoEntity;
  for (const EntityRef instance : scope.graph.parts(gpu, EntityKind::kMig)) {
    if (scope.subgraph.find(instance) != nullptr) return instance;
  }
  return kNoEntity;
}

}  // namespace

Scope::Scope(const Snapshot& data, const Job* subject, Interval during, Time until,
             TimeZone time_zone)
    : snapshot(data),
      graph(data.graph),
      catalog(*data.catalog),
      job(subject),
      period(during),
      now(until),
      zone(std::move(time_zone)),
      subgraph(job == nullptr ? Subgraph::of_cluster(graph)
                              : Subgraph::of_job(graph, *job, {period.from, period.to + 1e-3})),
      grid(grid_over(period, now, scrape_interval(snapshot, subgraph))) {}

bool Scope::read(EntityRef entity, SignalId signal, std::span<double> values,
                 std::span<const double> divisor) const {
  const EntityRef instance = own_instance(*this, entity);
  if ((instance == kNoEntity || !snapshot.signals.read(instance, signal, grid, values)) &&
      !snapshot.signals.read(entity, signal, grid, values, divisor))
    return false;
  const Subgraph::Member* member = subgraph.find(entity);
  if (member == nullptr || !std::isfinite(period.from)) return true;
  // A bin that begins before the job did may hold the previous job's troubles.
  for (size_t bin = 0; bin < grid.bins && grid.start_of(bin) < member->held.from; ++bin)
    values[bin] = kNoValue;
  for (size_t end = grid.bins; end > 0 && grid.start_of(end - 1) > member->held.to + grid.step;
       --end)
    values[end - 1] = kNoValue;
  return true;
}

Values Scope::read(EntityRef entity, std::string_view signal) const {
  Values values(grid.bins);
  return read(entity, catalog.signal(signal).id, values) ? std::move(values) : Values();
}

std::vector<Values> Scope::read_all(EntityKind kind, std::string_view signal) const {
  const auto entities = subgraph.of(kind);
  std::vector<Values> rows(entities.size());
  for_each_block(entities.size(), [&](Block block) {
    for (const size_t place : block.places()) rows[place] = read(entities[place], signal);
  });
  return rows;
}

Mask Scope::bins_in(std::span<const Interval> intervals, double margin) const {
  Mask mask(grid.bins, false);
  for (const Interval& interval : intervals) {
    const Interval wide{interval.from - margin, interval.to + margin};
    if (!(wide.from < wide.to)) continue;
    for (size_t bin = grid.bin_at(wide.from); bin <= grid.bin_at(wide.to); ++bin) {
      if (wide.contains(grid.middle_of(bin))) mask[bin] = true;
    }
  }
  return mask;
}

const Attempt& Scope::attempt() const {
  const Attempt* last = &job->attempts.front();
  for (const Attempt& attempt : job->attempts) {
    if (attempt.period.from <= now && attempt.state != JobState::kPending) last = &attempt;
  }
  return *last;
}

bool Scope::ended() const {
  const Attempt& last = attempt();
  // A scheduler's listing may give the final state and leave out the time.
  return std::isfinite(last.period.to) ? last.period.to <= now : last.state >= JobState::kCompleted;
}

std::string Scope::clock(Time time) const {
  constexpr double kHalfDay = 12 * 3600;
  return zone.format(time, now - time > kHalfDay ? "%Y-%m-%d %H:%M:%S" : "%H:%M:%S");
}

}  // namespace yg
