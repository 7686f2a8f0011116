#include "ledger/accounting/standing_share.h"

#include <algorithm>
#include <cmath>

#include "analysis/causes/plausibility.h"
#include "analysis/statistics.h"

namespace yg::ledger {
namespace {

// The usual level of the GPUs that it reaches, as a multiple of the others'.
double multiple_of_others(const Scope& scope, const Finding& finding, std::string_view signal) {
  Values reached;
  Values others;
  for (const EntityRef gpu : scope.subgraph.of(EntityKind::kGpu))
    (reaches(scope, finding, gpu) ? reached : others).push_back(median(scope.read(gpu, signal)));
  return median(reached) / median(others);
}

}  // namespace

double standing_share_of(const Scope& scope, const Finding& finding) {
  const std::vector<Phase> phases = finding.phases();
  double share = kNoValue;
  if (std::ranges::count(phases, Phase::kData) > 0)
    share = 1 - multiple_of_others(scope, finding, "gpu_util");
  if (std::ranges::count(phases, Phase::kCompute) == 0) return share;
  // A collective that waits keeps some SMs busy, which offsets that steps are not all compute.
  double multiple = multiple_of_others(scope, finding, "sm_active");
  if (std::isnan(multiple)) multiple = multiple_of_others(scope, finding, "tensor_active");
  return std::fmax(share, 1 - 1 / multiple);
}

}  // namespace yg::ledger
