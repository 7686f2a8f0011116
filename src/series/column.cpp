#include "series/column.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "series/varint.h"

namespace yg {
namespace {

// The number of decimal places is in the bits above.
enum ColumnForm : uint8_t {
  kRawColumn = 0,
  kRawConstant = 1,
  kDecimalConstant = 2,
  kDifferences = 3,
  kSecondDifferences = 4
};
constexpr int kFormBits = 3;
constexpr std::array kPowersOfTen = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};

bool to_whole(double value, double scale, int64_t& whole) {
  constexpr double kLargest = 1e18;
  const double scaled = value * scale;
  if (!(std::abs(scaled) < kLargest)) return false;
  whole = static_cast<int64_t>(scaled + std::copysign(0.5, scaled));
  return static_cast<double>(whole) / scale == value;
}

// The fewest decimal places at which every value is whole.
std::optional<size_t> make_whole(std::span<const double> values, std::vector<int64_t>& wholes) {
  wholes.resize(values.size());
  for (size_t places = 0; places < kPowersOfTen.size(); ++places) {
    size_t done = 0;
    while (done < values.size() && to_whole(values[done], kPowersOfTen[places], wholes[done]))
      ++done;
    if (done == values.size()) return places;
  }
  return std::nullopt;
}

char* put_differences(char* out, std::span<int64_t> wholes, size_t places) {
  const int64_t first = wholes.front();
  std::adjacent_difference(wholes.begin(), wholes.end(), wholes.begin());
  const std::span<int64_t> rises = wholes.subspan(1);
  int64_t unit = 0;
  for (size_t i = 0; i < rises.size() && unit != 1; ++i) unit = std::gcd(unit, rises[i]);
  if (unit > 1) {
    for (int64_t& rise : rises) rise /= unit;
  }
  const auto bits = [](int64_t value) {
    return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(std::abs(value))));
  };
  int64_t saved_by_second = 0;
  int64_t before = 0;
  for (const int64_t rise : rises)
    saved_by_second += bits(rise) - bits(rise - std::exchange(before, rise));
  const bool second = saved_by_second > 0;
  out = varint::put(out, (places << kFormBits) | (second ? kSecondDifferences : kDifferences));
  out = varint::put(out, varint::from_signed(first));
  out = varint::put(out, varint::from_signed(unit));
  before = 0;
  for (const int64_t rise : rises) {
    out = varint::put(out, varint::from_signed(rise - before));
    if (second) before = rise;
  }
  return out;
}

bool take_raw(std::string_view& in, std::span<double> values) {
  if (in.size() < values.size_bytes()) return false;
  std::memcpy(values.data(), in.data(), values.size_bytes());
  in.remove_prefix(values.size_bytes());
  return true;
}

}  // namespace

void put_column(std::string& out, std::span<const double> values) {
  const bool constant = std::ranges::all_of(values, [&](double value) {
    return std::bit_cast<uint64_t>(value) == std::bit_cast<uint64_t>(values.front());
  });
  if (constant) values = values.first(1);
  thread_local std::vector<int64_t> wholes;
  const auto places = make_whole(values, wholes);
  const size_t start = out.size();
  out.resize(start + (values.size() + 2) * varint::kMostBytes);
  char* end = out.data() + start;
  if (!places) {
    end = varint::put(end, constant ? kRawConstant : kRawColumn);
    std::memcpy(end, values.data(), values.size_bytes());
    end += values.size_bytes();
  } else if (std::ranges::adjacent_find(wholes, std::not_equal_to()) == wholes.end()) {
    end = varint::put(end, (*places << kFormBits) | kDecimalConstant);
    end = varint::put(end, varint::from_signed(wholes.front()));
  } else {
    end = put_differences(end, wholes, *places);
  }
  out.resize(static_cast<size_t>(end - out.data()));
}

bool take_column(std::string_view& in, std::span<double> values) {
  if (in.size() < 2 || values.empty()) return false;
  const auto tag = static_cast<uint8_t>(in.front());
  in.remove_prefix(1);
  const unsigned form = tag % (1U << kFormBits);
  const unsigned places = tag >> kFormBits;
  if (form > kSecondDifferences || places >= kPowersOfTen.size()) return false;
  if (form == kRawColumn) return take_raw(in, values);
  if (form == kRawConstant) {
    if (!take_raw(in, values.first(1))) return false;
    std::ranges::fill(values, values.front());
    return true;
  }
  const double scale = kPowersOfTen[places];
  const char* next = in.data();
  const char* const end = next + in.size();
  // Unsigned, so that damaged numbers wrap.
  const auto take = [&] {
    return static_cast<uint64_t>(varint::to_signed(varint::take(next, end)));
  };
  uint64_t whole = take();
  values.front() = static_cast<double>(static_cast<int64_t>(whole)) / scale;
  if (form == kDecimalConstant) {
    std::ranges::fill(values, values.front());
  } else {
    const uint64_t unit = take();
    const uint64_t carried = form == kSecondDifferences ? ~uint64_t{0} : 0;
    uint64_t rise = 0;
    for (double& value : values.subspan(1)) {
      if (next == end) return false;
      constexpr std::ptrdiff_t kWord = 8;
      const uint64_t number =
          end - next >= kWord ? varint::take_with_room(next, end) : varint::take(next, end);
      rise = (rise & carried) + static_cast<uint64_t>(varint::to_signed(number));
      whole += rise * unit;
      value = static_cast<double>(static_cast<int64_t>(whole));
      if (places > 0) value /= scale;
    }
  }
  in.remove_prefix(static_cast<size_t>(next - in.data()));
  return true;
}

std::optional<double> constant_of_column(std::string_view column) {
  if (column.empty()) return std::nullopt;
  const unsigned form = static_cast<uint8_t>(column.front()) % (1U << kFormBits);
  double value = 0;
  if (form != kDecimalConstant || !take_column(column, {&value, 1})) return std::nullopt;
  return value;
}

}  // namespace yg
