#pragma once

#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include "ingest/snapshot.h"

namespace yg {

// One step of the whole job, from the records of all the ranks that logged it.
struct JobStep {
  struct Record {
    const StepSource* source = nullptr;
    const RankStep* step = nullptr;
  };

  int64_t number = 0;
  int attempt = -1;
  Time end = 0;
  // Of the median rank. `seconds` leaves the checkpoint out.
  double seconds = 0;
  double checkpoint = 0;
  bool saved = false;
  double work = kNoValue;
  // How many times longer than the first steps its work entitles it to take.
  double allowance = 1;
  std::vector<Record> records;
};

struct JobSteps {
  struct Run {
    const StepSource* source = nullptr;
    // Those in the period. Never empty.
    std::span<const RankStep> records;
    // From the source and the last record, so that a pass over all ranks opens neither.
    int rank = -1;
    int attempt = -1;
    int stage = -1;
    Time last_end = 0;
  };

  // In order of time.
  std::vector<JobStep> steps;
  // Of all ranks, in order of rank.
  std::vector<Run> runs;
  bool from_log = false;
  // If not, the times are counted from 0.
  bool timed = true;
};

// Those of the job's log, or those of its ranks' records.
std::ranges::subrange<StepTable::Runs::const_iterator> runs_of(const Job& job, bool from_log);

// The steps that ended in `period`, from the job's log or from its ranks' records.
JobSteps gather_steps(const Job& job, Interval period, bool from_log);
// The same, but of many ranks only a sample has its records in the steps. They all wait for each
// other, so any of them tell the job's pace.
JobSteps sample_steps(const Job& job, Interval period, bool from_log);

}  // namespace yg
