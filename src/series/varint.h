#pragma once

// Whole numbers in seven bits a byte, for loops that cannot afford a call or an exception.

#include <cstdint>

namespace yg::varint {

inline constexpr int kMostBytes = 10;

inline uint64_t from_signed(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}

inline int64_t to_signed(uint64_t value) {
  return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
}

// There must be room for kMostBytes. Returns the new end.
inline char* put(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

// Reads nothing from `end` on. A number that is cut short leaves `in` there.
inline uint64_t take(const char*& in, const char* end) {
  const auto byte_at = [&](int place) -> uint64_t { return static_cast<uint8_t>(in[place]); };
  if (end - in >= 2) {
    const uint64_t first = byte_at(0);
    const uint64_t second = byte_at(1);
    if (first < 0x80) {
      in += 1;
      return first;
    }
    if (second < 0x80) {
      in += 2;
      return first - 0x80 + (second << 7);
    }
  }
  uint64_t value = 0;
  for (int shift = 0; in != end; shift = (shift + 7) & 63) {
    const auto byte = static_cast<uint8_t>(*in++);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

}  // namespace yg::varint
