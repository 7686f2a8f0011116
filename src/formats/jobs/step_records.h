#pragma once

#include "formats/format.h"

namespace yg {

// yieldgraph's own step records: JSON Lines, one for each rank and step. It also reads
// the other lines of the step timer and the NCCL plugin.
int sniff_step_records(const Head& head);
void read_step_records(ByteStream& stream, ReadContext& context);

}  // namespace yg
