#pragma once

#include "formats/format.h"

namespace yg {

// Reads it as `first`, and also the faults in other commands' output that the file holds, as
// nvidia-bug-report.log does.
void read_command_output(PeekStream& stream, const Format& first, ReadContext& context);

}  // namespace yg
