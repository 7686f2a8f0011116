#pragma once

// NCCL's completion errors. Both ends of each are only witnesses, so what counts is what several
// have in common, and whether the job had ever worked.

#include <string>
#include <vector>

#include "analysis/causes/finding.h"
#include "analysis/timeline/stop.h"

namespace yg {

// Lends their evidence to a fault of the fabric that the counters show, or else adds a suspect.
void add_failed_transfers(const Scope& scope, const Stop& stop, std::vector<Finding>& findings);

// "; transfers failed between n1 and n2, after it had worked". Empty where none did.
std::string describe_failed_transfers(const Scope& scope, const Stop& stop);

}  // namespace yg
