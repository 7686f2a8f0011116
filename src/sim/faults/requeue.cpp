#include "sim/faults/requeue.h"

#include <algorithm>
#include <cmath>

namespace yg::sim {

void plant_requeue(World& world) {
  constexpr double kWatchdogSeconds = 600;
  Random random = world.random.named("requeue");
  Job& job = world.job;
  Allocation& first = job.allocation;
  if (!job.stall) {
    first.held.to = std::floor(world.time_at(random.between(0.5, 0.75)));
    first.state = "PREEMPTED";
  } else if (first.held.to == kForever) {
    const double left = world.period.to - job.stall->time;
    first.held.to = std::floor(job.stall->time + std::min(kWatchdogSeconds, 0.3 * left));
    first.state = "FAILED";
  }
  const double left = world.period.to - first.held.to;
  const Time start = std::ceil(first.held.to + left * random.between(0.05, 0.2));
  job.requeue = {{.id = first.id, .held = {start, kForever}},
                 start + std::min(random.between(40, 120), 0.2 * left)};
  if (!job.stall) return;
  const Interval trouble{job.stall->time, start};
  world.disturbances.mend(trouble);
  for (Silence& silence : world.silences) {
    if (trouble.contains(silence.during.from))
      silence.during.to = std::min(silence.during.to, start);
  }
}

}  // namespace yg::sim
