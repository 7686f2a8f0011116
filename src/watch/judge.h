#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "answers/job_standing.h"
#include "answers/view.h"
#include "watch/round.h"

namespace yg {

// Every job that runs or has just ended, as last judged.
struct Board {
  struct Entry {
    // Of the whole view, so a loss that is over still shows.
    Diagnosis diagnosis;
    JobStanding standing;
    // The verdict on the present alone.
    Verdict present = Verdict::kUnknown;
  };

  std::shared_ptr<const View> view;
  // Worst first.
  std::vector<Entry> jobs;
  Round round;
  // How long reading and judging took.
  double seconds = 0;
};

// `ignored` has shell patterns for the names or ids of jobs that never get an incident.
// `only`, if given, has the ids of the jobs to judge.
Board judge_jobs(std::shared_ptr<const View> view, Interval period,
                 const std::vector<std::string>& ignored,
                 const std::set<std::string>* only = nullptr);

}  // namespace yg
