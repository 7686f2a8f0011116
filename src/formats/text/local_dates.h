#pragma once

// Dates with the year last, as a spreadsheet saves them: "30/07/2026 23:24", "7/30/2026 11:24:42
// PM".

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/time.h"

namespace yg::text {

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

// The order that this date proves, which is kUnknown for 05/07/2026. Nothing for any other text.
std::optional<DateOrder> order_of_local_date(std::string_view text);

// Nothing where the order is unknown and matters.
std::optional<Time> parse_local_date(std::string_view text, DateOrder order, const TimeZone& zone);

}  // namespace yg::text
