#pragma once

#include <cstddef>
#include <span>

namespace yg {

// Starts to fetch the line of the cache that it lies in.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a function that only prefetches for one that does nothing, and drops its calls.
  asm volatile("");
}

template <typename Item>
void prefetch_all(std::span<const Item> items) {
  constexpr size_t kLine = 64;
  const auto bytes = std::as_bytes(items);
  for (size_t at = 0; at < bytes.size(); at += kLine) prefetch_line(&bytes[at]);
}

}  // namespace yg
