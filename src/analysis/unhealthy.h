#pragma once

#include <span>
#include <vector>

#include "analysis/scope.h"
#include "model/diagnosis.h"

namespace yg {

// The components that are faulty in themselves, and those that `jobs` were found to suffer from.
std::vector<Cause> find_unhealthy(const Scope& cluster, std::span<const Diagnosis> jobs);

size_t count_seen_components(const Snapshot& snapshot);

}  // namespace yg
