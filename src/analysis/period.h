#pragma once

#include <optional>
#include <string>

#include "analysis/scope.h"
#include "model/clock.h"

namespace yg {

// The time that a question is about. By default it is all of the job's data.
struct Period {
  // Data up to so many seconds after `asked` comes from a sender whose clock is fast.
  static constexpr double kFastestClock = 600;

  std::optional<Time> at;
  // Seconds before `at`.
  std::optional<double> window;
  // For the times in sentences.
  TimeZone zone;
  Time asked = wall_clock();
};

// `job` is null for the whole cluster.
Scope scope_of(const Snapshot& snapshot, const Job* job, const Period& period);

// Says so where the scheduler's or the log's times miss the rest of the job's data altogether,
// which is what a wrong time zone does.
struct ClockMismatch {
  std::string message;
  // If not, it is the job's log, and the rest still holds together.
  bool scheduler = false;
  // The job simply seems to have ended before the data begins, so no zone is blamed.
  bool earlier_job = false;
};
std::optional<ClockMismatch> find_clock_mismatch(const Snapshot& snapshot, const Job& job,
                                                 const TimeZone& zone);

}  // namespace yg
