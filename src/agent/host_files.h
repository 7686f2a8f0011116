#pragma once

#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/open_file.h"

namespace yg::agent {

// A host's sys, proc and dev below one folder. Paths are relative to it. Devices and processes
// vanish at any moment, so whatever cannot be read is empty.
class HostFiles {
 public:
  static constexpr size_t kLargestFile = size_t{4} << 20;

  // Throws InputError where there is no such folder.
  explicit HostFiles(std::string root);

  [[nodiscard]] OpenFile open(const std::string& path, int flags) const {
    return folder_.open_inside(path, flags);
  }
  [[nodiscard]] std::string read(const std::string& path) const;
  // Without the white space around it.
  [[nodiscard]] std::string value(const std::string& path) const;
  // Sorted.
  [[nodiscard]] std::vector<std::string> list(const std::string& path) const;
  [[nodiscard]] std::string link(const std::string& path) const { return folder_.link(path); }
  [[nodiscard]] bool has(const std::string& path) const;
  // Differs once the file has been made anew.
  [[nodiscard]] std::string version(const std::string& path) const;

  // For a file whose reading waits on a lock that a wedged driver or process may never release.
  // Gives up after two seconds, and leaves that file alone until the read has returned.
  std::optional<std::string> read_or_give_up(const std::string& path);

 private:
  std::string root_;
  OpenFile folder_;
  std::map<std::string, std::future<std::string>> stuck_;
};

}  // namespace yg::agent
