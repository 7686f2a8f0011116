#pragma once

// A fault that slows a stretch by an amount that nothing tells is kept as a charge of no share.

#include <optional>

#include "ledger/book.h"

namespace yg::ledger {

inline void mark_unpriced(Stretch& stretch, const Charge& fault) {
  if (stretch.useful() == 0) return;
  stretch.estimated = true;
  stretch.charges.push_back({fault.loss, 0, fault.blame});
}

inline std::optional<Charge> unpriced_fault_of(const Stretch& stretch) {
  for (const Charge& charge : stretch.charges) {
    if (charge.share == 0 && !charge.blame.entity.empty()) return charge;
  }
  return std::nullopt;
}

}  // namespace yg::ledger
