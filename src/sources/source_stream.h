#pragma once

#include <string>
#include <utility>

#include "formats/byte_stream.h"

namespace yg {

// A stream that can end early, and then says why.
class SourceStream : public ByteStream {
 public:
  // Empty while all is well.
  [[nodiscard]] const std::string& damage() const { return damage_; }

 protected:
  [[nodiscard]] bool damaged() const { return !damage_.empty(); }
  void set_damage(std::string message) { damage_ = std::move(message); }

 private:
  std::string damage_;
};

// Bytes that the caller keeps alive, which never end early.
class StoredBytes final : public SourceStream {
 public:
  explicit StoredBytes(std::string_view bytes) : bytes_(bytes) {}
  size_t read(std::span<char> buffer) override { return bytes_.read(buffer); }

 private:
  MemoryStream bytes_;
};

}  // namespace yg
