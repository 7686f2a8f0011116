#include "analysis/anomaly/siblings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/statistics.h"
#include "analysis/survey.h"
#include "model/quantity.h"

namespace yg {
namespace {

// Sound drives in Alibaba's Perseus data are up to 1.3 times slower than their host's median.
constexpr double kClearRatio = 1.45;
// Drives of one batch wear alike, so beside a clear case a lesser one is worth naming.
constexpr double kSuspectRatio = 1.22;
constexpr double kLikeLoad = 1.3;
constexpr size_t kFewestSiblings = 4;
constexpr size_t kFewestBins = 20;

struct Drive {
  EntityRef entity = kNoEntity;
  // In the subgraph's list of drives.
  size_t place = 0;
  Values requests;
  double load = 0;
  Values latency;
};

// Where no such group can be among them, their latencies need not be read.
bool has_like_loads(std::span<const Drive> drives) {
  return std::ranges::any_of(drives, [&](const Drive& least) {
    return std::ranges::count_if(drives, [&](const Drive& other) {
             return other.load >= least.load &&
                    other.load < 1.01 * kLikeLoad * kLikeLoad * least.load;
           }) >= static_cast<std::ptrdiff_t>(kFewestSiblings);
  });
}

// The drives that report the signal, host by host, where a host has enough of them.
struct Families {
  Families(const Scope& scope, const Signal& signal) {
    const auto disks = scope.subgraph.of(EntityKind::kDisk);
    std::vector<std::tuple<EntityRef, EntityRef, size_t>> all;
    Survey::of(scope, EntityKind::kDisk).each_reporter(signal, [&](size_t place, Bounds) {
      all.emplace_back(scope.graph.owner_of(disks[place]), disks[place], place);
    });
    if (!std::ranges::is_sorted(all)) std::ranges::sort(all);
    for (size_t first = 0, end = 0; first < all.size(); first = end) {
      while (end < all.size() && std::get<0>(all[end]) == std::get<0>(all[first])) ++end;
      if (end - first < kFewestSiblings) continue;
      for (const auto& [host, drive, place] : std::span(all).subspan(first, end - first)) {
        drives.push_back(drive);
        places.push_back(place);
      }
      starts.push_back(drives.size());
    }
  }

  [[nodiscard]] size_t count() const { return starts.size() - 1; }

  std::vector<EntityRef> drives;
  std::vector<size_t> places;
  // Where each family begins in those, and the last one ends.
  std::vector<size_t> starts = {0};
};

void compare(const Scope& scope, const Check& check, std::vector<Drive> drives,
             std::vector<Anomaly>& into) {
  Values loads;
  for (const Drive& drive : drives) loads.push_back(drive.load);
  const double usual_load = median(loads);
  std::erase_if(drives, [&](const Drive& drive) {
    return !(std::abs(std::log(drive.load / usual_load)) < std::log(kLikeLoad));
  });
  if (drives.size() < kFewestSiblings) return;
  Values means;
  std::vector<Values> rows;
  for (Drive& drive : drives) {
    means.push_back(mean(drive.latency));
    rows.push_back(std::move(drive.latency));
  }
  const double usual = median(means);
  if (!(quantile(means, 1) >= kClearRatio * usual)) return;
  const Values peers = across(rows);
  const Signal& signal = scope.catalog.signal(check.signal);
  for (size_t i = 0; i < drives.size(); ++i) {
    Values ratios = rows[i];
    for (size_t bin = 0; bin < ratios.size(); ++bin) ratios[bin] /= peers[bin];
    // One burst also raises a mean, and one that began lately is the other checks' to time.
    if (means[i] < kSuspectRatio * usual || !(quantile(ratios, 0.4) > 1.02)) continue;
    const double ratio = means[i] / usual;
    // The slower of two ranks first, and only a drive twice as slow is surely worth replacing.
    const double strength =
        check.strength * (0.68 + 0.15 * std::log2(std::min(ratio / kSuspectRatio, 3.0)));
    Anomaly anomaly{drives[i].entity,  &scope.catalog.fault(check.fault),
                    strength,          &check,
                    nullptr,           std::move(ratios),
                    {scope.grid.from}, true};
    anomaly.summary = fmt::format(
        "{} {} against {} on its host's other drives, under the same load", signal.title,
        describe_quantity(means[i], signal.unit), describe_quantity(usual, signal.unit));
    anomaly.evidence = {scope.graph[anomaly.entity].id, check.signal, means[i], usual, signal.unit};
    anomaly.evidence.trend = {scope.grid.period(), rows[i], peers};
    into.push_back(std::move(anomaly));
  }
}

}  // namespace

SlowSiblings::SlowSiblings(const Scope& scope, const Check& latency, SignalCheck& checked)
    : in_job_(scope.job != nullptr) {
  const Signal& signal = scope.catalog.signal(latency.signal);
  const bool per_request = signal.denominator == latency.unless_busier;
  const Families families(scope, signal);
  slow_ = collect_from_blocks<Anomaly>(families.count(), [&](Block block, auto& found) {
    for (const size_t family : block.places()) {
      std::vector<Drive> drives;
      drives.reserve(families.starts[family + 1] - families.starts[family]);
      for (size_t i = families.starts[family]; i < families.starts[family + 1]; ++i) {
        scope.snapshot.signals.fetch_ahead(std::span(families.drives).subspan(i), signal);
        Drive& drive = drives.emplace_back(Drive{families.drives[i], families.places[i]});
        drive.requests = scope.read(drive.entity, latency.unless_busier);
        drive.load = mean(drive.requests);
      }
      if (!has_like_loads(drives)) continue;
      for (Drive& drive : drives) {
        drive.latency.resize(scope.grid.bins);
        const auto divisor = per_request ? std::span(drive.requests) : std::span<double>();
        if (scope.read(drive.entity, signal.id, drive.latency, divisor)) {
          checked.learn(drive.place, drive.latency);
        } else {
          drive.latency.clear();
        }
      }
      std::erase_if(drives, [](auto& drive) { return count_present(drive.latency) < kFewestBins; });
      compare(scope, latency, std::move(drives), found);
    }
  });
}

void SlowSiblings::add_to(std::vector<Anomaly>& found) const {
  std::vector<Anomaly> added;
  for (const Anomaly& slow : slow_) {
    const auto known = std::ranges::lower_bound(found, slow.entity, {}, &Anomaly::entity);
    if (known != found.end() && known->entity == slow.entity) {
      if (!known->standing && !in_job_) *known = slow;
    } else {
      added.push_back(slow);
    }
  }
  std::ranges::move(added, std::back_inserter(found));
}

}  // namespace yg
