#include "store/blocks.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <random>
#include <system_error>

#include "store/store_error.h"

namespace yg {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnfinishedEnding = ".part";

[[noreturn]] void fail_on_file(std::string_view action, const fs::path& path) {
  throw StoreError(fmt::format("cannot {} {}: {}", action, path.string(),
                               std::generic_category().message(errno)));
}

Block write_hour(const fs::path& folder, const BlockContent& hour, Time now) {
  const std::string& content = hour.bytes;
  Block block{{},
              {std::floor(hour.period.from), std::floor(hour.period.to) + 1},
              std::ceil(now),
              content.size()};
  const fs::path day = folder / TimeZone().format(block.period.from, "%Y-%m-%d");
  block.path = day / fmt::format("{:.0f}-{:.0f}-{:.0f}-{:08x}.block", block.period.from,
                                 block.period.to, block.written, std::random_device()());
  std::error_code error;
  fs::create_directories(day, error);
  const fs::path unfinished = block.path.string() + std::string(kUnfinishedEnding);
  try {
    std::ofstream file(unfinished, std::ios::binary);
    file.write(content.data(), std::ssize(content));
    file.close();
    if (!file) fail_on_file("write", unfinished);
    sync_to_disk(unfinished);
    if (rename(unfinished.c_str(), block.path.c_str()) != 0) fail_on_file("rename", unfinished);
    sync_to_disk(day);
  } catch (const StoreError&) {
    fs::remove(unfinished, error);
    throw;
  }
  return block;
}

std::vector<fs::directory_entry> entries_under(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (const fs::directory_entry& day : fs::directory_iterator(folder, error)) {
    // A day may expire while it is listed.
    for (const fs::directory_entry& entry : fs::directory_iterator(day, error))
      entries.push_back(entry);
    if (error == std::errc::permission_denied) break;
  }
  if (error == std::errc::permission_denied) {
    throw StoreError(fmt::format("cannot list {}: {}", folder.string(), error.message()));
  }
  return entries;
}

}  // namespace

void sync_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool synced = descriptor >= 0 && fsync(descriptor) == 0;
  const int reason = errno;
  if (descriptor >= 0) close(descriptor);
  errno = reason;
  if (!synced) fail_on_file("sync", path);
}

std::vector<Block> list_blocks(const fs::path& folder) {
  static const RE2 kName(R"((\d+)-(\d+)-(\d+)-\w+\.block)");
  std::vector<Block> blocks;
  for (const fs::directory_entry& entry : entries_under(folder)) {
    Block block{entry.path()};
    if (!RE2::FullMatch(entry.path().filename().string(), kName, &block.period.from,
                        &block.period.to, &block.written))
      continue;
    std::error_code gone;
    block.bytes = entry.file_size(gone);
    if (!gone) blocks.push_back(std::move(block));
  }
  std::ranges::sort(blocks, {}, &Block::path);
  return blocks;
}

std::vector<Block> write_blocks(const fs::path& folder, std::span<const BlockContent> contents,
                                Time now) {
  std::vector<Block> blocks;
  try {
    for (const BlockContent& hour : contents) blocks.push_back(write_hour(folder, hour, now));
    if (!blocks.empty()) sync_to_disk(folder);
  } catch (const StoreError&) {
    for (const Block& block : blocks) remove_block(block);
    throw;
  }
  return blocks;
}

std::string read_block(const Block& block, const BlockVisitor& visitor) {
  std::ifstream file(block.path, std::ios::binary | std::ios::ate);
  if (!file)
    return fmt::format("cannot read {}: {}", block.path.string(),
                       std::generic_category().message(errno));
  const std::streamoff size = std::max<std::streamoff>(0, file.tellg());
  std::string content(kBlockMagicBytes, '\0');
  if (file.seekg(0).read(content.data(), std::ssize(content)) && !interests(content, visitor))
    return "";
  content.resize(static_cast<size_t>(size));
  file.seekg(0).read(content.data(), size);
  const std::string damage = visit_block(content, visitor);
  return damage.empty() ? ""
                        : fmt::format("{} is damaged ({}), so some samples are missing",
                                      block.path.string(), damage);
}

void remove_block(const Block& block) {
  unlink(block.path.c_str());
  rmdir(block.path.parent_path().c_str());
}

void remove_unfinished_blocks(const fs::path& folder) {
  for (const fs::directory_entry& entry : entries_under(folder)) {
    if (entry.path().extension() == kUnfinishedEnding) unlink(entry.path().c_str());
  }
}

}  // namespace yg
