#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "catalog/catalog.h"
#include "remote/history/query_api.h"
#include "remote/history/selection.h"
#include "series/series_store.h"

namespace yg {

// A server's copy of its jobs' recent samples, so that a round asks the engine only for what is
// new. For one thread, though any may read the series.
class FollowedSamples {
 public:
  struct Wanted {
    std::span<const remote::Selection> plan;
    // The engine had not said that anything was missing when the plan was made.
    bool plan_is_whole = true;
    // It ends with the newest data that is known of.
    Interval period;
    // Samples from here on have come late.
    Time late_from = kForever;
  };

  explicit FollowedSamples(const Catalog& catalog) : catalog_(catalog) {}

  // If it throws InputError, or the answers are partial, a later call reads what was missed. So it
  // does where there is more of the past than one round has time for.
  void catch_up(remote::QueryApi& api, const Wanted& wanted);
  [[nodiscard]] bool is_behind() const { return !backlog_.empty() || !owed_.empty(); }

  // They may begin before the period.
  [[nodiscard]] std::shared_ptr<const SeriesStore> series() const { return series_; }
  // It rises with every change.
  [[nodiscard]] uint64_t revision() const { return revision_; }
  [[nodiscard]] Time newest() const { return newest_; }

 private:
  // Hashes of a plan's subjects, each with its metrics.
  using Parts = std::set<size_t>;
  // The past of series that are new to this server.
  struct Backlog {
    std::vector<remote::Selection> plan;
    Interval unread;
  };

  // Returns how many samples the answers had.
  uint64_t read(remote::QueryApi& api, std::span<const remote::Selection> plan, Interval period);
  // False where the last plan had all of this one.
  bool note_news(std::span<const remote::Selection> plan, Interval past);
  void owe(Interval period);
  void read_backlog(remote::QueryApi& api, const Wanted& wanted, uint64_t most_samples);
  void forget_before(Time from);

  const Catalog& catalog_;
  std::shared_ptr<SeriesStore> series_ = std::make_shared<SeriesStore>();
  Parts parts_;
  uint64_t round_ = 0;
  uint64_t revision_ = 0;
  Time newest_ = -kForever;
  Time kept_from_ = -kForever;
  // The start of the slice of the past that was last read again.
  Time swept_to_ = kForever;
  std::list<Backlog> backlog_;
  // Where any series may lack samples.
  Interval owed_ = kNever;
};

}  // namespace yg
