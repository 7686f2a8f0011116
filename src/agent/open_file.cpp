#include "agent/open_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>
#include <system_error>

namespace yg::agent {

OpenFile OpenFile::open(const std::string& path, int flags) {
  return OpenFile(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0600));
}

OpenFile OpenFile::open_inside(const std::string& name, int flags) const {
  return OpenFile(openat(get(), name.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0600));
}

std::string OpenFile::read(size_t limit) const {
  std::string bytes;
  std::array<char, 16384> block;
  while (bytes.size() < limit) {
    const ssize_t count = ::read(get(), block.data(), std::min(block.size(), limit - bytes.size()));
    if (count <= 0) break;
    bytes.append(block.data(), static_cast<size_t>(count));
  }
  return bytes;
}

std::string OpenFile::read_at(uint64_t offset, size_t limit) const {
  std::string bytes(limit, '\0');
  const ssize_t count = pread(get(), bytes.data(), limit, static_cast<off_t>(offset));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

bool OpenFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(get(), bytes.data(), bytes.size());
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

std::vector<std::string> OpenFile::names(size_t limit) const {
  std::vector<std::string> found;
  // The listing takes this descriptor over, and closes it.
  const int own = openat(get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (own < 0) return found;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(fdopendir(own), closedir);
  if (!folder) {
    close(own);
    return found;
  }
  while (found.size() < limit) {
    const dirent* const entry = readdir(folder.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") found.emplace_back(name);
  }
  return found;
}

std::string OpenFile::link(const std::string& name) const {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlinkat(get(), name.c_str(), target.data(), target.size());
  return size <= 0 ? "" : std::string(target.data(), static_cast<size_t>(size));
}

void make_folders(const std::string& path, mode_t mode) {
  const size_t last = path.find_last_not_of('/');
  for (size_t slash = path.find('/', 1); slash < last; slash = path.find('/', slash + 1))
    mkdir(path.substr(0, slash).c_str(), 0755);
  if (mkdir(path.c_str(), mode) == 0) chmod(path.c_str(), mode);
}

std::string describe_errno() { return std::generic_category().message(errno); }

}  // namespace yg::agent
