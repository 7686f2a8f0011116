#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace yg {

// Without loss. Exporters print short decimals, so a column is kept as differences of whole
// numbers wherever that gives back the very same values. The bytes are stored, and so stay.
void put_column(std::string& out, std::span<const double> values);

// Fills `values`, which has the size that was put, from the front of `in`. False for bytes that are
// no such column.
[[nodiscard]] bool take_column(std::string_view& in, std::span<double> values);
// Its one value, for a column that was put as a constant decimal.
std::optional<double> constant_of_column(std::string_view column);

}  // namespace yg
