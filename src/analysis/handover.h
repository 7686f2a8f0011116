#pragma once

// A job whose start is read in the wrong time zone seems to have held its GPUs while the job before
// it did, and so would inherit that one's faults.

#include "analysis/examination.h"
#include "model/diagnosis.h"

namespace yg {

// Warns where a trouble was over by a moment that could be the job's true start, and advises no
// drain for that trouble's causes.
void doubt_inherited_causes(const Scope& scope, const Examination& examination,
                            Diagnosis& diagnosis);

}  // namespace yg
