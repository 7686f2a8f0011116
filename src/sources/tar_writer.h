#pragma once

#include <string>
#include <string_view>

struct archive;

namespace yg {

// Writes a new .tar.gz that only its owner can read. Throws InputError where it cannot. The file
// gets its name only when it is finished.
class TarWriter {
 public:
  explicit TarWriter(std::string path);
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;
  ~TarWriter();

  void add(const std::string& name, std::string_view content);
  void finish();

 private:
  void check(bool succeeded) const;

  std::string path_;
  std::string partial_path_;
  int descriptor_ = -1;
  archive* archive_ = nullptr;
  bool opened_ = false;
};

}  // namespace yg
