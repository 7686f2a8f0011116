#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/phase.h"
#include "model/time.h"
#include "sim/world/course.h"
#include "sim/world/random.h"
#include "sim/world/setup.h"

namespace yg::sim {

// The ranks from `first` up to, but not including, `last`.
struct Ranks {
  int first = 0;
  int last = 0;

  [[nodiscard]] bool contains(int rank) const { return rank >= first && rank < last; }
};

// A job as the scheduler knows it.
struct Allocation {
  int id = 0;
  Interval held;
  std::string state = "RUNNING";
};

// Time that a fault adds to one phase of each step.
struct Delay {
  // What the GPU does meanwhile, in the compute phase.
  enum class Activity : uint8_t { kTensorWork, kOtherKernels, kIdle };
  enum class Target : uint8_t { kEveryRank, kOneRankAtRandom, kReplicasAtRandom };

  Phase phase = Phase::kCompute;
  Ranks ranks;
  double seconds = 0;
  Course course;
  Activity activity = Activity::kTensorWork;
  Target target = Target::kEveryRank;
};

// With kReplicasAtRandom, the most that the others get of the delay; on average, a quarter of that.
inline constexpr double kOtherReplicasShare = 0.7;

// The end of all progress.
struct Stall {
  enum class Kind : uint8_t {
    kGone,       // the ranks neither join the next collective nor write a dump
    kAbsent,     // they do not join it
    kCutOff,     // they join one that crosses the fabric, and it never ends
    kOtherCall,  // they call another collective than their peers
  };

  Time time = 0;
  Kind kind = Kind::kAbsent;
  Ranks ranks;
  std::string error;  // what the first of the ranks prints, should the job crash
};

// A second attempt on the same hosts, from the first one's last checkpoint.
struct Requeue {
  Allocation allocation;
  Time first_step_at = 0;
};

// Coefficients of variation.
struct Noise {
  double step = 0;  // common to all ranks
  double rank = 0;  // of one rank's compute, from step to step
  double spike_chance = 0;
};

// Synchronous training: tensor parallel inside a host, then data parallel, then pipeline stages.
struct Job {
  Allocation allocation;
  int ranks = 0;
  int stages = 1;
  Time first_step_at = 0;  // the first that is simulated
  int first_step = 1;
  bool starts_in_view = false;

  double data_s = 0;
  double compute_s = 0;
  double transfer_s = 0;
  double checkpoint_s = 0;
  int checkpoint_every = 0;
  int log_every = 1;
  int tokens_per_rank = 0;
  int larger_batch_from = 0;  // a step's number
  double larger_batch = 1;
  bool local_data = false;
  bool local_checkpoints = false;

  Noise noise;
  std::vector<double> compute_factor;  // by rank: its GPU's speed and its stage's share
  std::vector<Delay> delays;
  std::optional<Stall> stall;
  std::optional<Requeue> requeue;

  [[nodiscard]] double usual_step_s() const { return data_s + compute_s + transfer_s; }
  [[nodiscard]] int hosts() const { return ranks / kGpusPerHost; }
  [[nodiscard]] int stage_of(int rank) const { return rank / kGpusPerHost * stages / hosts(); }
  [[nodiscard]] Ranks ranks_of_stage(int stage) const;
  [[nodiscard]] std::string checkpoint_folder() const;
};

Job build_job(const Setup& setup, const Interval& period, Random random);

}  // namespace yg::sim
