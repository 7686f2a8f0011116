#include "sim/world/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace yg::sim {
namespace {

void choose_start(Job& job, const Interval& period, Random& random) {
  job.allocation.id = 20000 + random.below(900000);
  job.starts_in_view = random.chance(0.35);
  if (job.starts_in_view) {
    job.allocation.held.from = std::floor(period.from + period.length() * random.between(.05, .12));
    job.first_step_at =
        job.allocation.held.from + std::min(random.between(40, 120), 0.05 * period.length());
    return;
  }
  const double age = random.between(1800, 40000);
  job.allocation.held.from = std::floor(period.from - age);
  job.first_step_at = period.from - 120;
  job.first_step = static_cast<int>(age / job.usual_step_s() * 0.9);
}

void choose_step(Job& job, const Setup& setup, Random& random) {
  const double step =
      setup.step_s.value_or(std::min(2.2 * std::pow(5.5, random.uniform()), setup.seconds / 200));
  job.data_s = step * random.between(0.003, 0.015);
  job.transfer_s = step * random.between(0.08, 0.22);
  job.compute_s = step - job.data_s - job.transfer_s;
  job.tokens_per_rank = random.pick({8192, 16384, 32768});
  job.log_every = std::min(random.pick({1, 1, 1, 5, 10}), step < 4 ? 10 : step < 8 ? 5 : 1);
  if (setup.seconds / (step * job.log_every) < 60) job.log_every = 1;
}

void choose_storage(Job& job, const Setup& setup, Random& random) {
  job.local_data =
      setup.needs_any(kLocalData) || (!setup.needs_any(kSharedData) && random.chance(0.4));
  job.local_checkpoints = setup.needs_any(kLocalCheckpoints) ||
                          (!setup.needs_any(kSharedCheckpoints) && random.chance(0.6));
  // A slow checkpoint shows only against several sound ones.
  const bool frequent = setup.needs_any(kLocalCheckpoints | kSharedCheckpoints);
  const double interval = setup.seconds * random.between(0.07, frequent ? 0.09 : 0.3);
  job.checkpoint_every = static_cast<int>(interval / job.usual_step_s());
  job.checkpoint_every -= job.checkpoint_every % job.log_every;
  job.checkpoint_every = std::max(job.checkpoint_every, job.log_every);
  job.checkpoint_s = std::min(40.0, interval * random.between(0.02, 0.045));
}

// The levels are those measured on public runs; docs/simulator.md names them.
void choose_noise(Job& job, const Setup& setup, Random& random) {
  const bool noisy = random.chance(0.15) && !setup.needs_any(kLowNoise);
  job.noise.step = noisy ? 0.031 : random.pick({0.0015, 0.0024, 0.0056, 0.007, 0.0098});
  job.noise.rank = noisy ? 0.024 : random.pick({0.003, 0.009});
  job.noise.spike_chance = random.pick({0.0, 0.006, 0.014, 0.019});

  const double gpu_spread = random.pick({0.004, 0.008, 0.02});
  std::vector<double> stage_factor(job.stages);
  for (double& factor : stage_factor) factor = random.between(0.98, 1.02);
  for (int rank = 0; rank < job.ranks; ++rank) {
    const double speed = 1 + gpu_spread * std::clamp(random.normal(), -2.2, 2.2);
    job.compute_factor.push_back(speed * stage_factor[job.stage_of(rank)]);
  }
}

}  // namespace

Ranks Job::ranks_of_stage(int stage) const {
  const auto first_rank = [&](int of) {
    return (of * hosts() + stages - 1) / stages * kGpusPerHost;
  };
  return {first_rank(stage), first_rank(stage + 1)};
}

std::string Job::checkpoint_folder() const {
  return fmt::format("{}/{}", local_checkpoints ? "/raid/ckpt" : "/checkpoints", allocation.id);
}

Job build_job(const Setup& setup, const Interval& period, Random random) {
  Job job;
  job.ranks = setup.gpus;
  if (job.hosts() >= 4 && (random.chance(0.4) || setup.needs_any(kPipeline))) {
    job.stages = job.hosts() >= 8 ? 4 : 2;
  }
  choose_step(job, setup, random);
  choose_start(job, period, random);
  choose_storage(job, setup, random);
  choose_noise(job, setup, random);
  return job;
}

}  // namespace yg::sim
