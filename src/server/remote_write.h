#pragma once

// The bodies of Prometheus remote write.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "model/sink.h"

namespace yg {

enum class WriteVersion : uint8_t { k1, k2 };

struct WriteCounts {
  uint64_t samples = 0;
  uint64_t histograms = 0;
  uint64_t exemplars = 0;
  // Series with no name, or with labels that cannot be read. The rest is good.
  uint64_t invalid_series = 0;
};

// Unlike a string's, its room is not zeroed before it is filled.
struct WriteMessage {
  std::unique_ptr<char[]> bytes;
  size_t size = 0;

  [[nodiscard]] std::string_view text() const { return {bytes.get(), size}; }
};

// Snappy's block format. Throws InputError, or std::length_error beyond `most_bytes`.
WriteMessage decompress_write(std::string_view body, size_t most_bytes);

// Throws InputError for a message that is damaged, or is of the other version.
WriteCounts read_write_request(std::string_view message, WriteVersion version, Sink& sink);

}  // namespace yg
