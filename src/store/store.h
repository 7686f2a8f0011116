#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/clock.h"
#include "series/step_table.h"
#include "store/batch.h"
#include "store/database.h"

namespace yg {

class SeriesStore;

struct StoreOptions {
  // In seconds after the later of the data's time and its arrival. 0 keeps everything.
  double retention = 30 * 86400.0;
  // The same for the graph, events and incidents. It is never less than `retention`.
  double history = 400 * 86400.0;
  // Since the last block was written.
  size_t most_series = 10'000'000;
  double seconds_between_blocks = 600;
  // How much of the newest data an embedded store also has in memory, for `recent`.
  double seconds_in_memory = 0;
  std::function<Time()> clock = wall_clock;
};

// What a question needs. Both ends of a period are inside.
struct Selection {
  Interval period;
  // Samples and steps are read only from here on.
  Time rows_from = -kForever;
  // And for this many seconds past the period.
  double rows_after = 0;
  // Its records are read whatever their time. May be empty.
  std::string job;
  // Samples up to an hour outside the period may be read too, where that is quicker.
  bool roughly = false;
};

// What a store has in memory. The series grow as samples come.
struct Recent {
  std::shared_ptr<const SeriesStore> series;
  // Every sample from here on is there. -kForever where there are no earlier rows.
  Time from = kForever;
  // It rises when facts or series change in a way that is more than a further sample.
  uint64_t news = 0;
};

// Hears of steps, heartbeats and calls. Those before `from` are of no interest.
using RowFollower = std::function<void(std::span<const Track> tracks, Time from)>;

// What a view must know besides its data.
struct Replayed {
  std::vector<std::string> damage;
  // What a remote server says that it has left out.
  std::vector<std::string> gaps;
  // Later than was asked for, where there were too many samples.
  Time rows_from = -kForever;
  // Where only some jobs' data was read: the time up to which that of others went on.
  std::optional<Time> newest;
};

struct StoreFigures {
  uint64_t series = 0;
  uint64_t rows_written = 0;
  uint64_t blocks = 0;
  uint64_t block_bytes = 0;
};

// One cluster's data. See docs/store.md. This class has the tables that every kind of store keeps,
// and each kind keeps samples and steps in its own way. Any thread may call any method, and what
// cannot be done now is a StoreError.
class Store {
 public:
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  // It survives a kill when this returns. The result says what was left out, and why.
  virtual std::vector<std::string> write(Batch&& batch) = 0;
  // Tells the sink what was written. The result says what is damaged, and so missing.
  virtual std::vector<std::string> replay(const Selection& selection, Sink& sink) const = 0;
  // The same, except that a store may leave out what does not bear on the selection's job.
  virtual Replayed replay_for_view(const Selection& selection, Sink& sink) const {
    return {replay(selection, sink)};
  }
  // The same, except that a store may put samples straight into `series`, and steps into `steps`
  // unless that is null.
  virtual Replayed replay_in_bulk(const Selection& selection, Sink& sink, SeriesStore& /*series*/,
                                  StepTables* /*steps*/) const {
    return replay_for_view(selection, sink);
  }
  // The part of `replay` that is no row. `jobs` are those that had rows.
  std::vector<std::string> replay_records(const Selection& selection, std::set<std::string> jobs,
                                          Sink& sink) const;
  // The jobs and pods that have not ended.
  void open_records(Sink& sink) const;

  // For a Batch. May be null.
  [[nodiscard]] virtual std::shared_ptr<const SpellingTable> spellings() const { return nullptr; }
  // Nothing for a store that keeps none.
  [[nodiscard]] virtual std::optional<Recent> recent() const { return std::nullopt; }
  // Tells the follower the rows of the recent time, and then those of each write, until another
  // takes its place. The result says what is damaged.
  virtual std::vector<std::string> follow_rows(const RowFollower& /*follower*/) { return {}; }

  // The first and last time of a job's data, or of all data for "".
  [[nodiscard]] std::optional<Interval> span_of(const std::string& job) const;
  // For a job that only the joins know of.
  static void widen_span(Database& database, const std::string& job, Interval times);
  // The time of the newest data, though never later than the clock.
  [[nodiscard]] virtual std::optional<Time> newest() const;
  // How far back from `to` the blocks can be read before they exceed `bytes`, or -kForever.
  [[nodiscard]] virtual Time reach(Time to, uint64_t bytes) const = 0;
  [[nodiscard]] Time clock() const { return options_.clock(); }
  // It rises with every write.
  [[nodiscard]] virtual uint64_t revision() const { return revision_; }
  [[nodiscard]] virtual StoreFigures figures() const = 0;

  // Writes a block if one is due, and removes what has expired.
  virtual void maintain() = 0;
  // Moves all recent rows to blocks.
  virtual void seal() = 0;

  // For the tables of other layers. `change` runs in one transaction, and other writes wait for it.
  virtual void transact(const std::function<void(Database&)>& change) = 0;
  // For the incidents and the outbox, which writes never touch and so need not wait for.
  virtual void transact_beside_writes(const std::function<void(Database&)>& change) {
    transact(change);
  }
  [[nodiscard]] virtual Database reader() const = 0;

 protected:
  explicit Store(StoreOptions options) : options_(std::move(options)) {}

  // Within a write's transaction: its facts, its spans and the hours that it touches. True
  // where a source's state changed.
  bool write_records(Database& database, Batch::Content& content, Time now) const;
  // Once that is committed.
  void note_written(const Batch::Content& content);
  // What ended before the result has expired. Nothing where it is too soon to look again. For one
  // thread at a time.
  std::optional<Time> expiry_due();
  // Within a transaction. `oldest` is from `expiry_due`.
  void expire_records(Database& database, Time oldest) const;

  const StoreOptions options_;
  std::atomic<uint64_t> revision_ = 0;
  std::atomic<Time> newest_ = -kForever;

 private:
  Time expired_at_ = -kForever;
};

}  // namespace yg
