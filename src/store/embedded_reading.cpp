#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "model/error.h"
#include "store/embedded_store.h"
#include "store/recent_rows.h"
#include "store/recent_series.h"
#include "store/series_frame.h"
#include "store/series_replay.h"
#include "store/track_replay.h"

namespace yg {

struct EmbeddedStore::Holdings {
  // In an order that gives each series its chunks in order of time, unless samples came late.
  std::vector<Block> blocks;
  std::shared_ptr<const std::vector<BlockContent>> unsaved;
  std::vector<std::shared_ptr<const RecentRows>> frozen;
  std::vector<Track> head;
  OpenSamples open;
};

EmbeddedStore::Holdings EmbeddedStore::holdings_of(Interval period, bool with_series) const {
  Holdings holdings;
  if (period.from > period.to) return holdings;
  std::unique_lock closing(closing_, std::defer_lock);
  std::unique_lock memory(memory_);
  // A question about the past need not wait while series are closed.
  if (with_series && std::min(open_from_, closing_from_) <= period.to) {
    memory.unlock();
    closing.lock();
    memory.lock();
  }
  std::ranges::copy_if(blocks_, std::back_inserter(holdings.blocks), [&](const Block& block) {
    return block.period.from <= period.to && block.period.to >= period.from;
  });
  holdings.unsaved = unsaved_;
  holdings.frozen = frozen_;
  if (head_ && head_from_ <= period.to)
    holdings.head.assign(head_->tracks().begin(), head_->tracks().end());
  memory.unlock();
  if (closing) holdings.open = OpenSamples(series_->store());
  std::ranges::sort(holdings.blocks, {}, [](const Block& block) {
    return std::tuple(std::floor(block.period.from / Series::kChunkSeconds), block.written,
                      block.period.from);
  });
  return holdings;
}

std::vector<std::string> EmbeddedStore::read(const Holdings& holdings,
                                             const BlockVisitor& visitor) const {
  std::vector<std::string> damage;
  for (const Block& block : holdings.blocks) {
    std::string problem = read_block(block, visitor);
    const bool expired = options_.retention > 0 &&
                         std::max(block.period.to, block.written) < clock() - options_.retention;
    if (!problem.empty() && !expired) damage.push_back(std::move(problem));
  }
  if (holdings.unsaved) {
    for (const BlockContent& block : *holdings.unsaved) visit_block(block.bytes, visitor);
  }
  const auto visit_all = [&](const auto& tracks) {
    for (const Track& track : tracks) {
      if (!track.numbers.empty()) visitor.piece({track.key, track.numbers});
    }
  };
  for (const auto& head : holdings.frozen) visit_all(head->tracks());
  visit_all(holdings.head);
  return damage;
}

std::vector<std::string> EmbeddedStore::read_blocks(Interval period,
                                                    const BlockVisitor& visitor) const {
  return read(holdings_of(period, false), visitor);
}

Replayed EmbeddedStore::replay_in_bulk(const Selection& selection, Sink& sink, SeriesStore& series,
                                       StepTables* steps) const {
  // They take about twice as much in memory.
  constexpr uint64_t kMostBytes = uint64_t{4} << 30;
  const Interval rows{std::max(selection.period.from, selection.rows_from),
                      selection.period.to + selection.rows_after};
  const Holdings holdings = holdings_of(rows, true);
  uint64_t bytes = 0;
  for (const Block& block : holdings.blocks) bytes += block.bytes;
  if (bytes > kMostBytes) {
    throw InputError(fmt::format(
        "the period holds over {} GiB of samples; ask for a shorter window", kMostBytes >> 30));
  }
  TrackReplay tracks(rows, sink, steps);
  std::vector<std::string> damage =
      read(holdings, {[&](const TrackPiece& piece) {
                        if (is_series(piece.key)) {
                          append_piece(piece, rows, series);
                        } else {
                          tracks.add(piece);
                        }
                      },
                      [&](std::string_view frame) {
                        load_series_frame(frame, {rows, selection.roughly}, series);
                      }});
  holdings.open.append_to(series, rows);
  damage.insert(damage.begin(), journal_damage_.begin(), journal_damage_.end());
  std::ranges::move(replay_records(selection, std::move(tracks).finish(), sink),
                    std::back_inserter(damage));
  return {std::move(damage)};
}

std::vector<std::string> EmbeddedStore::replay(const Selection& selection, Sink& sink) const {
  SeriesStore series;
  Replayed replayed = replay_in_bulk(selection, sink, series, nullptr);
  tell_series(series, sink);
  return std::move(replayed.damage);
}

std::optional<Recent> EmbeddedStore::recent() const {
  if (options_.seconds_in_memory <= 0) return std::nullopt;
  // The news first, so that it never vouches for more than the rest has.
  Recent recent{.news = news_};
  recent.series = series_->store();
  const std::scoped_lock memory(memory_);
  recent.from = oldest_row_ >= floor_ ? -kForever : floor_;
  return recent;
}

std::vector<std::string> EmbeddedStore::follow_rows(const RowFollower& follower) {
  const std::scoped_lock writing(writing_);
  follower_ = follower;
  if (!follower) return {};
  const Time from = floor();
  std::vector<Track> one(1);
  std::vector<std::string> damage =
      read_blocks({from, kForever}, {[&](const TrackPiece& piece) {
                    if (is_series(piece.key)) return;
                    one.front().key = piece.key;
                    one.front().numbers.assign(piece.numbers.begin(), piece.numbers.end());
                    follower(one, from);
                  }});
  for (const auto* known : {&journal_damage_, &memory_damage_})
    damage.insert(damage.end(), known->begin(), known->end());
  std::ranges::sort(damage);
  damage.erase(std::ranges::unique(damage).begin(), damage.end());
  return damage;
}

Time EmbeddedStore::reach(Time to, uint64_t bytes) const {
  std::vector<std::pair<Time, uint64_t>> ends;
  {
    const std::scoped_lock memory(memory_);
    for (const Block& block : blocks_) {
      if (block.period.from <= to) ends.emplace_back(block.period.to, block.bytes);
    }
  }
  std::ranges::sort(ends, std::greater());
  for (const auto& [end, size] : ends) {
    if (size > bytes) return end;
    bytes -= size;
  }
  return -kForever;
}

StoreFigures EmbeddedStore::figures() const {
  const std::scoped_lock memory(memory_);
  StoreFigures figures{head_->tracks().size() + series_->series_in_epoch(), rows_written_,
                       blocks_.size()};
  for (const Block& block : blocks_) figures.block_bytes += block.bytes;
  return figures;
}

}  // namespace yg
