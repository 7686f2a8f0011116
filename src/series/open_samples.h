#pragma once

// The bytes of samples that are still coming in. They never reach a disk.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "series/varint.h"

namespace yg {

// Each sample is told by how it differs from the one before, which this holds.
struct OpenSample {
  static constexpr int kMostBytes = 2 * varint::kMostBytes;
  // Nine million years, which leaves room for the form beside a difference of differences.
  static constexpr int64_t kFarthestMillis = int64_t{1} << 58;

  int64_t millis = 0;
  int32_t gap = 0;
  double value = 0;

  // Becomes the next sample. Returns the new end.
  char* put(char* out, int64_t next_millis, double next) {
    const uint64_t head = varint::from_signed(next_millis - millis - gap) << kFormBits;
    if (next == value) {
      out = varint::put(out, head | kSame);
    } else if (is_whole(value, 1) && is_whole(next, 1)) {
      out = varint::put(out, head | kWholeRise);
      out = varint::put(out, varint::from_signed(static_cast<int64_t>(next - value)));
    } else if (is_whole(next, kThousand)) {
      out = varint::put(out, head | kThousandths);
      out = varint::put(out, varint::from_signed(whole_of(next, kThousand)));
    } else {
      out = varint::put(out, head | kRaw);
      std::memcpy(out, &next, sizeof next);
      out += sizeof next;
    }
    move_to(next_millis);
    value = next;
    return out;
  }

  void take(const char*& in) {
    const uint64_t head = take_number(in);
    // Most come on time.
    if (head >> kFormBits == 0) [[likely]] {
      millis += gap;
    } else {
      move_to(millis + gap + varint::to_signed(head >> kFormBits));
    }
    const uint64_t form = head % (1U << kFormBits);
    if (form == kWholeRise) {
      value += static_cast<double>(varint::to_signed(take_number(in)));
    } else if (form == kThousandths) {
      value = static_cast<double>(varint::to_signed(take_number(in))) / kThousand;
    } else if (form == kRaw) {
      std::memcpy(&value, in, sizeof value);
      in += sizeof value;
    }
  }

 private:
  enum Form : uint8_t { kSame, kWholeRise, kThousandths, kRaw };
  static constexpr int kFormBits = 2;
  static constexpr double kThousand = 1000;

  // These bytes are our own, so none is cut short.
  static uint64_t take_number(const char*& in) {
    uint64_t number = 0;
#pragma GCC unroll 10
    for (int shift = 0; shift < 7 * varint::kMostBytes; shift += 7) {
      const auto byte = static_cast<uint8_t>(*in++);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return number;
  }
  static int64_t whole_of(double number, double scale) {
    return static_cast<int64_t>(number * scale + std::copysign(0.5, number));
  }
  // Small enough that a difference of two is exact.
  static bool is_whole(double number, double scale) {
    return std::abs(number * scale) < 0x1p51 &&
           static_cast<double>(whole_of(number, scale)) / scale == number;
  }
  void move_to(int64_t next_millis) {
    const int64_t passed = next_millis - millis;
    gap = passed == static_cast<int32_t>(passed) ? static_cast<int32_t>(passed) : 0;
    millis = next_millis;
  }
};

}  // namespace yg
