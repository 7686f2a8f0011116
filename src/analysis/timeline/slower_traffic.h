#pragma once

#include <optional>

#include "analysis/timeline/pace.h"

namespace yg {

// Work that grows on some ranks keeps their tensor cores busy, so tensor activity falls by less
// than the pace. This gives the pace of the job's traffic, where that has slowed by clearly more.
// Tensor activity must have fallen too, and in some proportion, since a larger batch lowers the
// traffic alone.
std::optional<Pace> pace_of_slower_traffic(const Scope& scope, const Activity& activity);

}  // namespace yg
