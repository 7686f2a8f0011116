#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "agent/open_file.h"

namespace yg::agent {

struct NamedBytes {
  std::string name;
  std::string bytes;
};

std::string tar_of(std::span<const NamedBytes> members);

// The next `size` bytes of a file, gzipped. Nothing where that comes to more than `limit`.
std::optional<std::string> gzip_of(const OpenFile& file, uint64_t size, size_t limit);

}  // namespace yg::agent
