#pragma once

#include "sim/world/world.h"

namespace yg::sim {

// Ends the job, by its crash, a watchdog or pre-emption, and gives it a second attempt. What
// stopped it is mended in between, and what slows it goes on.
void plant_requeue(World& world);

}  // namespace yg::sim
