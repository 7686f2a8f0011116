#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/open_file.h"
#include "model/time.h"

namespace yg::agent {

struct JobFile {
  // Below the folder.
  std::string path;
  // Stays through a rename, and differs for a new file that gets the same inode.
  std::string identity;
  uint64_t size = 0;
  uint64_t bytes_on_disk = 0;
  Time modified = 0;
};

// The folder to which jobs write. Any user can change it at any moment and the agent can read all,
// so every step of a path is opened from the one before. No link is followed, no mount is entered,
// and a file counts only if it is plain and has no second name.
class JobFolder {
 public:
  static constexpr size_t kMostEntries = 10'000;
  static constexpr int kDeepest = 8;

  // Makes it, for all to write to, if it is missing. Throws InputError.
  explicit JobFolder(std::string path);

  struct Listing {
    // In order of path.
    std::vector<JobFile> files;
    bool is_whole = true;
  };
  // Removes empty folders that last changed before `stale`.
  Listing list(Time stale);
  // False where it is no longer the file that was listed.
  [[nodiscard]] OpenFile open(const JobFile& file, int flags) const;
  void remove(const JobFile& file) const;

 private:
  struct Walk;
  [[nodiscard]] OpenFile enter(const OpenFile& parent, const std::string& name) const;
  [[nodiscard]] OpenFile parent_of(const JobFile& file) const;
  bool visit(const OpenFile& folder, const std::string& prefix, int depth, Walk& walk) const;
  bool open_root();

  std::string path_;
  OpenFile root_;
  uint64_t mount_ = 0;
};

}  // namespace yg::agent
