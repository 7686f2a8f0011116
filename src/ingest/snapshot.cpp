#include "ingest/snapshot.h"

#include <algorithm>
#include <cmath>

#include "ingest/join_heartbeats.h"
#include "ingest/matched_collectives.h"

namespace yg {

Time Job::newest_time() const {
  Time newest = -kForever;
  const auto note = [&](Time time) {
    if (std::isfinite(time)) newest = std::max(newest, time);
  };
  for (const Attempt& attempt : attempts) {
    // A running job's end is only its time limit.
    if (attempt.state != JobState::kRunning) note(attempt.period.to);
    if (attempt.state != JobState::kPending) note(attempt.period.from);
  }
  for (const auto& [source, run] : steps.runs()) note(period_of(run).to);
  note(period_of_collectives(*this).to);
  note(period_of_heartbeats(*this).to);
  for (const JobEvent& event : events) note(event.time.value_or(kNoValue));
  for (const CollectiveDump& dump : dumps) {
    for (const auto& call : dump.calls) note(call.created.value_or(kNoValue));
  }
  return newest;
}

std::optional<Time> Snapshot::newest_time() const {
  const Time newest =
      std::max({newest_log_line.value_or(-kForever), signals.period().to, newest_of_jobs});
  return std::isfinite(newest) ? std::optional(newest) : std::nullopt;
}

void Snapshot::note_newest_of_jobs() {
  newest_of_jobs = -kForever;
  for (const Job& job : jobs) newest_of_jobs = std::max(newest_of_jobs, job.newest_time());
}

const Job* Snapshot::find_job(std::string_view id, Time at) const {
  const Job* found = nullptr;
  for (const Job& job : jobs) {
    if (job.id != id && std::ranges::count(job.aliases, id) == 0) continue;
    if (found == nullptr || job.period().from <= at) found = &job;
  }
  return found;
}

}  // namespace yg
