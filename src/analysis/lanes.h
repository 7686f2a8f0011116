#pragma once

// Four rows of numbers side by side, which the processor works on at once. NaN marks a gap.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace yg {

inline constexpr size_t kLanes = 4;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

// The medians of the same places in many rows. A sorting network has no branches, so it is several
// times quicker than taking them one by one.
class LaneMedians {
 public:
  explicit LaneMedians(std::vector<size_t> places);

  // As `median` gives them.
  [[nodiscard]] std::array<double, kLanes> of(std::span<const Lanes> rows) const;

 private:
  static constexpr size_t kLongestNetwork = 128;

  std::vector<size_t> places_;
  std::vector<std::pair<uint8_t, uint8_t>> exchanges_;
};

}  // namespace yg
