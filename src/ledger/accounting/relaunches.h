#pragma once

#include <span>

#include "ledger/accounting/beats.h"

namespace yg::ledger {

// With no scheduler, only the step records tell attempts apart. This ends the page's last tenure
// at each beat that names a new one, and opens another.
void split_at_relaunches(std::span<const Beat> beats, JobMemory& memory, LedgerPage& page);

}  // namespace yg::ledger
