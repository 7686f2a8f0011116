#include "model/spelling.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

namespace yg {

Spelling spelling_of(std::string_view bytes, uint64_t context) {
  // Unknown outside the process, so that nobody can choose labels that collide.
  static const uint64_t kSecret = uint64_t{std::random_device()()} << 32 | std::random_device()();
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), context ^ kSecret);
  return {hash.low64, hash.high64};
}

}  // namespace yg
