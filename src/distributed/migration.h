#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "distributed/shared_store.h"

namespace yg {

struct Migrated {
  uint64_t samples = 0;
  // Steps, heartbeats and collective calls.
  uint64_t rows = 0;
  uint64_t facts = 0;
  uint64_t incidents = 0;
  uint64_t ledger_hours = 0;
  // What could not be read from the source.
  std::vector<std::string> damage;
};

// Copies a store that nobody writes to into a shared one that has not been used. The tables come
// last and all at once, so a copy that was cut short can be made again. Throws InputError for a
// target that is in use or an engine that refuses samples, and StoreError.
Migrated copy_store(const Store& source, SharedStore& target, bool with_samples);

}  // namespace yg
