#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/time.h"

namespace yg {

// The times of some samples, rising. The series of one scrape all have the same.
struct Timeline {
  std::vector<Time> times;
  // The chunks that have it.
  size_t users = 0;
};

// Keeps each timeline once. For one thread at a time.
class Timelines {
 public:
  // It lasts until a sweep finds that it has no users.
  Timeline& intern(std::span<const Time> times);
  void sweep();

 private:
  // By the bytes of the times.
  std::unordered_map<std::string_view, std::unique_ptr<Timeline>> all_;
  Timeline* last_ = nullptr;
};

}  // namespace yg
