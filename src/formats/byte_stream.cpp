#include "formats/byte_stream.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/error.h"

namespace yg {
namespace {

// Appends at most `most` bytes. False at the end of the stream.
bool append_from(ByteStream& stream, std::string& bytes, size_t most) {
  constexpr size_t kSmallestChunk = size_t{4} << 10;
  constexpr size_t kLargestChunk = size_t{64} << 10;
  const size_t before = bytes.size();
  bytes.resize(before + std::min(most, std::clamp(before, kSmallestChunk, kLargestChunk)));
  bytes.resize(before + stream.read(std::span(bytes).subspan(before)));
  return bytes.size() > before;
}

}  // namespace

size_t MemoryStream::read(std::span<char> buffer) {
  const size_t size = rest_.copy(buffer.data(), buffer.size());
  rest_.remove_prefix(size);
  return size;
}

std::string_view PeekStream::peek(size_t size) {
  held_.erase(0, position_);
  position_ = 0;
  while (held_.size() < size && append_from(source_, held_, size - held_.size())) {
  }
  return std::string_view(held_).substr(0, size);
}

size_t PeekStream::read(std::span<char> buffer) {
  if (position_ == held_.size()) return source_.read(buffer);
  const size_t size = held_.copy(buffer.data(), buffer.size(), position_);
  position_ += size;
  return size;
}

std::string read_all(ByteStream& stream, size_t limit) {
  std::string bytes;
  while (append_from(stream, bytes, std::string::npos)) {
    if (bytes.size() > limit) {
      throw InputError(
          fmt::format("the file is larger than {} MiB, the limit for its format", limit >> 20));
    }
  }
  return bytes;
}

}  // namespace yg
