#pragma once

// Tells a file's format from its start.

#include <cstddef>
#include <string>
#include <string_view>

#include "formats/format.h"

namespace yg {

inline constexpr size_t kLongestHead = size_t{8} << 20;

struct FormatMatch {
  const Format* format = nullptr;
  int score = score::kNo;
  // Why it fits none, where that can be told.
  std::string lack;
};

FormatMatch recognise(PeekStream& stream, std::string_view path);

// Whether it is what a command prints for people, which may share a file with more.
bool is_command_output(const Format& format);
// Whether it is also about the host that the command runs on, and need not name that host.
bool is_host_output(const Format& format);

}  // namespace yg
