#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "net/connection.h"

namespace yg::agent {

// An open file or folder. Where the open failed it is false, and reads give nothing.
class OpenFile {
 public:
  explicit OpenFile(int number = -1) : descriptor_(number) {}

  // `flags` are open(2)'s. A file that they create is for its owner alone.
  static OpenFile open(const std::string& path, int flags);
  [[nodiscard]] OpenFile open_inside(const std::string& name, int flags) const;

  explicit operator bool() const { return get() >= 0; }
  [[nodiscard]] int get() const { return descriptor_.number(); }

  // From the current position to the end, or to `limit` bytes.
  [[nodiscard]] std::string read(size_t limit) const;
  [[nodiscard]] std::string read_at(uint64_t offset, size_t limit) const;
  // False, with errno set, unless all was written.
  [[nodiscard]] bool write(std::string_view bytes) const;
  // The first `limit` entries of a folder, in its own order.
  [[nodiscard]] std::vector<std::string> names(size_t limit) const;
  // Where a link in this folder points. The target is not touched.
  [[nodiscard]] std::string link(const std::string& name) const;

 private:
  Descriptor descriptor_;
};

// Makes what is missing of a path. A new last folder gets exactly `mode`.
void make_folders(const std::string& path, mode_t mode);

std::string describe_errno();

}  // namespace yg::agent
