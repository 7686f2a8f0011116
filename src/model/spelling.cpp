#include "model/spelling.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <optional>
#include <random>
#include <utility>

namespace yg {

Spelling spelling_of(std::string_view bytes, uint64_t context) {
  // Unknown outside the process, so that nobody can choose labels that collide.
  static const auto kSecret = [] {
    std::array<uint32_t, XXH3_SECRET_DEFAULT_SIZE / sizeof(uint32_t)> words{};
    std::random_device random;
    for (uint32_t& word : words) word = random();
    return words;
  }();
  const XXH128_hash_t hash =
      XXH3_128bits_withSecret(bytes.data(), bytes.size(), kSecret.data(), sizeof kSecret);
  // A context serves for many spellings in a row.
  thread_local std::optional<uint64_t> last_context;
  thread_local XXH128_hash_t around;
  if (std::exchange(last_context, context) != context)
    around = XXH3_128bits_withSecret(&context, sizeof context, kSecret.data(), sizeof kSecret);
  // Not by XOR, which would give 0 for bytes that spell their own context.
  return {hash.low64 + 3 * around.low64, hash.high64 + 3 * around.high64};
}

}  // namespace yg
