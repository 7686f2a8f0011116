#pragma once

#include <optional>

#include "analysis/timeline/pace.h"

namespace yg::ledger {

// The bins that show no work, or clearly less than those around them.
Mask dipped_bins(const Activity& activity);

// Saves, as far as GPUs show them: the dips in activity that recur after equal amounts of work.
struct SaveRhythm {
  Time last = 0;
  int saves = 0;
};

// Nothing where there is no dip.
std::optional<SaveRhythm> find_save_rhythm(const Activity& activity, const Grid& grid);

}  // namespace yg::ledger
