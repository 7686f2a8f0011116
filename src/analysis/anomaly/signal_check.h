#pragma once

#include <span>
#include <vector>

#include "analysis/anomaly/anomaly.h"
#include "analysis/anomaly/norms.h"
#include "analysis/anomaly/screen.h"

namespace yg {

// One check on the scope's entities of one kind. It keeps what does not depend on the calm bins.
class SignalCheck {
 public:
  SignalCheck(const Scope& scope, const Check& check, EntityKind kind, Pruning pruning)
      : norms_(scope, check, kind), screen_(norms_, kind, pruning) {}

  // As that of `Screen`.
  void learn(size_t place, std::span<const double> values) { screen_.learn(place, values); }
  // In order of entity.
  std::vector<Anomaly> run(const Mask& calm, const Screen::ChangeCounts& change_counts);

 private:
  Norms norms_;
  Screen screen_;
};

}  // namespace yg
