#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "agent/open_file.h"

namespace yg::agent {

// The agent's own folder: reports that wait for the server, in numbered files of whole lines, and
// its progress. Nothing is synced, since that would stall the jobs' own writes.
class Spool {
 public:
  // Makes and locks the folder. Throws InputError.
  Spool(const std::string& folder, uint64_t most_bytes);

  // Gives the number of reports lost: the oldest to make room, or this one to a full disk.
  uint64_t add(std::string_view line);
  [[nodiscard]] bool empty() const { return sizes_.empty(); }
  // The lines of the oldest file.
  [[nodiscard]] std::string oldest() const;
  void remove_oldest();

  [[nodiscard]] std::string load_progress() const;
  // Keeps the earlier text where this cannot be written.
  void save_progress(std::string text);

 private:
  OpenFile folder_;
  uint64_t most_bytes_;
  uint64_t bytes_ = 0;
  // By file number.
  std::map<uint64_t, uint64_t> sizes_;
  // The last file, unless an earlier run or a failed write may have left half a line in it.
  OpenFile newest_;
  std::string saved_progress_;
};

uint64_t count_lines(std::string_view text);

}  // namespace yg::agent
