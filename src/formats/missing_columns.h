#pragma once

#include <string>

#include "formats/format.h"

namespace yg {

// "its table lacks the column 'bytes' to be read as flows". Empty unless the head has a table
// that one more column would make readable.
std::string describe_missing_column(const Head& head);

}  // namespace yg
