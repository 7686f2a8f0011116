#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/timeline/job_steps.h"
#include "analysis/timeline/pace.h"
#include "ledger/accounting/memory.h"

namespace yg::ledger {

// One measurement of progress: a step, the steps between two log lines, or a scrape.
struct Beat {
  Interval span;
  // Seconds outside steps, at the start of the span and at its end.
  double wait = 0;
  double save = 0;
  // The share of the rest that the steps' own timers leave out.
  double untimed = 0;
  // They sum to the cost of a unit of work, which for steps is in seconds.
  StepParts parts{};

  int64_t step = 0;
  double count = 1;
  double allowance = 1;
  double work = kNoValue;
  // Of one step: the job's tokens, and one rank's FLOPs.
  double tokens = kNoValue;
  double flops = kNoValue;
  // A checkpoint was saved in it.
  bool saved = false;
  // Its step does not follow from the one before.
  bool opens_run = false;
  // Its records name another attempt than those before.
  bool relaunched = false;
  // So many of its seconds may be the wait for a rank that saves.
  double owed = 0;
  // It is split into parts by only some of the ranks.
  bool estimated = false;

  [[nodiscard]] Interval running() const { return {span.from + wait, span.to - save}; }
  [[nodiscard]] double cost() const;
};

// `ranks` is the number that the job has, or 0. It made no step before `start`.
std::vector<Beat> beats_of(const JobSteps& steps, const Job& job, int ranks, Time start);
Beat beat_of(const PacePoint& point);

// When the step after the last would begin to save, where the job's rhythm says that it does.
// `trail` has the saves of earlier attempts and hours.
std::optional<Time> start_of_due_save(std::span<const Beat> beats, std::span<const StepMark> trail);

// The usual distance between the numbers of steps that were logged.
int64_t stride_of(const JobSteps& steps);

// The seconds from the start of a step until the last of the chosen ranks is ready to exchange.
double arrival_of(const JobStep& step, const std::function<bool(int rank)>& chosen);

}  // namespace yg::ledger
