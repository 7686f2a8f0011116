#pragma once

// What is usual among many peers shows as well in a few hundred of them. The choice depends only on
// their number and order, so the same data gives the same answer.

#include <cstddef>
#include <numeric>
#include <vector>

namespace yg {

inline constexpr size_t kSampleSize = 256;

// Offers places below `count` to `take`, until it has said true `size` times. They come in order
// where all may be taken. Otherwise they come from 0 in strides of the golden ratio, which spread
// evenly however many are refused, and fall in step with no pattern such as eight GPUs to a host.
template <typename Take>
void take_sample(size_t count, const Take& take, size_t size = kSampleSize) {
  constexpr double kGoldenShare = 0.6180339887498949;
  size_t stride =
      count <= size ? 1 : static_cast<size_t>(kGoldenShare * static_cast<double>(count));
  while (std::gcd(stride, count) != 1) ++stride;
  for (size_t offered = 0, taken = 0; offered < count && taken < size; ++offered)
    taken += take(offered * stride % count) ? 1 : 0;
}

// In rising order.
std::vector<size_t> sample_of(size_t count, size_t size = kSampleSize);

}  // namespace yg
