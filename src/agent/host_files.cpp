#include "agent/host_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "formats/text/strings.h"
#include "model/error.h"

namespace yg::agent {

HostFiles::HostFiles(std::string root)
    : root_(std::move(root)), folder_(OpenFile::open(root_, O_PATH | O_DIRECTORY)) {
  if (!folder_) throw InputError(fmt::format("cannot open {}: {}", root_, describe_errno()));
}

std::string HostFiles::read(const std::string& path) const {
  return open(path, O_RDONLY | O_NONBLOCK).read(kLargestFile);
}

std::string HostFiles::value(const std::string& path) const {
  return std::string(text::trim(read(path)));
}

std::vector<std::string> HostFiles::list(const std::string& path) const {
  constexpr size_t kMostEntries = 65536;
  std::vector<std::string> names = open(path, O_PATH | O_DIRECTORY).names(kMostEntries);
  std::ranges::sort(names);
  return names;
}

bool HostFiles::has(const std::string& path) const { return !version(path).empty(); }

std::string HostFiles::version(const std::string& path) const {
  struct stat facts{};
  if (fstatat(folder_.get(), path.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0) return {};
  return fmt::format("{} {} {}", facts.st_ino, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
}

std::optional<std::string> HostFiles::read_or_give_up(const std::string& path) {
  constexpr size_t kMostStuck = 4;
  const auto is_done = [](const std::future<std::string>& reading, int seconds) {
    return reading.wait_for(std::chrono::seconds(seconds)) == std::future_status::ready;
  };
  std::erase_if(stuck_, [&](const auto& entry) { return is_done(entry.second, 0); });
  if (stuck_.contains(path) || stuck_.size() >= kMostStuck) return std::nullopt;
  std::packaged_task<std::string()> task(
      [whole = root_ + '/' + path] { return OpenFile::open(whole, O_RDONLY).read(kLargestFile); });
  std::future<std::string> reading = task.get_future();
  std::thread(std::move(task)).detach();
  if (is_done(reading, 2)) return reading.get();
  stuck_.emplace(path, std::move(reading));
  return std::nullopt;
}

}  // namespace yg::agent
