#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ledger/accounting/beats.h"

namespace yg::ledger {

// Both ends of `span` are inside.
std::optional<Time> first_event_in(const Job& job, Interval span, JobEvent::Kind kind);
std::optional<Time> first_failure_in(const Job& job, Interval span);

// Whether the beat's number went back to the first with no sign of a failure since `last`, as in a
// job that numbers the steps of each epoch, or trains several models.
bool counts_afresh(const Job& job, const Beat& beat, int64_t stride, Time last);

// Follows a job's progress from run to run, and notes the work that a restart throws away.
class RunFollower {
 public:
  // It is about the page's last tenure. `stopped` says that the tenure has itself come to a stop.
  RunFollower(const Job& job, JobMemory& memory, LedgerPage& page, bool stopped)
      : job_(job), memory_(memory), page_(page), tenure_(page.tenures.back()), stopped_(stopped) {}

  // Those beats that end within `own`.
  void follow_steps(std::span<const Beat> beats, int64_t stride, Interval own);
  // With no steps, a run that was cut short is taken to go on from its last pause. `requeued` says
  // that a scheduler started this attempt.
  void follow_work(Interval working, bool requeued);

 private:
  void note_restart(Time time, std::optional<Interval> lost, bool estimated);

  const Job& job_;
  JobMemory& memory_;
  LedgerPage& page_;
  Tenure& tenure_;
  bool stopped_;
};

}  // namespace yg::ledger
