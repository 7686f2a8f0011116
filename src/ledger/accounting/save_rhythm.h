#pragma once

#include <optional>

#include "analysis/timeline/pace.h"

namespace yg::ledger {

// The bins that show no work, or clearly less than those around them.
Mask dipped_bins(const Activity& activity);

// When the job last saved, as far as exporters show it: saves are the dips in its activity that
// recur after equal amounts of work. Nothing where there is no dip.
std::optional<Time> last_save_in(const Activity& activity, const Grid& grid);

}  // namespace yg::ledger
