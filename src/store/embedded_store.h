#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>

#include "store/blocks.h"
#include "store/folder_lock.h"
#include "store/group_commit.h"
#include "store/store.h"

namespace yg {

class RecentRows;
class RecentSeries;

// A store in one folder.
class EmbeddedStore final : public Store {
 public:
  // One process may write, and any number may read beside it. A reader sees the samples that there
  // were when it opened. Throws InputError for a folder that cannot be used.
  EmbeddedStore(std::filesystem::path folder, Database::Access access, StoreOptions options = {});
  ~EmbeddedStore() override;

  std::vector<std::string> write(Batch&& batch) override;
  std::vector<std::string> replay(const Selection& selection, Sink& sink) const override;
  Replayed replay_in_bulk(const Selection& selection, Sink& sink, SeriesStore& series,
                          StepTables* steps) const override;
  [[nodiscard]] std::shared_ptr<const SpellingTable> spellings() const override;
  [[nodiscard]] std::optional<Recent> recent() const override;
  std::vector<std::string> follow_rows(const RowFollower& follower) override;
  [[nodiscard]] Time reach(Time to, uint64_t bytes) const override;
  [[nodiscard]] StoreFigures figures() const override;
  void maintain() override;
  void seal() override;
  void transact(const std::function<void(Database&)>& change) override;
  [[nodiscard]] Database reader() const override;

  // A whole store in a new folder, with all that was written before the call.
  void back_up(const std::filesystem::path& to) const;

 private:
  // Where the rows of a period are.
  struct Holdings;

  void open_for_writing();
  void restore(Database& database);
  void load_recent_blocks();
  void restore_journals(Database& database);
  void write_together(std::span<Batch::Content* const> contents);
  void write_to_journal(Batch::Content& content);
  void write_in_blocks(Batch::Content& content, Time now);
  // With `writing_` held. It leaves only the rows of jobs in `content`.
  void commit(Batch::Content& content, Time now);
  // What waits for a block, as a share of the most that should.
  [[nodiscard]] double backlog() const;
  [[nodiscard]] Holdings holdings_of(Interval period, bool with_series) const;
  std::vector<std::string> read(const Holdings& holdings, const BlockVisitor& visitor) const;
  std::vector<std::string> read_blocks(Interval period, const BlockVisitor& visitor) const;
  void close_epoch();
  void save_closed();
  void forget_old_samples();
  void expire();
  // Raises `floor_` as far as the newest data, or `newer`, allows. Returns it.
  Time raise_floor(Time newer = -kForever);
  [[nodiscard]] Time floor() const;
  [[nodiscard]] std::filesystem::path block_folder() const { return folder_ / "blocks"; }

  const std::filesystem::path folder_;
  std::optional<FolderLock> lock_;
  std::vector<std::string> journal_damage_;
  // Of the blocks that were read into memory.
  std::vector<std::string> memory_damage_;
  std::atomic<uint64_t> rows_written_ = 0;
  std::atomic<uint64_t> news_ = 0;

  GroupCommit<Batch::Content> commits_{[this](auto contents) { write_together(contents); }};

  // The four locks are taken in this order.
  std::mutex sealing_;
  // The journal's epochs up to this one are in `unsaved_` or in blocks.
  std::optional<int64_t> closed_epoch_;
  bool mostly_lapsed_ = false;

  // For the series' timelines, and so that a reader finds each sample either open or in a block.
  mutable std::mutex closing_;

  std::mutex writing_;
  // SQLite 3.40 may corrupt a file that two connections write or checkpoint.
  std::optional<Database> database_;
  const std::unique_ptr<RecentSeries> series_;
  RowFollower follower_;
  std::optional<double> last_fact_;

  // Changing `head_` takes `writing_` too, so either is enough to read it.
  mutable std::mutex memory_;
  std::unique_ptr<RecentRows> head_;
  Time head_started_ = 0;
  uint64_t sealed_revision_ = 0;
  uint64_t open_samples_ = 0;
  // From the end of the first write of those samples, to the newest.
  Interval open_period_;
  Time head_from_ = kForever;
  // The earliest open sample: of this epoch, and of those that are being closed.
  Time open_from_ = kForever;
  Time closing_from_ = kForever;
  // Heads that wait to become blocks, oldest first.
  std::vector<std::shared_ptr<const RecentRows>> frozen_;
  // Blocks that are not yet on disk. May be null.
  std::shared_ptr<const std::vector<BlockContent>> unsaved_;
  std::vector<Block> blocks_;
  // Memory has every sample from `floor_` on, and the store no row before `oldest_row_`.
  Time floor_ = -kForever;
  Time oldest_row_ = kForever;
};

}  // namespace yg
