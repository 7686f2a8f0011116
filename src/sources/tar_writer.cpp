#include "sources/tar_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ctime>
#include <memory>
#include <system_error>
#include <utility>

#include "model/error.h"

namespace yg {
namespace {

[[noreturn]] void fail_to_create(const std::string& path, int error) {
  throw InputError(
      fmt::format("cannot create {}: {}", path, std::generic_category().message(error)));
}

}  // namespace

TarWriter::TarWriter(std::string path)
    : path_(std::move(path)), partial_path_(fmt::format("{}.{}.partial", path_, getpid())) {
  if (access(path_.c_str(), F_OK) == 0) fail_to_create(path_, EEXIST);
  descriptor_ = open(partial_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor_ < 0) fail_to_create(path_, errno);
  archive_ = archive_write_new();
  archive_write_add_filter_gzip(archive_);
  archive_write_set_format_pax_restricted(archive_);
  opened_ = archive_write_open_fd(archive_, descriptor_) == ARCHIVE_OK;
}

TarWriter::~TarWriter() {
  archive_write_free(archive_);
  close(descriptor_);
  unlink(partial_path_.c_str());
}

void TarWriter::check(bool succeeded) const {
  if (succeeded && opened_) return;
  throw InputError(fmt::format("cannot write {}: {}", path_,
                               std::generic_category().message(archive_errno(archive_))));
}

void TarWriter::add(const std::string& name, std::string_view content) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_size(entry.get(), std::ssize(content));
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_entry_set_perm(entry.get(), 0644);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  check(archive_write_header(archive_, entry.get()) >= ARCHIVE_WARN);
  check(archive_write_data(archive_, content.data(), content.size()) == std::ssize(content));
}

void TarWriter::finish() {
  check(archive_write_close(archive_) == ARCHIVE_OK);
  // A link overwrites nothing, but some filesystems have none.
  if (link(partial_path_.c_str(), path_.c_str()) != 0 &&
      (errno == EEXIST || std::rename(partial_path_.c_str(), path_.c_str()) != 0))
    fail_to_create(path_, errno);
}

}  // namespace yg
