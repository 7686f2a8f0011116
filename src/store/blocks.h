#pragma once

// The files of blocks, which never change once written.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "model/time.h"
#include "store/block_content.h"

namespace yg {

struct Block {
  std::filesystem::path path;
  // Whole seconds around its rows.
  Interval period;
  Time written = 0;
  uint64_t bytes = 0;
};

std::vector<Block> list_blocks(const std::filesystem::path& folder);

// They are on disk when it returns; if it throws StoreError, no file is left.
std::vector<Block> write_blocks(const std::filesystem::path& folder,
                                std::span<const BlockContent> contents, Time now);

// Reads what it can. The result is empty, or says what is damaged.
std::string read_block(const Block& block, const BlockVisitor& visitor);

// With its day's folder, if that is left empty.
void remove_block(const Block& block);
// What a kill left half written.
void remove_unfinished_blocks(const std::filesystem::path& folder);

// Returns once a file, or the names in a folder, are on disk. Throws StoreError.
void sync_to_disk(const std::filesystem::path& path);

}  // namespace yg
