#pragma once

#include <cstdint>
#include <string_view>

#include "model/sink.h"

namespace yg {

// `context` stands for all else that decides which series the bytes name, such as their format and
// the labels that a target adds. Another spelling's `high` serves for it.
Spelling spelling_of(std::string_view bytes, uint64_t context);

}  // namespace yg
