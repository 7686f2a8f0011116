#include "analysis/lateness/late_gpus.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/statistics.h"
#include "analysis/survey.h"

namespace yg {
namespace {

using Pattern = Lateness::Pattern;

// One signal of all the job's GPUs, which are read one at a time. A row is a GPU.
struct GpuRows {
  GpuRows(const Scope& of, std::string_view name)
      : scope(of), signal(of.catalog.signal(name)), gpus(of.subgraph.of(EntityKind::kGpu)) {
    const std::vector<Values> sample = read_sample(of, EntityKind::kGpu, name);
    usable = sample.size() >= 4;
    peers = across(sample);
  }

  // For each GPU, its usual multiple of its peers' value in each of those choices of bins.
  template <typename... Masks>
  [[nodiscard]] std::array<Values, sizeof...(Masks)> standing(const Masks&... masks) const {
    const std::array choices = {places_of(masks)...};
    std::array<Values, sizeof...(Masks)> multiples;
    multiples.fill(Values(gpus.size(), kNoValue));
    for_each_block(gpus.size(), [&](Block block) {
      Values values(scope.grid.bins);
      Values chosen;
      for (const size_t row : block.places()) {
        scope.snapshot.signals.fetch_ahead(gpus.subspan(row), signal);
        if (!scope.read(gpus[row], signal.id, values)) continue;
        for (size_t i = 0; i < choices.size(); ++i) {
          chosen.clear();
          for (const size_t bin : choices[i]) {
            if (peers[bin] > 0 && !std::isnan(values[bin]))
              chosen.push_back(values[bin] / peers[bin]);
          }
          if (chosen.size() >= 2) multiples[i][row] = median(chosen);
        }
      }
    });
    return multiples;
  }
  [[nodiscard]] Lateness::Late describe(size_t row, const Mask& bins) const {
    const Values values = scope.read(gpus[row], signal.name);
    Evidence evidence{scope.graph[gpus[row]].id, signal.name, median(where(values, bins)),
                      median(where(peers, bins)), signal.unit};
    evidence.trend = {scope.grid.period(), values, peers};
    return {kNoEntity, gpus[row], std::move(evidence)};
  }

  const Scope& scope;
  const Signal& signal;
  std::span<const EntityRef> gpus;
  bool usable = false;
  Values peers;
};

// The GPUs whose standing among their peers moved in `direction` by at least `least`.
std::vector<Lateness::Late> moved(const GpuRows& gpus, const Mask& calm, const Mask& slow,
                                  double direction, double least) {
  if (!gpus.usable) return {};
  auto standings = gpus.standing(slow, calm);
  Values& change = standings[0];
  const Values& before = standings[1];
  for (size_t row = 0; row < change.size(); ++row)
    change[row] = direction * (change[row] / before[row] - 1);
  least = std::max({least, 5.5 * robust_spread(change), 0.3 * quantile(change, 1)});
  std::vector<size_t> rows;
  for (size_t row = 0; row < change.size(); ++row) {
    if (change[row] >= least) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, std::greater(), [&](size_t row) { return change[row]; });
  std::vector<Lateness::Late> late;
  late.reserve(rows.size());
  for (const size_t row : rows) late.push_back(gpus.describe(row, slow));
  return late;
}

}  // namespace

std::vector<Lateness> find_late_gpus(const Scope& scope, const Slowdown& slowdown) {
  if (slowdown.checkpoints || slowdown.shape == Slowdown::Shape::kLongerStalls) return {};
  const Mask calm = scope.bins_in(slowdown.calm, -scope.grid.step / 2);
  const Mask slow = scope.bins_in(slowdown.episodes);
  const double loss = std::min(slowdown.severity, 0.5);
  std::vector<Lateness> found;

  const GpuRows utilisation(scope, "gpu_util");
  if (auto starved = moved(utilisation, calm, slow, -1, std::max(0.02, 0.4 * loss));
      !starved.empty()) {
    found.push_back({Phase::kData, Pattern::kSome, 1, std::move(starved)});
  } else if (utilisation.usable) {
    const double before = median(where(utilisation.peers, calm));
    const double during = median(where(utilisation.peers, slow));
    if (1 - during / before >= std::max(0.02, 0.6 * loss)) {
      Evidence evidence{scope.graph[scope.job->entity].id, "gpu_util", during, before, "%"};
      evidence.trend = {scope.grid.period(), utilisation.peers};
      found.push_back({Phase::kData, Pattern::kAll, 1, {}, std::move(evidence)});
    }
  }
  const GpuRows activity(scope, "sm_active");
  auto busy = moved(activity, calm, slow, 1, std::max(0.015, 0.25 * loss));
  // Power is the last resort, since a cap flattens it.
  for (const std::string_view signal : {"tensor_active", "power"}) {
    if (!activity.usable && busy.empty())
      busy = moved(GpuRows(scope, signal), calm, slow, 1, std::max(0.02, 0.35 * loss));
  }
  if (!busy.empty()) found.push_back({Phase::kCompute, Pattern::kSome, 1, std::move(busy)});
  for (Lateness& lateness : found) lateness.inferred = true;
  return found;
}

std::optional<Lateness> find_standing_late_gpu(const Scope& scope, const Mask& bins) {
  constexpr double kLeastMultiple = 1.11;
  const GpuRows activity(scope, "sm_active");
  if (!activity.usable || count_present(where(activity.peers, bins)) < 10) return std::nullopt;
  Values multiples = activity.standing(bins).front();
  const double highest = quantile(multiples, 1);
  const auto row = static_cast<size_t>(std::ranges::find(multiples, highest) - multiples.begin());
  if (!(highest >= std::max(kLeastMultiple, 1 + 6 * robust_spread(multiples)))) return std::nullopt;
  multiples[row] = kNoValue;
  // Several busy GPUs are more likely a heavy stage, which exporters cannot tell from a fault.
  const double second = quantile(multiples, 1);
  if (highest < 1.06 * second) return std::nullopt;
  return Lateness{Phase::kCompute,
                  Pattern::kSome,
                  1 - second / highest,
                  {activity.describe(row, bins)},
                  {},
                  true};
}

std::vector<Lateness::Late> find_idle_gpus(const Scope& scope, Time since) {
  const Interval hung{since + 1.5 * scope.grid.step, scope.period.to};
  const Mask bins = scope.bins_in({&hung, 1});
  const GpuRows utilisation(scope, "gpu_util");
  if (!utilisation.usable || !(median(where(utilisation.peers, bins)) >= 80)) return {};
  const Values multiples = utilisation.standing(bins).front();
  std::vector<Lateness::Late> idle;
  for (size_t row = 0; row < multiples.size(); ++row) {
    if (multiples[row] < 0.2) idle.push_back(utilisation.describe(row, bins));
  }
  return idle;
}

}  // namespace yg
