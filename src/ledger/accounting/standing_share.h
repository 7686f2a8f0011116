#pragma once

#include "analysis/causes/finding.h"

namespace yg::ledger {

// The share of the pace that a fault has cost all along, by how the GPUs that it reaches differ
// from the others: they work for longer, or wait for their data. NaN where that cannot be seen.
double standing_share_of(const Scope& scope, const Finding& finding);

}  // namespace yg::ledger
