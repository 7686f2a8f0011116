// Opening and copying an embedded store. The embedded_*.cpp beside this file write, read and tend
// it.

#include "store/embedded_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/error.h"
#include "store/recent_rows.h"
#include "store/recent_series.h"
#include "store/schema.h"
#include "store/series_frame.h"
#include "store/series_replay.h"
#include "store/store_error.h"

namespace yg {
namespace {

constexpr std::string_view kDatabaseName = "store.db";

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
    : Store(std::move(options)),
      folder_(std::move(folder)),
      series_(std::make_unique<RecentSeries>(options_.most_series)) {
  const std::filesystem::path file = folder_ / kDatabaseName;
  try {
    if (access == Database::Access::kWrite) {
      open_for_writing();
    } else if (std::error_code error; !std::filesystem::exists(file, error) && !error) {
      throw InputError(fmt::format(
          "{} holds no store. 'yieldgraph serve' and 'import' make one; give files with --from.",
          folder_.string()));
    }
    Database database = reader();
    require_readable_format(database, file.string());
    restore(database);
  } catch (const StoreError& error) {
    throw InputError(error.what());
  }
}

EmbeddedStore::~EmbeddedStore() = default;

void EmbeddedStore::open_for_writing() {
  const std::filesystem::path file = folder_ / kDatabaseName;
  make_folder(block_folder());
  lock_.emplace(folder_);
  database_.emplace(file, Database::Access::kWrite);
  // Debian's SQLite would otherwise overwrite every record of the journal as it is deleted.
  database_->execute(
      "PRAGMA page_size = 16384; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF");
  if (database_->number("PRAGMA page_count") == 0)
    database_->execute("PRAGMA auto_vacuum = INCREMENTAL");
  migrate(*database_, file.string());
  database_->execute("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864");
  remove_unfinished_blocks(block_folder());
  sync_to_disk(folder_);
}

void EmbeddedStore::restore(Database& database) {
  // The journal is taken first: what leaves it is in a block by then.
  const Transaction one_moment(database);
  if (const auto newest = database.number("SELECT last FROM spans WHERE job = ''"))
    newest_ = *newest;
  blocks_ = list_blocks(block_folder());
  for (const Block& block : blocks_) oldest_row_ = std::min(oldest_row_, block.period.from);
  load_recent_blocks();
  restore_journals(database);
  head_started_ = clock();
}

void EmbeddedStore::load_recent_blocks() {
  const Interval period{raise_floor(), kForever};
  if (period.from == kForever) return;
  SeriesStore& store = *series_->store();
  memory_damage_ = read_blocks(
      period, {[&](const TrackPiece& piece) {
                 if (is_series(piece.key)) append_piece(piece, period, store);
               },
               [&](std::string_view frame) { load_series_frame(frame, {period, true}, store); }});
  // So that only what the journal adds is open, and goes to the next block.
  for (Series* series : store.to_tend()) series->close(store.timelines(), {});
}

void EmbeddedStore::restore_journals(Database& database) {
  size_t damaged = 0;
  int64_t last_epoch = 0;
  const auto each_record = [&](std::string_view table, const auto& begin_epoch,
                               const auto& restore) {
    std::optional<int64_t> epoch;
    for (Statement records =
             database.query(fmt::format("SELECT epoch, body FROM {} ORDER BY id", table));
         records.next();) {
      if (std::exchange(epoch, records.integer(0)) != records.integer(0))
        begin_epoch(records.integer(0));
      last_epoch = std::max(last_epoch, records.integer(0));
      try {
        restore(records.bytes(1));
      } catch (const StoreError&) {
        ++damaged;
      }
    }
  };
  SeriesStore& store = *series_->store();
  std::vector<std::shared_ptr<RecentRows>> heads;
  each_record(
      "journal", [&](int64_t epoch) { heads.push_back(std::make_shared<RecentRows>(epoch)); },
      [&](std::string_view record) { heads.back()->restore(record); });
  for (const auto& head : heads) {
    frozen_.emplace_back(head);
    head->take_series([&](const Track& track) {
      try {
        append_piece({track.key, track.numbers}, {}, store);
      } catch (const StoreError&) {
        ++damaged;
      }
    });
  }
  std::optional<SeriesJournalReader> series;
  if (database.number("SELECT 1 FROM sqlite_schema WHERE name = 'series_journal'")) {
    each_record(
        "series_journal", [&](int64_t /*epoch*/) { series.emplace(store); },
        [&](std::string_view record) { series.value().restore(record); });
  }
  if (damaged > 0) {
    journal_damage_.push_back(
        fmt::format("{} records of the journal in {} are damaged, so some samples are missing",
                    damaged, (folder_ / kDatabaseName).string()));
  }
  head_ = std::make_unique<RecentRows>(last_epoch + 1);
  if (last_epoch == 0) return;
  closing_from_ = -kForever;
  for (const Series* one : store.to_tend()) oldest_row_ = std::min(oldest_row_, one->seen().from);
  for (const auto& head : heads) {
    for (const Track& track : head->tracks()) {
      for (size_t at = 0; at < track.numbers.size(); at += row_width(track.key))
        oldest_row_ = std::min(oldest_row_, track.numbers[at]);
    }
  }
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
