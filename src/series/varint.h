#pragma once

// Whole numbers in seven bits a byte, for loops that cannot afford a call or an exception.

#include <bit>
#include <cstdint>
#include <cstring>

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

// The same where eight bytes can be read. It has no branch on the number's length, which in a noisy
// column cannot be predicted.
inline uint64_t take_with_room(const char*& in, const char* end) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  std::memcpy(&word, in, sizeof word);
  const uint64_t stops = ~word & 0x8080808080808080;
  if (stops == 0) return take(in, end);
  in += std::countr_zero(stops) / 8 + 1;
  word &= (stops ^ (stops - 1)) & 0x7f7f7f7f7f7f7f7f;
  word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
  word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
  return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
}

}  // namespace yg::varint
