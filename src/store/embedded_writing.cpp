#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "store/embedded_store.h"
#include "store/recent_rows.h"
#include "store/recent_series.h"
#include "store/series_frame.h"
#include "store/series_replay.h"
#include "store/store_error.h"

namespace yg {
namespace {

// An import goes straight to blocks. One look at a large cluster is as large, but has a row or two
// for each track, and would make a poor block.
bool is_import(const Batch::Content& content) {
  constexpr size_t kNumbersPastJournal = 1'000'000;
  constexpr size_t kNumbersInTrack = 16;
  return content.numbers >= std::max(kNumbersPastJournal, kNumbersInTrack * content.tracks.size());
}

// Leaves the tracks of series empty.
std::vector<BlockContent> blocks_of_import(std::vector<Track>& tracks) {
  SeriesStore series;
  std::vector<const Track*> others;
  for (Track& track : tracks) {
    if (!is_series(track.key)) {
      others.push_back(&track);
      continue;
    }
    append_piece({track.key, track.numbers}, {}, series);
    track.numbers = {};
  }
  std::vector<BlockContent> blocks = close_into_blocks(series);
  std::ranges::move(blocks_of_tracks(others), std::back_inserter(blocks));
  return blocks;
}

}  // namespace

std::shared_ptr<const SpellingTable> EmbeddedStore::spellings() const {
  return series_->spellings();
}

std::vector<std::string> EmbeddedStore::write(Batch&& batch) {
  Batch::Content content = std::move(batch).finish();
  size_t rows = content.recalled.size();
  for (const Track& track : content.tracks) rows += track.numbers.size() / row_width(track.key);
  // Small writes of rows share a sync, except near the limit on series, where each must hear of its
  // own refusals.
  constexpr size_t kMostRowsToShare = 20'000;
  const bool is_plain = content.facts.empty() && content.delivery.source.empty() &&
                        rows < kMostRowsToShare &&
                        series_->series_in_epoch() + 100 * kMostRowsToShare < options_.most_series;
  if (is_import(content)) {
    write_in_blocks(content, clock());
  } else if (is_plain) {
    commits_.submit(content);
  } else {
    write_to_journal(content);
  }
  rows_written_ += rows;
  return std::move(content.refusals);
}

void EmbeddedStore::write_together(std::span<Batch::Content* const> contents) {
  Batch::Content* all = contents.front();
  size_t samples = 0;
  for (const Batch::Content* content : contents) samples += content->recalled.size();
  all->recalled.reserve(samples);
  for (Batch::Content* next : contents.subspan(1)) {
    // An import of old data would otherwise unsettle every hour between its time and now.
    constexpr double kMostSecondsApart = 600;
    if (next->spellings == all->spellings &&
        std::abs(next->rows.to - all->rows.to) < kMostSecondsApart) {
      all->absorb(*next);
    } else {
      write_to_journal(*std::exchange(all, next));
    }
  }
  write_to_journal(*all);
}

void EmbeddedStore::write_to_journal(Batch::Content& content) {
  const std::scoped_lock writing(writing_);
  commit(content, clock());
  if (follower_ && !content.tracks.empty()) follower_(content.tracks, floor());
  note_written(content);
}

void EmbeddedStore::write_in_blocks(Batch::Content& content, Time now) {
  std::vector<Track> tracks = std::exchange(content.tracks, {});
  content.lessons.clear();
  const std::vector<BlockContent> contents = blocks_of_import(tracks);
  const std::vector<Block> blocks = write_blocks(block_folder(), contents, now);
  const std::scoped_lock closing(closing_);
  const std::scoped_lock writing(writing_);
  try {
    commit(content, now);
  } catch (const StoreError&) {
    for (const Block& block : blocks) remove_block(block);
    throw;
  }
  {
    const std::scoped_lock memory(memory_);
    blocks_.insert(blocks_.end(), blocks.begin(), blocks.end());
  }
  const Interval recent{raise_floor(content.rows.to), kForever};
  SeriesStore& store = *series_->store();
  const BlockVisitor load{.series_frame = [&](std::string_view frame) {
    load_series_frame(frame, {recent, true}, store);
  }};
  for (const BlockContent& block : contents) {
    if (block.period.to >= recent.from) visit_block(block.bytes, load);
  }
  std::erase_if(tracks, [](const Track& track) { return is_series(track.key); });
  if (follower_) follower_(tracks, recent.from);
  ++news_;
  note_written(content);
}

void EmbeddedStore::commit(Batch::Content& content, Time now) {
  RecentSeries::Change samples;
  RecentRows::Change rows;
  bool news = false;
  try {
    if (backlog() > 2) throw StoreError("samples come faster than blocks can be written");
    samples = series_->plan(content, head_->tracks().size());
    const size_t most = options_.most_series;
    rows = head_->plan(content.tracks, most - std::min(most, series_->series_planned()));
    Database& database = database_.value();
    Transaction transaction(database);
    if (!samples.record.empty())
      database
          .query("INSERT INTO series_journal (epoch, body) VALUES (?, ?)", head_->epoch(),
                 Blob{samples.record})
          .run();
    if (!rows.record.empty())
      database
          .query("INSERT INTO journal (epoch, body) VALUES (?, ?)", head_->epoch(),
                 Blob{rows.record})
          .run();
    news = write_records(database, content, now);
    const auto last_fact =
        content.facts.empty() ? last_fact_ : database.number("SELECT max(id) FROM facts");
    transaction.commit();
    news = std::exchange(last_fact_, last_fact) != last_fact || news;
  } catch (...) {
    series_->abandon();
    throw;
  }
  {
    const std::scoped_lock memory(memory_);
    head_->apply(rows, content.tracks);
    if (!rows.record.empty()) head_from_ = std::min(head_from_, content.rows.from);
    if (open_samples_ == 0) open_period_ = {content.rows.to, content.rows.to};
    if (!samples.samples.empty()) open_period_.to = std::max(open_period_.to, content.rows.to);
    open_samples_ += samples.samples.size();
    if (!samples.samples.empty()) open_from_ = std::min(open_from_, content.rows.from);
    oldest_row_ = std::min(oldest_row_, content.rows.from);
  }
  if (series_->apply(samples) || news) ++news_;
  if (const size_t refused = samples.refused + rows.refused; refused > 0) {
    content.refusals.push_back(fmt::format(
        "left out {} new series, since there are {} already; raise limits.series if that is meant",
        refused, options_.most_series));
    for (size_t i = 0; i < rows.places.size(); ++i) {
      if (rows.places[i] == RecentRows::kRefused) content.tracks[i].numbers.clear();
    }
  }
}

}  // namespace yg
