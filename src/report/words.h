#pragma once

// How values are spelt in reports.

#include <string_view>

#include "model/diagnosis.h"
#include "model/quantity.h"

namespace yg {

std::string_view name_of(Verdict verdict);
std::string_view name_of(JobState state);

// Empty for Basis::kNone.
std::string_view name_of(Basis basis);

}  // namespace yg
