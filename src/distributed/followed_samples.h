#pragma once

#include <cstdint>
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

  // If it throws InputError, or the answers are partial, a later call reads what was missed.
  void catch_up(remote::QueryApi& api, const Wanted& wanted);

  // They may begin before the period.
  [[nodiscard]] std::shared_ptr<const SeriesStore> series() const { return series_; }
  // It rises with every change.
  [[nodiscard]] uint64_t revision() const { return revision_; }
  [[nodiscard]] Time newest() const { return newest_; }

 private:
  // Hashes of a plan's subjects, each with its metrics.
  using Parts = std::set<size_t>;

  void read(remote::QueryApi& api, std::span<const remote::Selection> plan, Interval period,
            SeriesStore& into);
  // False, with nothing changed, where the answers were partial.
  bool start_afresh(remote::QueryApi& api, const Wanted& wanted);
  // The part of the plan that the last one did not have.
  std::vector<remote::Selection> news_in(std::span<const remote::Selection> plan,
                                         Parts& parts) const;
  void forget_before(Time from);

  const Catalog& catalog_;
  std::shared_ptr<SeriesStore> series_ = std::make_shared<SeriesStore>();
  Parts parts_;
  size_t most_parts_ = 0;
  uint64_t round_ = 0;
  uint64_t revision_ = 0;
  Time newest_ = -kForever;
  // The period's start when all was last read, and when old samples last went.
  Time fresh_from_ = -kForever;
  Time kept_from_ = -kForever;
  // From here on, something may have been missed.
  Time owed_from_ = kForever;
};

}  // namespace yg
