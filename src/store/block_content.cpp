#include "store/block_content.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "series/timelines.h"
#include "store/bytes.h"
#include "store/series_frame.h"
#include "store/store_error.h"

namespace yg {
namespace {

// After the magic comes the number of frames. A frame of tracks follows the first host in it.
constexpr std::string_view kTrackMagic = "YGBLOCK1";
constexpr std::string_view kSeriesMagic = "YGSERIES";
constexpr double kBlockSeconds = Series::kChunkSeconds;
// A frame ends with the host that takes it past the first, and at once at the second.
constexpr size_t kPiecesInFrame = 256;
constexpr size_t kNumbersInFrame = size_t{1} << 20;

struct PlacedPiece {
  std::string_view origin;
  TrackPiece piece;
};

struct HourOfRows {
  std::vector<PlacedPiece> pieces;
  Interval period = kNever;
};

void cut_into_hours(const Track& track, std::map<double, HourOfRows>& hours) {
  const size_t width = row_width(track.key);
  const double ticks = ticks_per_second(track.key);
  const std::string_view origin = origin_of_track(track.key);
  const std::span<const double> numbers = track.numbers;
  const auto hour_at = [&](size_t at) { return std::floor(numbers[at] / ticks / kBlockSeconds); };
  for (size_t from = 0, to = 0; from < numbers.size(); from = to) {
    while (to < numbers.size() && hour_at(to) == hour_at(from) && to - from < kNumbersInFrame)
      to += width;
    HourOfRows& hour = hours[hour_at(from)];
    hour.pieces.push_back({origin, {track.key, numbers.subspan(from, to - from)}});
    for (size_t at = from; at < to; at += width) {
      hour.period.widen_to(numbers[at] / ticks);
    }
  }
}

std::string with_head(std::string_view magic, size_t count, const std::string& frames) {
  std::string content(magic);
  put_count(content, count);
  return content + frames;
}

std::string bytes_of_pieces(std::vector<PlacedPiece>& pieces) {
  std::ranges::stable_sort(
      pieces, {}, [](const PlacedPiece& one) { return std::pair(one.origin, one.piece.key); });
  std::string frames;
  size_t count = 0;
  std::vector<TrackPiece> frame;
  size_t numbers = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (frame.empty()) put_text(frames, pieces[i].origin);
    frame.push_back(pieces[i].piece);
    numbers += pieces[i].piece.numbers.size();
    const bool last = i + 1 == pieces.size();
    if (last || numbers >= kNumbersInFrame ||
        (frame.size() >= kPiecesInFrame && pieces[i + 1].origin != pieces[i].origin)) {
      put_text(frames, pack_frame(frame));
      ++count;
      frame.clear();
      numbers = 0;
    }
  }
  return with_head(kTrackMagic, count, frames);
}

struct HourOfSeries {
  Interval period = kNever;
  SeriesFrameWriter frame;
  std::string frames;
  size_t count = 0;

  void end_frame() {
    if (frame.empty()) return;
    put_text(frames, frame.take());
    ++count;
  }
};

}  // namespace

std::vector<BlockContent> blocks_of_tracks(std::span<const Track* const> tracks) {
  std::map<double, HourOfRows> hours;
  std::deque<Track> reordered;
  for (const Track* track : tracks) {
    if (track->numbers.empty()) continue;
    if (!is_tidy(*track)) {
      tidy_rows(reordered.emplace_back(*track));
      track = &reordered.back();
    }
    cut_into_hours(*track, hours);
  }
  std::vector<BlockContent> blocks;
  blocks.reserve(hours.size());
  for (auto& [start, hour] : hours) blocks.push_back({hour.period, bytes_of_pieces(hour.pieces)});
  return blocks;
}

std::vector<BlockContent> close_into_blocks(SeriesStore& store) {
  std::map<double, HourOfSeries> hours;
  const std::vector<Series*> all = store.to_tend();
  size_t place = 0;
  const Series::ChunkVisitor add = [&](const Timeline& timeline, std::string_view column) {
    HourOfSeries& hour = hours[std::floor(timeline.times.front() / kBlockSeconds)];
    hour.period.widen_to({timeline.times.front(), timeline.times.back()});
    hour.frame.add(*all[place], timeline, column);
    if (hour.frame.is_full()) hour.end_frame();
  };
  for (; place < all.size(); ++place) {
    fetch_ahead(all.size() - place,
                [&](size_t ahead) -> const Series& { return *all[place + ahead]; });
    all[place]->close(store.timelines(), add);
  }
  std::vector<BlockContent> blocks;
  blocks.reserve(hours.size());
  for (auto& [start, hour] : hours) {
    hour.end_frame();
    blocks.push_back({hour.period, with_head(kSeriesMagic, hour.count, hour.frames)});
    hour = {};
  }
  return blocks;
}

bool interests(std::string_view magic, const BlockVisitor& visitor) {
  if (magic == kSeriesMagic) return static_cast<bool>(visitor.series_frame);
  return magic != kTrackMagic || static_cast<bool>(visitor.piece);
}

std::string visit_block(std::string_view bytes, const BlockVisitor& visitor) {
  std::string damage;
  try {
    ByteReader in(bytes);
    const std::string_view magic = in.take(kBlockMagicBytes);
    if (magic != kTrackMagic && magic != kSeriesMagic)
      throw StoreError("it does not start as a block does");
    if (!interests(magic, visitor)) return "";
    for (uint64_t left = in.count(); left > 0; --left) {
      if (magic == kTrackMagic) in.text();
      const std::string_view frame = in.text();
      try {
        if (magic == kTrackMagic) {
          unpack_frame(frame, visitor.piece);
        } else {
          visitor.series_frame(frame);
        }
      } catch (const StoreError& error) {
        damage = error.what();
      }
    }
    if (in.left() > 0) throw StoreError("it goes on after its last frame");
  } catch (const StoreError& error) {
    damage = error.what();
  }
  return damage;
}

}  // namespace yg
