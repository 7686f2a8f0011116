#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "store/batch.h"
#include "store/series_journal.h"
#include "store/spelling_table.h"

namespace yg {

// The series that a store has in memory, and the way of a write into them. For one thread at a
// time, except where it says otherwise.
class RecentSeries {
 public:
  // What a write would do.
  struct Change {
    std::string record;
    std::vector<Batch::Recalled> samples;
    // Here each lesson names a series of the store.
    std::vector<Batch::Lesson> lessons;
    size_t refused = 0;
  };

  explicit RecentSeries(size_t most_series) : most_series_(most_series) {}

  // Takes the samples and lessons out of `content`. `others` count against the limit on series.
  // `apply` or `abandon` must follow.
  Change plan(Batch::Content& content, size_t others);
  // True where a join might now come out otherwise, as Series::append tells.
  bool apply(const Change& change);
  void abandon() { journal_.settle(false); }
  // Later records name their series afresh. With `compact`, those that have no samples go.
  void begin_epoch(bool compact);

  [[nodiscard]] size_t series_planned() const { return journal_.series_named(); }

  // For any thread.
  [[nodiscard]] std::shared_ptr<SeriesStore> store() const;
  [[nodiscard]] std::shared_ptr<const SpellingTable> spellings() const;
  [[nodiscard]] size_t series_in_epoch() const { return in_epoch_; }

 private:
  void learn(const std::vector<Batch::Lesson>& lessons);
  void publish(std::shared_ptr<SeriesStore> store, std::shared_ptr<SpellingTable> spellings);

  const size_t most_series_;
  // Held to replace these two, and by other threads to copy them.
  mutable std::mutex mutex_;
  std::shared_ptr<SeriesStore> store_ = std::make_shared<SeriesStore>();
  std::shared_ptr<SpellingTable> spellings_ = std::make_shared<SpellingTable>(store_);
  SeriesJournalWriter journal_;
  std::atomic<size_t> in_epoch_ = 0;
  size_t epochs_ = 0;
};

}  // namespace yg
