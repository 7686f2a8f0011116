#pragma once

#include <string_view>

namespace yg {

// A timer that was never started gives the time since 1970.
inline constexpr double kLongestStepSeconds = 365 * 86400;
inline constexpr std::string_view kStepSecondsWanted = "a number from 0 to a year's seconds";

}  // namespace yg
