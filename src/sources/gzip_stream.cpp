#include "sources/gzip_stream.h"

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdint>

namespace yg {

GzipStream::GzipStream(ByteStream& source, ExpansionBudget& budget)
    : source_(source),
      budget_(budget),
      state_(std::make_unique_for_overwrite<inflate_state>()),
      input_(std::make_unique_for_overwrite<Input>()) {
  isal_inflate_init(state_.get());
  state_->crc_flag = ISAL_GZIP;
}

GzipStream::~GzipStream() = default;

bool GzipStream::refill() {
  if (state_->avail_in > 0) return true;
  // Filled to the brim, since ISA-L wants a member's header in one piece.
  size_t size = 0;
  for (size_t more = 1; more > 0 && size < input_->size(); size += more) {
    more = source_.read(std::span(*input_).subspan(size));
  }
  state_->next_in = reinterpret_cast<uint8_t*>(input_->data());
  state_->avail_in = static_cast<uint32_t>(size);
  return size > 0;
}

bool GzipStream::start_next_member() {
  // Tape drives and some archivers pad with zeros.
  while (refill() && *state_->next_in == 0) {
    ++state_->next_in;
    --state_->avail_in;
  }
  if (state_->avail_in == 0) return false;
  if (*state_->next_in != 0x1f) {
    set_damage("bytes that are not gzip follow the compressed data, and were not read");
    return false;
  }
  isal_inflate_reset(state_.get());
  state_->crc_flag = ISAL_GZIP;
  return true;
}

size_t GzipStream::read(std::span<char> buffer) {
  const auto room = static_cast<uint32_t>(std::min<size_t>(buffer.size(), UINT32_MAX));
  while (!finished_ && !damaged() && room > 0) {
    if (budget_.exceeded()) {
      set_damage(fmt::format(
          "the file expands over {} times, like a decompression bomb, so the rest was not read; "
          "if it is sound, decompress it first",
          ExpansionBudget::kMaxRatio));
      break;
    }
    if (state_->block_state == ISAL_BLOCK_FINISH && !start_next_member()) break;
    const bool has_input = refill();
    state_->next_out = reinterpret_cast<uint8_t*>(buffer.data());
    state_->avail_out = room;
    const int status = isal_inflate(state_.get());
    const size_t size = room - state_->avail_out;
    budget_.add_expanded(buffer.first(size));
    if (status == ISAL_INCORRECT_CHECKSUM) {
      set_damage("the gzip data is corrupt: its checksum is wrong, so values may be wrong too");
    } else if (status != ISAL_DECOMP_OK) {
      set_damage("the gzip data is corrupt; what came before the damage was read");
    } else if (size == 0 && !has_input && state_->block_state != ISAL_BLOCK_FINISH) {
      set_damage("the gzip data is truncated; what came before the cut was read");
    }
    if (size > 0) return size;
  }
  finished_ = room > 0;
  return 0;
}

}  // namespace yg
