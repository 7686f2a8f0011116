#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ledger/accounting/beats.h"

namespace yg::ledger {

// The best of fewer beats is not remembered as a pace that the job can hold.
inline constexpr size_t kFewestSustained = 10;

// The shares of a beat's running time by which it exceeds the target. Noise is no excess.
struct Excess {
  // That of the lasting level that it belongs to.
  StepParts level{};
  // What it took beyond that level.
  StepParts spike{};
  // Beats of one level have the same number.
  size_t segment = 0;
};

struct PaceAgainstTarget {
  // One for each beat.
  std::vector<Excess> excess;
  // The best that was sustained, here or before.
  StepParts best{};
  double target_cost = 0;
  // The target is a better pace that the job held before these beats.
  bool aims_at_earlier = false;
};

// `standing` has the shares that even the best steps are known to lose, as to a rank that was
// always late. `beats` must not be empty.
PaceAgainstTarget measure_excess(std::span<const Beat> beats, Basis basis,
                                 const std::optional<StepParts>& earlier_best,
                                 const StepParts& standing);

}  // namespace yg::ledger
