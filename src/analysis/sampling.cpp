#include "analysis/sampling.h"

#include <algorithm>

namespace yg {

std::vector<size_t> sample_of(size_t count, size_t size) {
  std::vector<size_t> places;
  const auto take = [&](size_t place) {
    places.push_back(place);
    return true;
  };
  take_sample(count, take, size);
  std::ranges::sort(places);
  return places;
}

}  // namespace yg
