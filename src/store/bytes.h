#pragma once

// The parts of which the journal and the blocks are made.

#include <cstdint>
#include <string>
#include <string_view>

namespace yg {

void put_count(std::string& out, uint64_t count);
void put_signed(std::string& out, int64_t value);
void put_double(std::string& out, double value);
void put_text(std::string& out, std::string_view text);

// Throws StoreError where the bytes end early.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t count();
  int64_t signed_number();
  double real();
  std::string_view text() { return take(count()); }
  std::string_view take(uint64_t size);
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

// One Zstandard frame, with a checksum.
std::string compressed(std::string_view bytes, int level);
// Throws StoreError for a frame that is damaged.
std::string decompressed(std::string_view frame);

}  // namespace yg
