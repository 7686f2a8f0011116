#pragma once

#include <span>
#include <string_view>

#include "formats/byte_stream.h"
#include "formats/read_context.h"

namespace yg {

// The start of a file, by which its format is told.
struct Head {
  // Without a byte-order mark, and with UTF-16 turned into UTF-8.
  std::string_view bytes;
  // The lines that are not blank, after text::clean_line and trimmed. The last may be cut short.
  std::span<const std::string_view> lines;
  std::string_view path;
};

// How well a format fits. The highest wins, and of equals the first in the table.
namespace score {
inline constexpr int kNo = 0;
// It could be.
inline constexpr int kWeak = 10;
// It has lines of this kind, which other files may quote.
inline constexpr int kLikely = 50;
// It has a header or a structure that only this format has. Below this, a longer head is tried.
inline constexpr int kCertain = 100;
}  // namespace score

struct Format {
  // Public: `inspect` prints it.
  std::string_view name;
  int (*sniff)(const Head& head);
  // The stream starts where Head::bytes does. InputError ends the file and becomes a warning.
  void (*read)(ByteStream& stream, ReadContext& context);
  // For a table: the columns that it needs, with spaces between.
  std::string_view columns;
};

std::span<const Format> formats();

// Tells the format of one uncompressed file and reads it. Bad input gives warnings in `context`.
void read_content(ByteStream& stream, ReadContext& context);

}  // namespace yg
