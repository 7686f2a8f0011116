#pragma once

#include <functional>
#include <vector>

#include "analysis/lateness/rank_times.h"

namespace yg {

// What holds the job up in all the given steps, judged rank against rank since there is no healthy
// past. `Lateness::share` is here the share of the step. Largest first.
std::vector<Lateness> find_standing_lateness(const RankTimes& times, const Mask& steps);

// The share of a step by which the ranks in slowed places compute for longer than all the others.
// NaN where there are no others.
double share_lost_in(const std::function<bool(EntityRef place)>& is_slowed, const RankTimes& times,
                     const Mask& steps);

}  // namespace yg
