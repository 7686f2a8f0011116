#include "formats/line_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/text/strings.h"

namespace yg {

// Small enough that what the decompressor wrote is still in the cache when it is parsed.
constexpr size_t kLineChunkBytes = size_t{128} << 10;
// Most of a server's files are small, and zeroing a whole chunk would cost more than reading them.
constexpr size_t kFirstChunkBytes = size_t{4} << 10;

LineReader::LineReader(ByteStream& stream, ReadContext& context)
    : stream_(stream), context_(context), buffer_(kFirstChunkBytes / 2) {}

bool LineReader::next_clean(std::string_view& line) {
  if (!next(line)) return false;
  line = text::clean_line(line, scratch_);
  return true;
}

size_t LineReader::find_line_end(size_t from) const {
  if (!has_cr_) return std::min(std::string_view(buffer_.data(), end_).find('\n', from), end_);
  while (from < end_ && buffer_[from] != '\n' && buffer_[from] != '\r') ++from;
  return from;
}

bool LineReader::next_slowly(std::string_view& line) {
  size_t searched = 0;
  size_t dropped = 0;
  while (true) {
    const size_t stop = find_line_end(begin_ + searched);
    searched = stop - begin_;
    // A CR at the edge of the buffer may be half of a CRLF.
    const bool undecided = stop == end_ || (stop + 1 == end_ && buffer_[stop] == '\r');
    if (undecided && !at_end_) {
      if (searched > kMaxLineBytes) {
        dropped += searched;
        begin_ = stop;
        searched = 0;
      }
      at_end_ = dropped > kEndlessLineBytes || !fill();
      continue;
    }
    if (begin_ == end_ && dropped == 0) return false;
    line = {buffer_.data() + begin_, searched};
    cut_off_ = stop == end_;
    const bool crlf = stop + 1 < end_ && buffer_[stop] == '\r' && buffer_[stop + 1] == '\n';
    begin_ = std::min(end_, stop + (crlf ? 2 : 1));
    ++number_;
    if (dropped + searched <= kMaxLineBytes) return true;
    context_.warn(number_, dropped > kEndlessLineBytes
                               ? fmt::format("no line end in {} MiB, so the rest is not read",
                                             kEndlessLineBytes >> 20)
                               : fmt::format("longer than {} MiB, skipped", kMaxLineBytes >> 20));
    searched = 0;
    dropped = 0;
  }
}

bool LineReader::fill() {
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  const size_t chunk = std::min(2 * buffer_.size(), kLineChunkBytes);
  if (buffer_.size() < end_ + chunk + kPadding) buffer_.resize(end_ + chunk + kPadding);
  const size_t size = stream_.read({buffer_.data() + end_, chunk});
  // Only the last of the old bytes can be a CR: any other would have ended a line.
  const size_t from = end_ > 0 ? end_ - 1 : 0;
  end_ += size;
  has_cr_ = std::memchr(buffer_.data() + from, '\r', end_ - from) != nullptr;
  return size > 0;
}

}  // namespace yg
