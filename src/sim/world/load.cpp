#include "sim/world/load.h"

#include <algorithm>
#include <cmath>

namespace yg::sim {
namespace {

constexpr Load kHeld = {.held = 1};
constexpr Load kSpinning = {.waiting = 1};
constexpr Load kAnotherJob = {
    .held = 1, .computing = 0.74, .tensor = 0.7, .waiting = 0.24, .input = 0.8, .traffic = 0.7};

class LoadSum {
 public:
  explicit LoadSum(const Scrapes& scrapes) : scrapes_(scrapes), loads_(scrapes.count) {}

  void add(const Load& load, const Interval& during) {
    const double first =
        std::max(0.0, std::ceil((during.from - scrapes_.first) / scrapes_.interval_s));
    for (int index = static_cast<int>(first); index < scrapes_.count; ++index) {
      const Interval span = scrapes_.span(index);
      if (span.from >= during.to) break;
      loads_[index].add(load, span.clipped_to(during).length() / scrapes_.interval_s);
    }
  }

  std::vector<Load> take() { return std::move(loads_); }

 private:
  Scrapes scrapes_;
  std::vector<Load> loads_;
};

// Micro-batches interleave the phases, so they are spread evenly over the step.
void add_step(LoadSum& sum, const Job& job, const Step& step, const RankWork& work) {
  const double length = step.training_s;
  const double pace = job.usual_step_s() / length;
  const Time trained = step.start + length;
  sum.add({.computing = (work.compute_s - work.paused_s) / length,
           .tensor = work.tensor_s / length,
           .waiting = 1 - (work.compute_s + work.data_s) / length,
           .input = pace * step.batch,
           .traffic = job.hosts() > 1 ? pace * step.traffic() : 0},
          {step.start, trained});
  if (work.checkpoint_s <= 0) return;
  const Time saved = trained + work.checkpoint_s;
  sum.add({.saving = 1 / work.checkpoint_s}, {trained, saved});
  sum.add(kSpinning, {saved, step.end()});
}

}  // namespace

void Load::add(const Load& other, double weight) {
  held += other.held * weight;
  computing += other.computing * weight;
  tensor += other.tensor * weight;
  waiting += other.waiting * weight;
  input += other.input * weight;
  traffic += other.traffic * weight;
  saving += other.saving * weight;
}

std::vector<Load> load_of_gpu(const World& world, const Timeline& timeline, int gpu,
                              const Scrapes& scrapes) {
  const Host& host = world.cluster.hosts[gpu / kGpusPerHost];
  const Job& job = world.job;
  LoadSum sum(scrapes);
  if (host.tenant == Tenant::kNeighbour) sum.add(kAnotherJob, world.neighbour.held);
  if (host.tenant != Tenant::kJob) return sum.take();

  sum.add(kAnotherJob, world.previous.held);
  sum.add(kHeld, job.allocation.held);
  if (job.requeue) sum.add(kHeld, job.requeue->allocation.held);
  const int rank = host.first_rank + gpu % kGpusPerHost;
  for (const Step& step : timeline.steps()) add_step(sum, job, step, timeline.work(step, rank));
  if (job.stall) {
    const bool absent = job.stall->kind == Stall::Kind::kAbsent && job.stall->ranks.contains(rank);
    if (!absent) sum.add(kSpinning, {timeline.stopped_at(), job.allocation.held.to});
  }
  return sum.take();
}

}  // namespace yg::sim
