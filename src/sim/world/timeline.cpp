#include "sim/world/timeline.h"

#include <algorithm>
#include <cmath>

namespace yg::sim {
namespace {

// When the last rank arrives, and when the last has saved.
struct Slowest {
  double arrival_s = 0;
  double checkpoint_s = 0;

  void include(const RankWork& work) {
    arrival_s = std::max(arrival_s, work.data_s + work.compute_s);
    checkpoint_s = std::max(checkpoint_s, work.checkpoint_s);
  }
};

}  // namespace

Timeline::Timeline(const Job& job, Time end, Random random)
    : job_(job), rank_noise_(random.at(1)), step_noise_(random.at(2)), targets_(random.at(3)) {
  const Time stop = job.stall ? job.stall->time : job.allocation.held.to;
  run_attempt(job.first_step, job.first_step == 1, job.first_step_at, stop, end);
  stopped_at_ = steps_.empty() ? job.first_step_at : steps_.back().end();
  if (!job.requeue) return;
  const int last = steps_.empty() ? job.first_step - 1 : steps_.back().number;
  const int saved = last - last % job.checkpoint_every;
  for (Step& step : steps_) step.redone = step.number > saved;
  run_attempt(saved + 1, true, job.requeue->first_step_at, kForever, end);
}

void Timeline::run_attempt(int number, bool compiles, Time start, Time stop, Time end) {
  for (Time now = start; now < end; ++number) {
    const Step step = run_step(number, now, compiles && now == start);
    if (step.end() > stop) break;
    steps_.push_back(step);
    now = step.end();
  }
}

RankWork Timeline::work(const Step& step, int rank) const {
  return delayed(sound_work(step, rank), step, rank);
}

double Timeline::slack_s(const Ranks& ranks) const {
  constexpr int kTrials = 12;
  double sum = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Slowest all;
    Slowest these;
    for (int rank = 0; rank < job_.ranks; ++rank) {
      const RankWork sound = sound_work({.number = 2 + trial}, rank);
      all.include(sound);
      if (ranks.contains(rank)) these.include(sound);
    }
    sum += all.arrival_s - these.arrival_s;
  }
  return sum / kTrials;
}

Step Timeline::run_step(int number, Time start, bool compiles) const {
  Step step{.number = number,
            .start = start,
            .batch = number >= job_.larger_batch_from ? job_.larger_batch : 1,
            .compiles = compiles};
  Slowest twin;
  Slowest actual;
  // With only the delays in compute.
  double computed_s = 0;
  double least_added_s = kForever;
  for (int rank = 0; rank < job_.ranks; ++rank) {
    const RankWork sound = sound_work(step, rank);
    twin.include(sound);
    const RankWork work = delayed(sound, step, rank);
    actual.include(work);
    computed_s = std::max(computed_s, sound.data_s + work.compute_s);
    least_added_s = std::min(least_added_s, work.compute_s - sound.compute_s);
    step.excess.compiling_s = sound.paused_s;
  }

  Random random = step_noise_.at(-number);
  double transfer_s = job_.transfer_s * step.traffic() * random.jitter(job_.noise.step);
  if (random.chance(job_.noise.spike_chance)) {
    step.excess.transfer_s = job_.usual_step_s() * (0.1 + 4 * std::pow(random.uniform(), 6));
    transfer_s += step.excess.transfer_s;
  }
  // A ring is as slow as its slowest link, so a delay in the transfer is everyone's.
  double late_transfer_s = 0;
  for (const Delay& delay : job_.delays) {
    if (delay.phase != Phase::kCommunication) continue;
    late_transfer_s += delay.seconds * delay.course.level(start) * random.jitter(0.08);
  }

  step.training_s = actual.arrival_s + transfer_s + late_transfer_s;
  step.checkpoint_s = actual.checkpoint_s;
  step.lost_s = (actual.arrival_s - twin.arrival_s) + late_transfer_s +
                (actual.checkpoint_s - twin.checkpoint_s);
  step.excess.data_s = actual.arrival_s - computed_s;
  step.excess.transfer_s += late_transfer_s;
  step.excess.compute_s = least_added_s;
  step.excess.straggler_s = computed_s - twin.arrival_s - least_added_s;
  return step;
}

RankWork Timeline::sound_work(const Step& step, int rank) const {
  Random common = step_noise_.at(step.number);
  Random own = rank_noise_.at(step.number).at(rank);
  const double scale = step.batch * common.jitter(job_.noise.step);
  RankWork work;
  work.data_s = job_.data_s * scale * own.jitter(0.12);
  work.tensor_s = job_.compute_s * scale * job_.compute_factor[rank] * own.jitter(job_.noise.rank);
  // The first step compiles its kernels.
  work.paused_s = step.compiles ? 2 * job_.compute_s : 0;
  work.compute_s = work.tensor_s + work.paused_s;
  if (step.number % job_.checkpoint_every == 0) {
    work.checkpoint_s = job_.checkpoint_s * common.jitter(0.05) * own.jitter(0.02);
  }
  return work;
}

RankWork Timeline::delayed(RankWork work, const Step& step, int rank) const {
  for (const Delay& delay : job_.delays) {
    if (!delay.ranks.contains(rank) || delay.phase == Phase::kCommunication) continue;
    const double level = delay.course.level(step.start);
    if (level <= 0) continue;
    const double seconds = delay.seconds * level * share_of(delay, step, rank);
    if (delay.phase == Phase::kData) {
      work.data_s += seconds;
    } else if (delay.phase == Phase::kCompute) {
      work.compute_s += seconds;
      if (delay.activity == Delay::Activity::kTensorWork) work.tensor_s += seconds;
      if (delay.activity == Delay::Activity::kIdle) work.paused_s += seconds;
    } else if (work.checkpoint_s > 0) {
      work.checkpoint_s += seconds;
    }
  }
  return work;
}

double Timeline::share_of(const Delay& delay, const Step& step, int rank) const {
  Random random = targets_.at(step.number);
  if (delay.target == Delay::Target::kEveryRank) {
    // A slow GPU is steadily slow; waits for input and output vary.
    return delay.phase == Phase::kCompute ? 1 : random.at(rank).jitter(0.06);
  }
  const double size = random.between(0.5, 1.5);
  if (delay.target == Delay::Target::kOneRankAtRandom) {
    return rank == random.below(job_.ranks) ? size : 0;
  }
  // A replica is one host in each stage, and its ranks all see the same sequences.
  const int replicas = job_.hosts() / job_.stages;
  const int first_of_stage = job_.ranks_of_stage(job_.stage_of(rank)).first;
  const int replica = (rank - first_of_stage) / kGpusPerHost;
  if (replica == random.below(replicas)) return size;
  return size * kOtherReplicasShare * std::pow(random.at(replica).uniform(), 3);
}

}  // namespace yg::sim
