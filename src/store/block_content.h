#pragma once

// The bytes of blocks. Each has rows of one hour, in frames that are whole in themselves.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"
#include "store/frame.h"
#include "store/track.h"

namespace yg {

class SeriesStore;

struct BlockContent {
  // From its first row to its last.
  Interval period = kNever;
  std::string bytes;
};

// Every row must have a time.
std::vector<BlockContent> blocks_of_tracks(std::span<const Track* const> tracks);
// Closes every series, and gives the chunks that this made. For the thread that has the timelines.
std::vector<BlockContent> close_into_blocks(SeriesStore& store);

// Either may be empty.
struct BlockVisitor {
  PieceVisitor piece;
  std::function<void(std::string_view frame)> series_frame;
};

inline constexpr size_t kBlockMagicBytes = 8;
// Whether the block that starts so may have anything for the visitor.
bool interests(std::string_view magic, const BlockVisitor& visitor);
// Reads what it can. The result is empty, or says what is damaged.
std::string visit_block(std::string_view bytes, const BlockVisitor& visitor);

}  // namespace yg
