#include "agent/job_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "formats/text/strings.h"
#include "model/error.h"

namespace yg::agent {
namespace {

using Facts = struct statx;

// Of `name` in a folder, or with no name of the descriptor itself. It asks no file server.
std::optional<Facts> facts_at(const OpenFile& place, const std::string& name = "") {
  constexpr int kFlags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
  constexpr unsigned kWanted = STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID;
  Facts facts{};
  if (statx(place.get(), name.c_str(), kFlags, kWanted, &facts) != 0) return std::nullopt;
  return facts;
}

// Before Linux 5.8 the device must do. But on overlayfs, the root of many diskless hosts, a file's
// device is not its folder's.
uint64_t mount_of(const Facts& facts) {
  if ((facts.stx_mask & STATX_MNT_ID) != 0) return facts.stx_mnt_id;
  return makedev(facts.stx_dev_major, facts.stx_dev_minor);
}

bool is_plain(const Facts& facts) { return S_ISREG(facts.stx_mode) && facts.stx_nlink == 1; }

std::string identity_of(const Facts& facts) {
  const auto born = (facts.stx_mask & STATX_BTIME) != 0 ? facts.stx_btime : statx_timestamp{};
  return fmt::format("{}-{}.{}", facts.stx_ino, born.tv_sec, born.tv_nsec);
}

std::string name_of(const JobFile& file) { return file.path.substr(file.path.rfind('/') + 1); }

}  // namespace

struct JobFolder::Walk {
  Time stale = 0;
  size_t entries = 0;
  Listing listing;
};

JobFolder::JobFolder(std::string path) : path_(std::move(path)) {
  if (!open_root()) {
    throw InputError(
        fmt::format("cannot use {} for jobs' output: {}. Name another with --jobs-dir.", path_,
                    describe_errno()));
  }
}

bool JobFolder::open_root() {
  make_folders(path_, 01777);
  root_ = OpenFile::open(path_, O_PATH | O_DIRECTORY);
  const auto facts = root_ ? facts_at(root_) : std::nullopt;
  if (facts) mount_ = mount_of(*facts);
  return facts.has_value();
}

OpenFile JobFolder::enter(const OpenFile& parent, const std::string& name) const {
  OpenFile folder = parent.open_inside(name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  const auto facts = facts_at(folder);
  return facts && mount_of(*facts) == mount_ ? std::move(folder) : OpenFile();
}

// Says whether the folder is empty.
bool JobFolder::visit(const OpenFile& folder, const std::string& prefix, int depth,
                      Walk& walk) const {
  const std::vector<std::string> names = folder.names(kMostEntries - walk.entries);
  walk.entries += names.size();
  for (const std::string& name : names) {
    const auto facts = facts_at(folder, name);
    if (!facts || mount_of(*facts) != mount_) continue;
    const auto modified = static_cast<Time>(facts->stx_mtime.tv_sec);
    if (is_plain(*facts)) {
      walk.listing.files.push_back({prefix + name, identity_of(*facts), facts->stx_size,
                                    facts->stx_blocks * S_BLKSIZE, modified});
    } else if (S_ISDIR(facts->stx_mode) && depth < kDeepest) {
      const bool empty = visit(enter(folder, name), prefix + name + '/', depth + 1, walk);
      if (empty && modified < walk.stale) unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR);
    }
  }
  return names.empty();
}

JobFolder::Listing JobFolder::list(Time stale) {
  // An operator may have cleared it by removing it.
  if (const auto root = facts_at(root_); !root || root->stx_nlink == 0) open_root();
  Walk walk{stale};
  visit(root_, "", 0, walk);
  walk.listing.is_whole = walk.entries < kMostEntries;
  std::ranges::sort(walk.listing.files, {}, &JobFile::path);
  return std::move(walk.listing);
}

OpenFile JobFolder::parent_of(const JobFile& file) const {
  auto steps = text::split(file.path, "/");
  steps.pop_back();
  OpenFile folder = enter(root_, ".");
  for (const std::string_view step : steps) folder = enter(folder, std::string(step));
  return folder;
}

OpenFile JobFolder::open(const JobFile& file, int flags) const {
  // Whatever has taken its place, the open neither follows it nor waits for it.
  OpenFile opened = parent_of(file).open_inside(name_of(file), flags | O_NOFOLLOW | O_NONBLOCK);
  const auto facts = facts_at(opened);
  const bool same = facts && is_plain(*facts) && mount_of(*facts) == mount_ &&
                    identity_of(*facts) == file.identity;
  return same ? std::move(opened) : OpenFile();
}

void JobFolder::remove(const JobFile& file) const {
  unlinkat(parent_of(file).get(), name_of(file).c_str(), 0);
}

}  // namespace yg::agent
