#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>

#include "store/blocks.h"
#include "store/folder_lock.h"
#include "store/store.h"

namespace yg {

class RecentRows;

// A store in one folder.
class EmbeddedStore final : public Store {
 public:
  // One process may write, and any number may read beside it. A reader sees the samples that there
  // were when it opened. Throws InputError for a folder that cannot be used.
  EmbeddedStore(std::filesystem::path folder, Database::Access access, StoreOptions options = {});
  ~EmbeddedStore() override;

  std::vector<std::string> write(Batch&& batch) override;
  std::vector<std::string> replay(const Selection& selection, Sink& sink) const override;
  [[nodiscard]] Time reach(Time to, uint64_t bytes) const override;
  [[nodiscard]] StoreFigures figures() const override;
  void maintain() override;
  void seal() override;
  void transact(const std::function<void(Database&)>& change) override;
  [[nodiscard]] Database reader() const override;

  // A whole store in a new folder, with all that was written before the call.
  void back_up(const std::filesystem::path& to) const;

 private:
  void restore_journal(Database& database);
  void expire();
  [[nodiscard]] std::filesystem::path block_folder() const { return folder_ / "blocks"; }

  const std::filesystem::path folder_;
  std::optional<FolderLock> lock_;
  std::vector<std::string> journal_damage_;
  std::atomic<uint64_t> rows_written_ = 0;

  // Taken in this order. Changing `head_` takes the last two, so either is enough to read it.
  std::mutex sealing_;
  std::mutex writing_;
  // SQLite 3.40 may corrupt a file that two connections write or checkpoint.
  std::optional<Database> database_;
  mutable std::mutex memory_;
  std::unique_ptr<RecentRows> head_;
  Time head_started_ = 0;
  // Heads that wait to become blocks, oldest first.
  std::vector<std::shared_ptr<const RecentRows>> frozen_;
  std::vector<Block> blocks_;
};

}  // namespace yg
