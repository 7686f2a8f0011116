#include "ledger/accounting/prompt_ranks.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/statistics.h"

namespace yg::ledger {
namespace {

constexpr double kPromptShare = 0.05;
constexpr size_t kFewestBestSteps = 8;

// The best tenth. Empty where there are too few to tell a rank's own speed from its noise.
std::vector<const JobStep*> best_steps_of(const JobSteps& steps) {
  if (steps.steps.size() < 2 * kFewestBestSteps) return {};
  std::vector<const JobStep*> best;
  best.reserve(steps.steps.size());
  for (const JobStep& step : steps.steps) best.push_back(&step);
  std::ranges::stable_sort(best, {}, [](auto* step) { return step->seconds / step->allowance; });
  best.resize(std::clamp<size_t>(best.size() / 10, kFewestBestSteps, 40));
  return best;
}

// Whether ranks are held up in turn even in these steps, which then tell nothing of their own
// speed.
bool vary_beyond_noise(const std::unordered_map<int, std::vector<double>>& seconds) {
  // Of a sound rank's time, between the tenth and the ninetieth percentile.
  constexpr double kWidestNoise = 0.1;
  std::vector<double> widths;
  widths.reserve(seconds.size());
  for (const auto& [rank, own] : seconds)
    widths.push_back((quantile(own, 0.9) - quantile(own, 0.1)) / median(own));
  return median(widths) > kWidestNoise;
}

}  // namespace

double compute_of(const RankStep& record) {
  const double given = record.part(Phase::kCompute);
  if (!std::isnan(given)) return given;
  return record.seconds - record.part(Phase::kCommunication) -
         std::fmax(0, record.part(Phase::kData)) - std::fmax(0, record.part(Phase::kCheckpoint));
}

PromptRanks::PromptRanks(const JobSteps& steps) {
  const std::vector<const JobStep*> best = best_steps_of(steps);
  std::unordered_map<int, std::vector<double>> seconds;
  for (const JobStep* step : best) {
    for (const auto& [source, record] : step->records)
      seconds[source->rank].push_back(compute_of(*record) / step->allowance);
  }
  if (vary_beyond_noise(seconds)) return;
  std::vector<double> all;
  for (const auto& [rank, own] : seconds) {
    if (const double usual = median(own); usual > 0) all.push_back(usual_[rank] = usual);
  }
  quick_ = quantile(all, kPromptShare);
  std::vector<double> spreads;
  for (const JobStep* step : best) {
    std::vector<double> multiples;
    for (const auto& [source, record] : step->records) {
      if (const auto usual = usual_.find(source->rank); usual != usual_.end())
        multiples.push_back(compute_of(*record) / usual->second);
    }
    spreads.push_back(robust_spread(multiples) / median(multiples));
  }
  noise_ = std::fmax(0, median(spreads));
}

double PromptRanks::compute_in(const JobStep& step) const {
  std::vector<double> seconds;
  for (const auto& [source, record] : step.records) {
    const auto usual = usual_.find(source->rank);
    seconds.push_back(compute_of(*record) * (usual == usual_.end() ? 1 : quick_ / usual->second));
  }
  // The middle of those within noise of the quickest, which does not depend on how many they are.
  const double quickest = quantile(seconds, kPromptShare);
  if (!(noise_ > 0)) return quickest;
  std::erase_if(seconds, [&](double one) { return one > quickest * (1 + 3 * noise_); });
  return median(seconds);
}

}  // namespace yg::ledger
