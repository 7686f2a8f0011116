#pragma once

#include <chrono>

#include "model/time.h"

namespace yg {

inline Time wall_clock() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// For lengths of time, which setting the clock must not change.
inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace yg
