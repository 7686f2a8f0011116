#include "ledger/accounting/save_writes.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/statistics.h"
#include "analysis/survey.h"
#include "ledger/accounting/save_rhythm.h"

namespace yg::ledger {
namespace {

struct Burst {
  size_t begin = 0;
  size_t end = 0;
  // Beyond the device's usual trickle.
  double requests = 0;

  // Storage and GPUs are scraped at different moments, so its dip may lie a bin to either side.
  [[nodiscard]] size_t first_near() const { return begin - std::min<size_t>(begin, 1); }
  [[nodiscard]] size_t end_near(size_t bins) const { return std::min(bins, end + 1); }
};

// One device's bursts that are as large as a whole save.
class DeviceBursts {
 public:
  // What is written before `first_work` is start-up, such as a copy of the data.
  DeviceBursts(const Values& rates, const Grid& grid, size_t first_work)
      : rates_(rates), grid_(grid), trickle_(quantile(rates, 0.1)) {
    constexpr double kFewestRequests = 200;
    constexpr double kWholeShare = 0.7;
    const double threshold = 3 * trickle_ + 0.01 * quantile(rates, 1);
    for (size_t bin = 0; bin < rates.size(); ++bin) {
      if (!(rates[bin] > threshold)) continue;
      if (list_.empty() || list_.back().end != bin) list_.push_back({bin, bin});
      ++list_.back().end;
      list_.back().requests += requests_in(bin);
    }
    std::erase_if(list_, [&](const Burst& burst) {
      return burst.begin <= first_work || burst.requests < kFewestRequests;
    });
    if (list_.empty()) return;
    Values sizes;
    for (const Burst& burst : list_) sizes.push_back(burst.requests);
    // By weight, since logs make many small bursts; and low, since two saves may run into one.
    usual_ = weighted_quantile(sizes, sizes, 0.25);
    std::erase_if(list_, [&](const Burst& burst) { return burst.requests < kWholeShare * usual_; });
  }

  [[nodiscard]] const std::vector<Burst>& list() const { return list_; }

  // Whether the job paused for most of them, which it does not for logs or a cache.
  [[nodiscard]] bool go_with(const Mask& dips) const {
    const auto paused = std::ranges::count_if(list_, [&](const Burst& burst) {
      for (size_t bin = burst.first_near(); bin < burst.end_near(dips.size()); ++bin) {
        if (dips[bin]) return true;
      }
      return false;
    });
    return 2 * paused > std::ssize(list_);
  }

  // When half a save was still to be written.
  [[nodiscard]] Time middle_of_last() const {
    const Burst& last = list_.back();
    double left = usual_ / 2;
    size_t bin = last.end - 1;
    for (; bin > last.begin && requests_in(bin) < left; --bin) left -= requests_in(bin);
    return grid_.span_of(bin).to - grid_.step * left / requests_in(bin);
  }

 private:
  [[nodiscard]] double requests_in(size_t bin) const {
    return (rates_[bin] - trickle_) * grid_.step;
  }

  const Values& rates_;
  const Grid& grid_;
  double trickle_;
  double usual_ = 0;
  std::vector<Burst> list_;
};

}  // namespace

WrittenSaves find_written_saves(const Scope& scope, const Activity& activity) {
  const size_t bins = scope.grid.bins;
  const Mask dips = dipped_bins(activity);
  size_t first_work = 0;
  while (first_work < bins && !activity.busy(first_work)) ++first_work;
  WrittenSaves saves{Mask(bins, false)};
  Values lasts;
  Values lone;
  for (const EntityKind kind : {EntityKind::kDisk, EntityKind::kVolume}) {
    for (const Values& rates : read_sample(scope, kind, "writes")) {
      const DeviceBursts bursts(rates, scope.grid, first_work);
      if (!bursts.go_with(dips)) continue;
      (bursts.list().size() > 1 ? lasts : lone).push_back(bursts.middle_of_last());
      for (const Burst& burst : bursts.list()) {
        for (size_t bin = burst.first_near(); bin < burst.end_near(bins); ++bin)
          saves.bins[bin] = dips[bin];
      }
    }
  }
  saves.repeated = !lasts.empty();
  if (!saves.repeated) lasts = std::move(lone);
  if (!lasts.empty()) saves.last = median(lasts);
  return saves;
}

}  // namespace yg::ledger
