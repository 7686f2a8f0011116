#include "ingest/join_heartbeats.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "ingest/matched_collectives.h"
#include "model/in_job.h"

namespace yg {

void join_heartbeats(Job& job) {
  std::map<int, const Heartbeat*> last;
  for (const Heartbeat* heartbeat : facts_of<Heartbeat>(job)) {
    if (heartbeat->phase.starts_with(beat::kOfPlugin)) continue;
    const Heartbeat*& known = last[heartbeat->rank];
    if (known == nullptr ||
        std::tie(known->time, known->phase) < std::tie(heartbeat->time, heartbeat->phase))
      known = heartbeat;
  }
  if (last.empty()) return;
  JobEvent end{JobEvent::Kind::kFinished, job.id, -kForever};
  bool finished = std::ssize(last) >= job.steps.world_size();
  for (const auto& [rank, heartbeat] : last) {
    const auto run = job.steps.runs().lower_bound({.rank = rank});
    if (run == job.steps.runs().end() || run->first.rank != rank)
      job.steps.place({rank, std::nullopt, heartbeat->host});
    finished = finished && heartbeat->phase == beat::kFinished;
    end.time = std::max(*end.time, heartbeat->time);
  }
  for (const auto& [source, run] : job.steps.runs()) {
    finished = finished && period_of(run).to <= *end.time;
  }
  if (!finished) return;
  if (Attempt& attempt = job.attempts.back();
      !attempt.scheduled && attempt.period.from < end.time) {
    attempt.state = JobState::kCompleted;
    attempt.period.to = *end.time;
  }
  job.events.push_back(std::move(end));
}

bool supersedes(const CollectiveFact& later, const CollectiveFact& earlier) {
  constexpr double kShortStay = 10;
  // A longer gap is a silence, whose start must stay known.
  constexpr double kUsualGap = 15;
  const auto* const next = std::get_if<Heartbeat>(&later.what);
  const auto* const last = std::get_if<Heartbeat>(&earlier.what);
  if (next == nullptr || last == nullptr || !last->step || !last->since) return false;
  return next->step > last->step && next->time > last->time &&
         next->time < last->time + kUsualGap && next->rank == last->rank &&
         later.job == earlier.job && last->time - *last->since < kShortStay &&
         last->phase != beat::kFinished && last->phase != beat::kFailed;
}

Interval period_of_heartbeats(const Job& job) {
  Interval period = kNever;
  for (const Heartbeat* heartbeat : facts_of<Heartbeat>(job)) {
    period.widen_to(heartbeat->time);
  }
  return period;
}

}  // namespace yg
