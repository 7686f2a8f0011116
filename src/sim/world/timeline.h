#pragma once

#include <vector>

#include "model/time.h"
#include "sim/world/job.h"
#include "sim/world/random.h"

namespace yg::sim {

// What one rank does by itself in a step. For the rest of the step it is in collectives.
struct RankWork {
  double data_s = 0;
  double compute_s = 0;
  double checkpoint_s = 0;
  double tensor_s = 0;  // the part of compute_s that keeps the tensor cores busy
  double paused_s = 0;  // the part in which the GPU has nothing to do
};

// The seconds by which a step is longer than it would be, with the same noise, with no fault and no
// spike.
struct StepExcess {
  double compiling_s = 0;
  double data_s = 0;
  double transfer_s = 0;
  double compute_s = 0;    // what every rank needs more
  double straggler_s = 0;  // what the slowest needs beyond that
};

struct Step {
  int number = 0;
  Time start = 0;
  double batch = 1;  // relative to the first
  double training_s = 0;
  double checkpoint_s = 0;  // the slowest rank's, after training_s
  double lost_s = 0;        // against the same step, with the same noise, with no fault
  StepExcess excess;
  bool compiles = false;  // it is the first of its attempt
  bool redone = false;    // the requeue throws it away

  [[nodiscard]] double length() const { return training_s + checkpoint_s; }
  [[nodiscard]] Time end() const { return start + length(); }
  // Part of the traffic grows with the batch; the gradients' part does not.
  [[nodiscard]] double traffic() const { return (1 + batch) / 2; }
};

// The synchronous step: every rank loads and computes, the transfer ends when the last has
// arrived, and all wait for the slowest to save. Only the totals are stored.
class Timeline {
 public:
  // Runs `job`, which must outlive this, until `end` or until it stops.
  Timeline(const Job& job, Time end, Random random);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  // When the last step of the first attempt ended.
  [[nodiscard]] Time stopped_at() const { return stopped_at_; }
  [[nodiscard]] RankWork work(const Step& step, int rank) const;
  // How much later the last of `ranks` could usually arrive, at no cost to the job.
  [[nodiscard]] double slack_s(const Ranks& ranks) const;

 private:
  // From `start`, until a step would end after `stop` or begin after `end`.
  void run_attempt(int number, bool compiles, Time start, Time stop, Time end);
  [[nodiscard]] Step run_step(int number, Time start, bool compiles) const;
  [[nodiscard]] RankWork sound_work(const Step& step, int rank) const;
  [[nodiscard]] RankWork delayed(RankWork work, const Step& step, int rank) const;
  [[nodiscard]] double share_of(const Delay& delay, const Step& step, int rank) const;

  const Job& job_;
  Random rank_noise_;
  Random step_noise_;
  Random targets_;
  std::vector<Step> steps_;
  Time stopped_at_ = 0;
};

}  // namespace yg::sim
