#pragma once

// The commands that failed in `yieldgraph capture`, one on each line under a heading.

#include "formats/format.h"

namespace yg {

inline constexpr std::string_view kCaptureFailuresHeading = "# What failed in yieldgraph capture";

int sniff_capture_failures(const Head& head);
void read_capture_failures(ByteStream& stream, ReadContext& context);

}  // namespace yg
