#pragma once

#include <atomic>
#include <cstdint>

#include "catalog/catalog.h"
#include "distributed/forwarder.h"
#include "distributed/shared_config.h"
#include "store/group_commit.h"
#include "store/postgres.h"
#include "store/store.h"

namespace yg {

// Samples in the site's metrics engine, and all else in PostgreSQL. Any number of processes may
// have it open. See docs/distributed.md.
class SharedStore final : public Store {
 public:
  // Makes or upgrades the tables. Throws InputError. The catalogue must outlive it.
  SharedStore(SharedConfig config, const Catalog& catalog, StoreOptions options = {});

  std::vector<std::string> write(Batch&& batch) override;
  // The engine's gaps count as damage here.
  std::vector<std::string> replay(const Selection& selection, Sink& sink) const override;
  Replayed replay_for_view(const Selection& selection, Sink& sink) const override;
  // These three give what was last known while the database is away.
  [[nodiscard]] std::optional<Time> newest() const override;
  [[nodiscard]] uint64_t revision() const override;
  [[nodiscard]] StoreFigures figures() const override;
  [[nodiscard]] Time reach(Time to, uint64_t bytes) const override;
  // One server of a team is enough for these two.
  void maintain() override;
  void seal() override;
  void transact(const std::function<void(Database&)>& change) override;
  void transact_beside_writes(const std::function<void(Database&)>& change) override;
  [[nodiscard]] Database reader() const override;

  // The facts of the selection, and an outline of its rows: enough to say which job runs where.
  void outline(const Selection& selection, Sink& sink) const;
  // The rows that were written under `names`, or all for null, and the facts.
  Replayed replay_all_but_samples(const Selection& selection, const std::set<std::string>* names,
                                  Sink& sink) const;

  struct Lateness {
    // The oldest sample that was forwarded late, or kForever.
    Time from = kForever;
    // For the next call.
    Time checked = -kForever;
  };
  [[nodiscard]] Lateness late_samples(const Lateness& last) const;
  // The engine has samples up to this time, which need not have come through any of our servers.
  void note_samples(Time newest);
  // For `figures` and `reach`.
  void note_sizes(uint64_t followed_series, uint64_t gpus_of_cluster);

  [[nodiscard]] const SharedConfig& config() const { return config_; }
  [[nodiscard]] const Postgres& postgres() const { return postgres_; }

 private:
  struct Write;
  void commit(std::span<Write* const> writes);
  void look_for_samples();
  [[nodiscard]] Interval period_of_samples(const Selection& selection) const;

  const SharedConfig config_;
  const Catalog& catalog_;
  const Postgres postgres_;
  Forwarder forwarder_;
  GroupCommit<Write> commits_;
  std::atomic<uint64_t> rows_written_ = 0;
  std::atomic<uint64_t> followed_series_ = 0;
  std::atomic<uint64_t> gpus_ = 0;
  mutable std::atomic<Time> known_newest_ = -kForever;
  mutable std::atomic<uint64_t> known_revision_ = 0;
  mutable std::atomic<uint64_t> known_blocks_ = 0;
  mutable std::atomic<uint64_t> known_bytes_ = 0;
};

}  // namespace yg
