#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace yg {

struct Lease {
  std::string job;
  // About its number of GPUs.
  int64_t weight = 1;
  // A member's id, or 0 for none.
  int64_t holder = 0;
};

// Gives each job that none of `members` holds to the one with the least work. A move costs a
// server the reading of a job's past, so others move only where loads differ by over a quarter.
void share_out_leases(std::span<Lease> leases, std::span<const int64_t> members);

}  // namespace yg
