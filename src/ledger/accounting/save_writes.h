#pragma once

#include <optional>

#include "analysis/timeline/pace.h"

namespace yg::ledger {

// The job's saves as its storage shows them: bursts of writes that go with dips in its activity.
struct WrittenSaves {
  // The bins whose dip is a save's.
  Mask bins;
  // The middle of the last that was written in full. Nothing where no device shows any.
  std::optional<Time> last;
  // Some device shows more than one.
  bool repeated = false;
};

WrittenSaves find_written_saves(const Scope& scope, const Activity& activity);

}  // namespace yg::ledger
