#include "formats/text/local_dates.h"

#include <algorithm>
#include <utility>

#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg::text {
namespace {

struct LocalDate {
  // As if the day came first.
  CivilTime civil;
  bool dotted = false;
};

bool take_date_part(std::string_view& text, size_t fewest, size_t most, int& value) {
  const std::string_view digits = take_while(text, is_digit);
  if (digits.size() < fewest || digits.size() > most) return false;
  value = to_integer(digits).value_or(0);
  return true;
}

std::optional<LocalDate> split_local_date(std::string_view text) {
  LocalDate date;
  CivilTime& civil = date.civil;
  if (!take_date_part(text, 1, 2, civil.day) || text.find_first_of("/.-") != 0) return std::nullopt;
  const std::string_view mark = text.substr(0, 1);
  date.dotted = mark == ".";
  int second = 0;
  if (!take(text, mark) || !take_date_part(text, 1, 2, civil.month) || !take(text, mark) ||
      !take_date_part(text, 4, 4, civil.year) || !(take(text, " ") || take(text, "T")) ||
      !take_date_part(text, 1, 2, civil.hour) || !take(text, ":") ||
      !take_date_part(text, 2, 2, civil.minute) ||
      (take(text, ":") && !take_date_part(text, 2, 2, second))) {
    return std::nullopt;
  }
  civil.second = second;
  const std::string half = lower(trim(text));
  if (half.empty()) return date;
  if ((half != "am" && half != "pm") || civil.hour < 1 || civil.hour > 12) return std::nullopt;
  civil.hour = civil.hour % 12 + (half == "pm" ? 12 : 0);
  return date;
}

}  // namespace

std::optional<DateOrder> order_of_local_date(std::string_view text) {
  const auto date = split_local_date(text);
  if (!date) return std::nullopt;
  if (date->dotted || date->civil.day > 12) return DateOrder::kDayFirst;
  return date->civil.month > 12 ? DateOrder::kMonthFirst : DateOrder::kUnknown;
}

std::optional<Time> parse_local_date(std::string_view text, DateOrder order, const TimeZone& zone) {
  auto date = split_local_date(text);
  if (!date || (order == DateOrder::kUnknown && date->civil.day != date->civil.month))
    return std::nullopt;
  if (order == DateOrder::kMonthFirst) std::swap(date->civil.day, date->civil.month);
  return zone.to_time(date->civil);
}

}  // namespace yg::text
