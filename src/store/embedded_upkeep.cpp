#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "series/timelines.h"
#include "store/embedded_store.h"
#include "store/recent_rows.h"
#include "store/recent_series.h"

namespace yg {
namespace {

// A failure halfway would leave chunks that are in no block, while their journal is deleted with
// the next. Only a lack of memory can cause one, and an end to the process keeps the journal.
// NOLINTNEXTLINE(bugprone-exception-escape)
std::vector<BlockContent> close_or_die(SeriesStore& store) noexcept {
  return close_into_blocks(store);
}

}  // namespace

double EmbeddedStore::backlog() const {
  // Each takes about 2 GB.
  constexpr double kNumbersInHead = 250e6;
  constexpr double kOpenSamples = 500e6;
  const std::scoped_lock memory(memory_);
  return static_cast<double>(head_->numbers()) / kNumbersInHead +
         static_cast<double>(open_samples_) / kOpenSamples;
}

Time EmbeddedStore::floor() const {
  const std::scoped_lock memory(memory_);
  return floor_;
}

Time EmbeddedStore::raise_floor(Time newer) {
  constexpr double kStep = 600;
  const double kept =
      std::min(options_.seconds_in_memory, options_.retention > 0 ? options_.retention : kForever);
  const Time latest = std::min(std::max(newest_.load(), newer), clock());
  const std::scoped_lock memory(memory_);
  floor_ = kept > 0 ? std::max(floor_, kStep * std::floor((latest - kept) / kStep)) : kForever;
  return floor_;
}

void EmbeddedStore::maintain() {
  // First, so that a full disk has room again.
  expire();
  const double longest_wait = std::min(options_.seconds_between_blocks,
                                       options_.retention > 0 ? options_.retention : kForever);
  bool due = backlog() > 1;
  {
    const std::scoped_lock memory(memory_);
    // A sender that catches up gives blocks of the usual length.
    constexpr uint64_t kSamplesWorthABlock = 1'000'000;
    due = due || (open_samples_ >= kSamplesWorthABlock && open_period_.length() >= longest_wait);
    if (revision_ == sealed_revision_) head_started_ = clock();
    due = due || unsaved_ || closing_from_ < kForever || !frozen_.empty() ||
          std::abs(clock() - head_started_) >= longest_wait;
  }
  if (due) seal();
}

void EmbeddedStore::seal() {
  const std::scoped_lock sealing(sealing_);
  // What could not be written before goes first, so that a failing disk does not pile up blocks.
  save_closed();
  close_epoch();
  save_closed();
  forget_old_samples();
}

void EmbeddedStore::close_epoch() {
  std::vector<std::shared_ptr<const RecentRows>> heads;
  {
    const std::scoped_lock writing(writing_);
    series_->begin_epoch(mostly_lapsed_);
    if (std::exchange(mostly_lapsed_, false)) ++news_;
    const std::scoped_lock memory(memory_);
    frozen_.emplace_back(std::exchange(head_, std::make_unique<RecentRows>(head_->epoch() + 1)));
    head_started_ = clock();
    sealed_revision_ = revision_;
    head_from_ = kForever;
    open_samples_ = 0;
    closing_from_ = std::min(closing_from_, std::exchange(open_from_, kForever));
    heads = frozen_;
  }
  auto blocks = std::make_shared<std::vector<BlockContent>>();
  for (const auto& head : heads) {
    std::vector<const Track*> tracks;
    tracks.reserve(head->tracks().size());
    for (const Track& track : head->tracks()) tracks.push_back(&track);
    std::ranges::move(blocks_of_tracks(tracks), std::back_inserter(*blocks));
  }
  const std::scoped_lock closing(closing_);
  std::ranges::move(close_or_die(*series_->store()), std::back_inserter(*blocks));
  closed_epoch_ = heads.back()->epoch();
  const std::scoped_lock memory(memory_);
  unsaved_ = std::move(blocks);
  frozen_.clear();
  closing_from_ = kForever;
}

void EmbeddedStore::save_closed() {
  // Only this thread changes it.
  if (unsaved_) {
    const std::vector<Block> blocks = write_blocks(block_folder(), *unsaved_, clock());
    const std::scoped_lock memory(memory_);
    blocks_.insert(blocks_.end(), blocks.begin(), blocks.end());
    unsaved_.reset();
  }
  if (!closed_epoch_) return;
  // A few at a time, so that writes go on. The last first, since those before them hold their
  // names.
  for (const std::string_view table : {"journal", "series_journal"}) {
    constexpr int kRecordsAtOnce = 2000;
    std::optional<double> last;
    {
      Database database = reader();
      last =
          database.number(fmt::format("SELECT id FROM {} WHERE epoch <= ? ORDER BY id DESC", table),
                          *closed_epoch_);
    }
    while (last) {
      transact([&](Database& database) {
        const double kept = *last - kRecordsAtOnce;
        database.query(fmt::format("DELETE FROM {} WHERE id > ? AND id <= ?", table), kept, *last)
            .run();
        last = database.number(fmt::format("SELECT max(id) FROM {} WHERE id <= ?", table), kept);
      });
    }
  }
  closed_epoch_.reset();
  // A store that began as version 1 cannot shrink, and uses the room again.
  for (bool shrinks = true; shrinks;) {
    transact([&](Database& database) {
      const auto pages = database.number("PRAGMA page_count");
      database.execute("PRAGMA incremental_vacuum(2000)");
      shrinks = database.number("PRAGMA page_count") < pages;
    });
  }
}

void EmbeddedStore::forget_old_samples() {
  const std::scoped_lock closing(closing_);
  const Time from = raise_floor();
  const std::shared_ptr<SeriesStore> store = series_->store();
  const std::vector<Series*> all = store->to_tend();
  size_t lapsed = 0;
  for (Series* series : all) {
    series->forget_before(from);
    lapsed += series->seen().to == -kForever ? 1 : 0;
  }
  store->timelines().sweep();
  mostly_lapsed_ = 2 * lapsed > all.size();
  const std::scoped_lock writing(writing_);
  if (follower_) follower_({}, from);
}

void EmbeddedStore::expire() {
  const std::scoped_lock sealing(sealing_);
  const std::optional<Time> oldest = expiry_due();
  if (!oldest) return;
  std::vector<Block> expired;
  {
    const std::scoped_lock memory(memory_);
    const auto old = std::ranges::stable_partition(blocks_, [&](const Block& block) {
      return std::max(block.period.to, block.written) >= *oldest;
    });
    expired.assign(old.begin(), old.end());
    blocks_.erase(old.begin(), old.end());
  }
  for (const Block& block : expired) remove_block(block);
  transact([&](Database& database) { expire_records(database, *oldest); });
  if (!expired.empty()) ++revision_;
}

}  // namespace yg
