#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace yg {

// Guards against decompression bombs. One budget serves a stored file and all that is nested in
// it, so that layers of compression do not multiply the allowance.
class ExpansionBudget {
 public:
  // Real metrics expand 20 to 100 times. One line, repeated, expands 200 to 1,030 times.
  static constexpr uint64_t kMaxRatio = 180;
  static constexpr uint64_t kFreeBytes = uint64_t{64} << 20;
  // A short line can be a record that takes twenty times its size in memory.
  static constexpr uint64_t kFreeLines = 500'000;

  void add_stored(uint64_t bytes) { stored_ += bytes; }
  void add_expanded(std::span<const char> bytes) {
    expanded_ += bytes.size();
    if (expanded_ <= stored_ * kMaxRatio) return;
    surplus_lines_ += std::max(std::ranges::count(bytes, '\n'), std::ranges::count(bytes, '\r'));
  }
  [[nodiscard]] bool exceeded() const {
    return expanded_ > kFreeBytes + stored_ * kMaxRatio || surplus_lines_ > kFreeLines;
  }

 private:
  uint64_t stored_ = 0;
  uint64_t expanded_ = 0;
  uint64_t surplus_lines_ = 0;
};

}  // namespace yg
