#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/timeline/job_steps.h"

namespace yg {

// Finds any rank's records of some of the job's steps, where they lie in its runs.
class StepLookup {
 public:
  // `chosen` are places in `steps.steps`, in rising order.
  StepLookup(const JobSteps& steps, std::span<const size_t> chosen);

  [[nodiscard]] size_t size() const { return keys_.size(); }
  // Gives `records` one for each chosen step, or null where none of the runs has it. Those of
  // `later` are fetched meanwhile.
  void find(std::span<const JobSteps::Run> runs, std::vector<const RankStep*>& records,
            const JobSteps::Run& later) const;

 private:
  struct Key {
    size_t place = 0;
    int64_t number = 0;
    int attempt = -1;
    Time end = 0;
    // A restart repeats numbers. Records outside this are nearer to another step of that number.
    Interval own;

    [[nodiscard]] bool fits(const RankStep& record) const {
      return record.step == number && !(record.end < own.from || record.end > own.to);
    }
  };

  [[nodiscard]] const RankStep* search(std::span<const RankStep> run, const Key& key) const;

  bool timed_;
  std::vector<Key> keys_;
};

}  // namespace yg
