#pragma once

#include <cstdint>
#include <string_view>

namespace yg {

// FNV-1a, for what is stored: std::hash may change from one build to the next.
constexpr uint64_t fingerprint_of(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

}  // namespace yg
