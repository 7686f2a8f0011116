#include "store/embedded_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "model/error.h"
#include "store/recent_rows.h"
#include "store/schema.h"
#include "store/store_error.h"
#include "store/track_replay.h"

namespace yg {
namespace {

constexpr std::string_view kDatabaseName = "store.db";
// A write this large goes straight to blocks.
constexpr size_t kNumbersPastJournal = 1'000'000;
// A head of 2 GB becomes a block early, and writes wait while that much cannot be written.
constexpr size_t kNumbersInHead = 250'000'000;

template <typename Tracks>
std::vector<const Track*> pointers_to(const Tracks& tracks) {
  std::vector<const Track*> pointers;
  pointers.reserve(tracks.size());
  for (const Track& track : tracks) pointers.push_back(&track);
  return pointers;
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    throw InputError(
        fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
}

}  // namespace

EmbeddedStore::EmbeddedStore(std::filesystem::path folder, Database::Access access,
                             StoreOptions options)
    : Store(std::move(options)), folder_(std::move(folder)) {
  const std::filesystem::path file = folder_ / kDatabaseName;
  try {
    if (access == Database::Access::kWrite) {
      make_folder(block_folder());
      lock_.emplace(folder_);
      database_.emplace(file, access);
      database_->execute("PRAGMA page_size = 16384; PRAGMA synchronous = FULL");
      migrate(*database_, file.string());
      database_->execute("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864");
      remove_unfinished_blocks(block_folder());
      sync_to_disk(folder_);
    } else if (std::error_code error; !std::filesystem::exists(file, error) && !error) {
      throw InputError(fmt::format(
          "{} holds no store. 'yieldgraph serve' and 'import' make one; give files with --from.",
          folder_.string()));
    }
    Database database = reader();
    require_current_format(database, file.string());
    // The journal first: what leaves it is in a block by then.
    restore_journal(database);
    blocks_ = list_blocks(block_folder());
    if (const auto span = span_of("")) newest_ = span->to;
  } catch (const StoreError& error) {
    throw InputError(error.what());
  }
}

EmbeddedStore::~EmbeddedStore() = default;

void EmbeddedStore::restore_journal(Database& database) {
  std::shared_ptr<RecentRows> head;
  size_t damaged = 0;
  for (Statement records = database.query("SELECT epoch, body FROM journal ORDER BY id");
       records.next();) {
    if (!head || head->epoch() != records.integer(0))
      frozen_.push_back(head = std::make_shared<RecentRows>(records.integer(0)));
    try {
      head->restore(records.bytes(1));
    } catch (const StoreError&) {
      ++damaged;
    }
  }
  if (damaged > 0) {
    journal_damage_.push_back(
        fmt::format("{} records of the journal in {} are damaged, so some samples are missing",
                    damaged, (folder_ / kDatabaseName).string()));
  }
  head_ = std::make_unique<RecentRows>(head ? head->epoch() + 1 : 1);
  head_started_ = clock();
}

Database EmbeddedStore::reader() const {
  return {folder_ / kDatabaseName, Database::Access::kRead};
}

void EmbeddedStore::transact(const std::function<void(Database&)>& change) {
  const std::scoped_lock writing(writing_);
  Transaction transaction(database_.value());
  change(*database_);
  transaction.commit();
}

std::vector<std::string> EmbeddedStore::write(Batch&& batch) {
  Batch::Content content = std::move(batch).finish();
  const Time now = clock();
  size_t rows = 0;
  for (const Track& track : content.tracks) rows += track.numbers.size() / row_width(track.key);
  std::vector<Block> blocks;
  if (content.numbers >= kNumbersPastJournal) {
    blocks = write_blocks(block_folder(), pointers_to(content.tracks), now);
    content.tracks.clear();
  }

  const std::scoped_lock writing(writing_);
  RecentRows::Change change;
  try {
    if (head_->numbers() > 2 * kNumbersInHead)
      throw StoreError("samples come faster than blocks can be written");
    change = head_->plan(content.tracks, options_.most_series);
    Database& database = database_.value();
    Transaction transaction(database);
    if (!change.record.empty())
      database
          .query("INSERT INTO journal (epoch, body) VALUES (?, ?)", head_->epoch(),
                 Blob{change.record})
          .run();
    write_records(database, content, now);
    transaction.commit();
  } catch (const StoreError&) {
    for (const Block& block : blocks) remove_block(block);
    throw;
  }
  {
    const std::scoped_lock memory(memory_);
    head_->apply(change, content.tracks);
    blocks_.insert(blocks_.end(), blocks.begin(), blocks.end());
  }
  rows_written_ += rows;
  note_written(content);
  if (change.refused > 0) {
    content.refusals.push_back(fmt::format(
        "left out {} new series, since there are {} already; raise limits.series if that is meant",
        change.refused, options_.most_series));
  }
  return std::move(content.refusals);
}

std::vector<std::string> EmbeddedStore::replay(const Selection& selection, Sink& sink) const {
  const Interval rows{std::max(selection.period.from, selection.rows_from),
                      selection.period.to + selection.rows_after};
  std::vector<Block> blocks;
  std::vector<std::shared_ptr<const RecentRows>> frozen;
  std::deque<Track> recent;
  if (rows.from <= rows.to) {
    const std::scoped_lock memory(memory_);
    std::ranges::copy_if(blocks_, std::back_inserter(blocks), [&](const Block& block) {
      return block.period.from <= rows.to && block.period.to >= rows.from;
    });
    frozen = frozen_;
    recent = head_->tracks();
  }
  std::vector<std::string> damage = journal_damage_;
  TrackReplay tracks(rows, sink);
  for (const Block& block : blocks) {
    std::string problem = read_block(block, [&](const TrackPiece& piece) { tracks.add(piece); });
    const bool expired = options_.retention > 0 &&
                         std::max(block.period.to, block.written) < clock() - options_.retention;
    if (!problem.empty() && !expired) damage.push_back(std::move(problem));
  }
  const auto add_all = [&](const std::deque<Track>& all) {
    for (const Track& track : all) {
      if (!track.numbers.empty()) tracks.add({track.key, track.numbers});
    }
  };
  for (const auto& head : frozen) add_all(head->tracks());
  add_all(recent);
  std::ranges::move(replay_records(selection, std::move(tracks).finish(), sink),
                    std::back_inserter(damage));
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
  StoreFigures figures{head_->tracks().size(), rows_written_, blocks_.size()};
  for (const Block& block : blocks_) figures.block_bytes += block.bytes;
  return figures;
}

void EmbeddedStore::maintain() {
  // First, so that a full disk has room again.
  expire();
  const double longest_wait = std::min(options_.seconds_between_blocks,
                                       options_.retention > 0 ? options_.retention : kForever);
  bool due = false;
  {
    const std::scoped_lock memory(memory_);
    due = !frozen_.empty() || head_->numbers() > kNumbersInHead ||
          std::abs(clock() - head_started_) >= longest_wait;
  }
  if (due) seal();
}

void EmbeddedStore::seal() {
  const std::scoped_lock sealing(sealing_);
  // What could not be written before goes first, so that a failing disk does not pile up heads.
  for (const bool current : {false, true}) {
    std::vector<std::shared_ptr<const RecentRows>> heads;
    {
      const std::scoped_lock both(writing_, memory_);
      if (current && head_->numbers() > 0)
        frozen_.emplace_back(
            std::exchange(head_, std::make_unique<RecentRows>(head_->epoch() + 1)));
      if (current) head_started_ = clock();
      heads = frozen_;
    }
    for (const auto& head : heads) {
      const std::vector<Block> blocks =
          write_blocks(block_folder(), pointers_to(head->tracks()), clock());
      {
        const std::scoped_lock memory(memory_);
        blocks_.insert(blocks_.end(), blocks.begin(), blocks.end());
        frozen_.erase(frozen_.begin());
      }
      transact([&](Database& database) {
        database.query("DELETE FROM journal WHERE epoch <= ?", head->epoch()).run();
      });
    }
  }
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

void EmbeddedStore::back_up(const std::filesystem::path& to) const {
  namespace fs = std::filesystem;
  make_folder(to);
  if (!fs::is_empty(to)) throw InputError(to.string() + " is not empty: give a new folder");
  // The journal first, as in opening. It gets its name last, so that half a backup is no store.
  const fs::path unfinished = fs::absolute(to / "store.db.part");
  reader().query("VACUUM INTO ?", unfinished.string()).run();
  sync_to_disk(unfinished);
  for (const Block& block : list_blocks(block_folder())) {
    const fs::path copy = to / block.path.lexically_relative(folder_);
    make_folder(copy.parent_path());
    std::error_code error;
    fs::copy_file(block.path, copy, error);
    if (error == std::errc::no_such_file_or_directory) continue;
    if (error)
      throw StoreError(fmt::format("cannot copy {} to {}: {}", block.path.string(), to.string(),
                                   error.message()));
    for (const fs::path& path : {copy, copy.parent_path(), to / "blocks"}) sync_to_disk(path);
  }
  fs::rename(unfinished, to / kDatabaseName);
  sync_to_disk(to);
}

}  // namespace yg
