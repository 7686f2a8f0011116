#pragma once

#include <unordered_map>

#include "analysis/timeline/job_steps.h"

namespace yg::ledger {

// NaN where the record does not tell.
double compute_of(const RankStep& record);

// What the ranks that nothing holds up compute for. Sound ranks differ, so each is set against its
// own best steps: else a fault on the quickest ranks would seem to slow all.
class PromptRanks {
 public:
  explicit PromptRanks(const JobSteps& steps);

  // In the seconds of a quick rank. NaN where no rank has a time.
  [[nodiscard]] double compute_in(const JobStep& step) const;

 private:
  // By rank, for a step of the first one's size.
  std::unordered_map<int, double> usual_;
  double quick_ = kNoValue;
  // Of one rank against the others, as a share of its time.
  double noise_ = 0;
};

}  // namespace yg::ledger
