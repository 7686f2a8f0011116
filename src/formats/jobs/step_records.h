#pragma once

#include "formats/format.h"

namespace yg {

// A timer that was never started gives the time since 1970.
inline constexpr double kLongestStepSeconds = 365 * 86400;
inline constexpr std::string_view kStepSecondsWanted = "a number from 0 to a year's seconds";

// yieldgraph's own step records: JSON Lines, one for each rank and step. It also reads
// the other lines of the step timer and the NCCL plugin.
int sniff_step_records(const Head& head);
void read_step_records(ByteStream& stream, ReadContext& context);

}  // namespace yg
