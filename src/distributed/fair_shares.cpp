#include "distributed/fair_shares.h"

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

namespace yg {

void share_out_leases(std::span<Lease> leases, std::span<const int64_t> members) {
  if (members.empty()) return;
  std::map<int64_t, int64_t> loads;
  for (const int64_t member : members) loads[member] = 0;
  std::vector<Lease*> largest_first;
  for (Lease& lease : leases) {
    if (loads.contains(lease.holder)) loads[lease.holder] += lease.weight;
    largest_first.push_back(&lease);
  }
  std::ranges::stable_sort(largest_first, std::greater(), &Lease::weight);
  const auto lightest = [&] {
    return std::ranges::min_element(loads, {}, [](auto& load) { return load.second; });
  };

  for (Lease* const lease : largest_first) {
    if (loads.contains(lease->holder)) continue;
    lease->holder = lightest()->first;
    loads[lease->holder] += lease->weight;
  }
  // Each move narrows the gap between two members, so this ends.
  for (bool moved = true; moved;) {
    moved = false;
    for (Lease* const lease : largest_first) {
      auto& [taker, least] = *lightest();
      int64_t& load = loads[lease->holder];
      if (4 * load <= 5 * least || 2 * lease->weight > load - least) continue;
      load -= lease->weight;
      least += lease->weight;
      lease->holder = taker;
      moved = true;
    }
  }
}

}  // namespace yg
