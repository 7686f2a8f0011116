#include "analysis/period.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/sampling.h"
#include "analysis/timeline/job_steps.h"
#include "ingest/join_heartbeats.h"
#include "ingest/matched_collectives.h"

namespace yg {
namespace {

constexpr double kFarthestZone = 14 * 3600;
constexpr double kHalfHour = 1800;
constexpr double kMoments = 300;

Interval period_of_steps(const Job& job, bool from_log) {
  Interval period = kNever;
  for (const auto& [source, run] : runs_of(job, from_log)) period.widen_to(period_of(run));
  return period;
}

Time newest_of_gpus(const Snapshot& snapshot, const Job& job) {
  std::vector<EntityRef> gpus;
  for (const Attempt& attempt : job.attempts) {
    snapshot.graph.each_from(attempt.entity, RelationKind::kHolds, {},
                             [&](const Graph::Edge& held) {
                               if (held.other_kind == EntityKind::kGpu) gpus.push_back(held.other);
                             });
  }
  Time newest = -kForever;
  for (const size_t place : sample_of(gpus.size()))
    newest = std::max(newest, snapshot.signals.last_seen(gpus[place], kForever));
  return newest;
}

// A sender whose clock is fast would make every other job seem to have stopped, so only a job's own
// data takes it past the time of the question.
Time now_of(const Snapshot& snapshot, const Job* job, const Period& period) {
  const Time newest = snapshot.newest_time().value_or(kForever);
  if (period.at) return std::min(*period.at, newest);
  const double lead = newest - period.asked;
  if (job == nullptr || lead <= 0 || lead > Period::kFastestClock) return newest;
  const Time own = std::max(job->newest_time(), newest_of_gpus(snapshot, *job));
  return std::clamp(own, period.asked, newest);
}

std::string describe_period(Interval period, const TimeZone& zone) {
  const auto text = [&](Time time) { return zone.format(time, "%Y-%m-%d %H:%M"); };
  return std::isfinite(period.to) ? fmt::format("{} to {}", text(period.from), text(period.to))
                                  : "from " + text(period.from);
}

double distance_between(Interval a, Interval b) { return std::max(a.from - b.to, b.from - a.to); }

std::string zone_advice(const TimeZone& zone) {
  return fmt::format(
      "Times with no zone were read as {}; if they are in another time zone, give it with "
      "--timezone.",
      zone.name());
}

// It ended moments before `first`, or it ended well and made way for a job that was running then.
bool simply_came_earlier(const Snapshot& snapshot, const Job& job, Time first) {
  const Attempt& last = job.attempts.back();
  if (last.period.to > first) return false;
  if (first - last.period.to <= kMoments) return true;
  if (last.state == JobState::kFailed) return false;
  return std::ranges::any_of(
      snapshot.graph.from(last.entity, RelationKind::kHolds), [&](const Relation& held) {
        return !snapshot.graph.to(held.target, RelationKind::kHolds, {first, first + 1}).empty();
      });
}

}  // namespace

Scope scope_of(const Snapshot& snapshot, const Job* job, const Period& period) {
  const Time now = now_of(snapshot, job, period);
  Interval data = snapshot.signals.period();
  Interval steps;
  if (job != nullptr) {
    steps = period_of_steps(*job, false);
    steps.widen_to(period_of_steps(*job, true));
    for (const Interval more : {steps, period_of_collectives(*job), period_of_heartbeats(*job)})
      data.widen_to(more);
  } else {
    for (const DeviceEvent& event : snapshot.events)
      data.from = std::min(data.from, event.time.value_or(kForever));
  }
  Interval during{data.from, now};
  if (job != nullptr) {
    const Interval life = job->period();
    // Where nothing says when it started, its first step does.
    const Time start = std::isfinite(life.from) ? life.from : steps.from;
    if (std::isfinite(start))
      during.from = std::isfinite(during.from) ? std::max(during.from, start) : start;
    during.to = std::min(now, life.to);
    if (during.from > during.to && life.to <= now) during.from = std::min(life.from, during.to);
  }
  if (!std::isfinite(during.from)) during.from = -kForever;
  if (period.window)
    during.from = std::max(during.from, period.at.value_or(during.to) - *period.window);
  return {snapshot, job, during, now, period.zone};
}

std::optional<ClockMismatch> find_clock_mismatch(const Snapshot& snapshot, const Job& job,
                                                 const TimeZone& zone) {
  const Interval metrics = snapshot.signals.period();
  const Interval records = period_of_steps(job, false);
  const Interval absolute = records.empty() ? metrics : records;
  if (absolute.empty()) return std::nullopt;
  const std::string_view what = records.empty() ? "the metrics" : "its step records";
  const Interval life = job.period();
  if (job.attempts.front().scheduled && std::isfinite(life.from) &&
      distance_between(life, absolute) > 0) {
    const double distance = distance_between(life, absolute);
    if (records.empty() && simply_came_earlier(snapshot, job, absolute.from)) {
      std::string message = fmt::format("Job {} ended {} before the metrics begin.", job.id,
                                        describe_duration(distance));
      // A wrong zone moves its successor too, so the two cannot be told apart.
      if (distance > kMoments && distance <= kFarthestZone) message += ' ' + zone_advice(zone);
      return ClockMismatch{message, true, true};
    }
    return ClockMismatch{
        fmt::format("The scheduler has job {} running {}, which misses {} ({}) by {}.{}{}", job.id,
                    describe_period(life, zone), what, describe_period(absolute, zone),
                    describe_duration(distance), distance <= 2 * kFarthestZone ? " " : "",
                    distance <= 2 * kFarthestZone ? zone_advice(zone) : ""),
        true};
  }
  const Interval log = period_of_steps(job, true);
  if (log.empty()) return std::nullopt;
  // A log that was saved with the rest ends when it does, give or take a zone's offset.
  const double offset = std::abs(log.to - std::min(absolute.to, life.to));
  const bool whole_zones = offset > kHalfHour - 180 && offset <= kFarthestZone &&
                           std::abs(std::remainder(offset, kHalfHour)) < 180;
  if (distance_between(log, absolute) <= 0 && !(whole_zones && log.to > absolute.to))
    return std::nullopt;
  if (!whole_zones && log.to < absolute.to) return std::nullopt;
  return ClockMismatch{fmt::format("The log of job {} runs {}, and {} {}. {}", job.id,
                                   describe_period(log, zone), what,
                                   describe_period(absolute, zone), zone_advice(zone))};
}

}  // namespace yg
