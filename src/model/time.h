#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace yg {

// Unix seconds.
using Time = double;

inline constexpr Time kForever = std::numeric_limits<Time>::infinity();

// The half-open period [from, to). The default is all of time.
struct Interval {
  Time from = -kForever;
  Time to = kForever;

  [[nodiscard]] bool contains(Time time) const { return time >= from && time < to; }
  [[nodiscard]] bool overlaps(const Interval& other) const {
    return from < other.to && other.from < to;
  }
  [[nodiscard]] bool empty() const { return to <= from; }
  [[nodiscard]] double length() const { return empty() ? 0 : to - from; }
  [[nodiscard]] Interval clipped_to(const Interval& other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  void widen_to(const Interval& other) {
    *this = {std::min(from, other.from), std::max(to, other.to)};
  }
  void widen_to(Time time) { widen_to({time, time}); }
  friend bool operator==(const Interval&, const Interval&) = default;
};

// Widened to a period, it becomes that period.
inline constexpr Interval kNever{kForever, -kForever};

struct CivilTime {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  double second = 0;
};

// The rules by which a time written with no zone is read. Cheap to copy.
class TimeZone {
 public:
  // UTC.
  TimeZone();
  static TimeZone local();
  // An IANA name, "UTC", or an offset such as "+05:30". Throws InputError for anything else.
  static TimeZone named(std::string_view name);

  // Nothing for a date that does not exist, such as 31 February.
  [[nodiscard]] std::optional<Time> to_time(const CivilTime& civil) const;
  // `pattern` is strftime's.
  [[nodiscard]] std::string format(Time time, const std::string& pattern) const;
  [[nodiscard]] std::string name() const;

 private:
  struct Rules;
  explicit TimeZone(std::shared_ptr<const Rules> rules);
  std::shared_ptr<const Rules> rules_;
};

// RFC 3339, and its usual loose forms: a space for the T, a comma before the fraction, no seconds,
// an offset with no colon, or no offset at all, in which case `zone` applies.
std::optional<Time> parse_timestamp(std::string_view text, const TimeZone& zone);

// "90", "90s", "1h30m", "2d", "1w", in seconds.
std::optional<double> parse_duration(std::string_view text);

// "45 s", "12 min", "3 h 20 min".
std::string describe_duration(double seconds);

}  // namespace yg
