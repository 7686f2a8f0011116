#include "agent/spool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "formats/text/numbers.h"
#include "model/error.h"

namespace yg::agent {
namespace {

constexpr uint64_t kFullSpoolFile = uint64_t{256} << 10;
constexpr size_t kLargestSpoolFile = size_t{16} << 20;
constexpr const char* kProgressFile = ".progress";

std::string spool_file(uint64_t number) { return fmt::format("{:012}.jsonl", number); }

}  // namespace

uint64_t count_lines(std::string_view text) { return std::ranges::count(text, '\n'); }

Spool::Spool(const std::string& folder, uint64_t most_bytes) : most_bytes_(most_bytes) {
  make_folders(folder, 0700);
  folder_ = OpenFile::open(folder, O_RDONLY | O_DIRECTORY);
  if (!folder_ || faccessat(folder_.get(), ".", W_OK, AT_EACCESS) != 0) {
    throw InputError(fmt::format("cannot use {} as the spool: {}. Name another with --spool.",
                                 folder, describe_errno()));
  }
  if (flock(folder_.get(), LOCK_EX | LOCK_NB) != 0)
    throw InputError(fmt::format("another agent is using {}", folder));
  for (const std::string& name : folder_.names(SIZE_MAX)) {
    std::string_view rest = name;
    const auto number = text::take_integer<uint64_t>(rest);
    struct stat facts{};
    if (!number || name != spool_file(*number) ||
        fstatat(folder_.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    bytes_ += sizes_[*number] = facts.st_size;
  }
}

uint64_t Spool::add(std::string_view line) {
  if (line.size() > most_bytes_) return 1;
  uint64_t lost = 0;
  while (bytes_ + line.size() > most_bytes_) {
    lost += count_lines(oldest());
    remove_oldest();
  }
  if (!newest_ || sizes_.rbegin()->second >= std::min(kFullSpoolFile, most_bytes_ / 8)) {
    const uint64_t number = empty() ? 1 : sizes_.rbegin()->first + 1;
    newest_ = folder_.open_inside(spool_file(number), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
    if (!newest_) return lost + 1;
    sizes_[number] = 0;
  }
  auto& [number, size] = *sizes_.rbegin();
  if (newest_.write(line)) {
    size += line.size();
    bytes_ += line.size();
    return lost;
  }
  newest_ = OpenFile();
  if (size == 0) {
    unlinkat(folder_.get(), spool_file(number).c_str(), 0);
    sizes_.erase(std::prev(sizes_.end()));
  }
  return lost + 1;
}

std::string Spool::oldest() const {
  std::string lines = folder_.open_inside(spool_file(sizes_.begin()->first), O_RDONLY | O_NOFOLLOW)
                          .read(kLargestSpoolFile);
  lines.resize(lines.rfind('\n') + 1);
  return lines;
}

void Spool::remove_oldest() {
  unlinkat(folder_.get(), spool_file(sizes_.begin()->first).c_str(), 0);
  bytes_ -= sizes_.begin()->second;
  sizes_.erase(sizes_.begin());
  if (empty()) newest_ = OpenFile();
}

std::string Spool::load_progress() const {
  return folder_.open_inside(kProgressFile, O_RDONLY | O_NOFOLLOW).read(kLargestSpoolFile);
}

void Spool::save_progress(std::string text) {
  constexpr const char* kDraft = ".progress.new";
  if (text == saved_progress_) return;
  if (folder_.open_inside(kDraft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW).write(text) &&
      renameat(folder_.get(), kDraft, folder_.get(), kProgressFile) == 0)
    saved_progress_ = std::move(text);
}

}  // namespace yg::agent
