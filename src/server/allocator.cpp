#include "server/allocator.h"

#include <malloc.h>

#include <cstddef>

#include "model/clock.h"

// Of jemalloc, where the program is linked with it.
extern "C" {
[[gnu::weak]] int mallctl(const char* name, void* old_value, size_t* old_size, void* value,
                          size_t size);
// Series grow on whichever thread commits, so each further arena and cache is mostly holes.
const char* malloc_conf = "narenas:2,tcache_max:2048,dirty_decay_ms:2000";
}

namespace yg {

void give_back_idle_memory() {
  if (mallctl != nullptr) {
    // That number stands for all arenas.
    mallctl("arena.4096.decay", nullptr, nullptr, nullptr, 0);
    return;
  }
  constexpr double kSecondsBetweenTrims = 10;
  static double trimmed = 0;
  if (steady_seconds() - trimmed < kSecondsBetweenTrims) return;
  malloc_trim(0);
  trimmed = steady_seconds();
}

}  // namespace yg
