#include "analysis/lanes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "analysis/statistics.h"
#include "model/observations.h"

namespace yg {

// Batcher's odd-even merge sort.
LaneMedians::LaneMedians(std::vector<size_t> places) : places_(std::move(places)) {
  const size_t size = places_.size();
  if (size > kLongestNetwork) return;
  for (size_t sorted = 1; sorted < size; sorted *= 2) {
    for (size_t apart = sorted; apart > 0; apart /= 2) {
      for (size_t first = apart % sorted; first + apart < size; first += 2 * apart) {
        for (size_t low = first; low < first + apart && low + apart < size; ++low) {
          if (low / (2 * sorted) == (low + apart) / (2 * sorted))
            exchanges_.emplace_back(low, low + apart);
        }
      }
    }
  }
  // Only the exchanges that lead to the middle two are kept.
  std::vector<bool> needed(size + 1, false);
  needed[size / 2] = needed[size / 2 - std::min<size_t>(size / 2, 1)] = true;
  for (auto& [low, high] : std::views::reverse(exchanges_)) {
    if (needed[low] || needed[high]) {
      needed[low] = needed[high] = true;
    } else {
      high = low;
    }
  }
  std::erase_if(exchanges_, [](auto exchange) { return exchange.first == exchange.second; });
}

std::array<double, kLanes> LaneMedians::of(std::span<const Lanes> rows) const {
  std::array<double, kLanes> medians{};
  if (places_.size() > kLongestNetwork) {
    std::vector<double> row(places_.size());
    for (size_t lane = 0; lane < kLanes; ++lane) {
      for (size_t i = 0; i < row.size(); ++i) row[i] = rows[places_[i]][lane];
      medians[lane] = median(row);
    }
    return medians;
  }
  // Gaps go to the two ends in turn, which leaves the median in the middle.
  const Lanes endless = Lanes{} + INFINITY;
  Lanes filler = endless;
  Lanes counts{};
  std::array<Lanes, kLongestNetwork> sorted;
  for (size_t i = 0; i < places_.size(); ++i) {
    const Lanes values = rows[places_[i]];
    const auto seen = values <= endless;
    sorted[i] = seen ? values : filler;
    filler = seen ? filler : -filler;
    counts += seen ? Lanes{} + 1 : Lanes{};
  }
  for (const auto& [low, high] : exchanges_) {
    Lanes& first = sorted[low];
    Lanes& second = sorted[high];
    const Lanes a = first;
    const Lanes b = second;
    // In this form each is one instruction.
    first = a < b ? a : b;
    second = a > b ? a : b;
  }
  for (size_t lane = 0; lane < kLanes; ++lane) {
    const auto count = static_cast<size_t>(counts[lane]);
    const size_t first = (places_.size() - count) / 2;
    medians[lane] = count == 0 ? kNoValue
                               : std::midpoint<double>(sorted[first + (count - 1) / 2][lane],
                                                       sorted[first + count / 2][lane]);
  }
  return medians;
}

}  // namespace yg
