#pragma once

#include "formats/read_context.h"
#include "model/collective_observations.h"

namespace yg {

// Tells the sink, but for ranks that the report has no room for, which get a warning.
void add_ras_report(RasReport report, ReadContext& context);

}  // namespace yg
