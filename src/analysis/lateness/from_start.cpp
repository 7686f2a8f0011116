#include "analysis/lateness/from_start.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/lateness/late_ranks.h"
#include "analysis/statistics.h"

namespace yg {
namespace {

using Pattern = Lateness::Pattern;

// The contract's "about 10%". Sound GPUs differ by up to 8% of their compute time.
constexpr double kLeastStandingShare = 0.085;
constexpr double kLeastStandingRatio = 1.1;
// A sound rank's compute time varies by less than this from step to step.
constexpr double kRankNoise = 0.03;
// A sound loader works ahead, so that the GPUs hardly wait for it.
constexpr double kLeastDataShare = 0.1;

class StandingFinder {
 public:
  StandingFinder(const RankTimes& times, const Mask& steps)
      : times_(times), steps_(steps), step_(median(where(times.step_seconds(), steps))) {
    for (size_t row = 0; row < times.ranks(); ++row) stages_[times.stage(row)].push_back(row);
  }

  std::vector<Lateness> find() && {
    if (!times_.has_parts() && times_.ranks() >= 4) {
      const RankTimes::Part whole_step;
      add_late_ranks(Phase::kCompute,
                     times_.profile({&whole_step, 1}, steps_, {}).of_parts.front().usual);
    }
    const std::vector<RankTimes::Part> parts = times_.own_parts();
    const auto profiles = parts.empty() ? RankTimes::Profiles() : times_.profile(parts, steps_, {});
    for (size_t i = 0; i < parts.size(); ++i) {
      const Phase phase = *parts[i];
      const Values& usual = profiles.of_parts[i].usual;
      add_late_ranks(phase, usual);
      add_wandering(phase, profiles.of_parts[i]);
      if (phase == Phase::kCompute) add_heavy_stage(usual);
      if (phase == Phase::kData && quantile(usual, 0.25) >= kLeastDataShare * step_) {
        found_.push_back({phase,
                          Pattern::kAll,
                          median(usual) / step_,
                          {},
                          times_.describe_job(phase, median(usual), 0, "of every rank")});
      }
    }
    std::ranges::stable_sort(found_, std::greater(), &Lateness::share);
    return std::move(found_);
  }

 private:
  static Values of_rows(const Values& values, const std::vector<size_t>& rows) {
    Values chosen;
    for (const size_t row : rows) chosen.push_back(values[row]);
    return chosen;
  }

  void add_late_ranks(Phase phase, const Values& usual) {
    std::vector<size_t> late;
    Values peers(usual.size());
    double latest_sound = 0;
    for (const auto& [stage, rows] : stages_) {
      const Values own = of_rows(usual, rows);
      const double centre = quantile(own, rows.size() < 4 ? 0 : 0.4);
      const double spread = rows.size() >= 8 ? quantile(own, 0.4) - quantile(own, 0.1) : 0;
      for (const size_t row : rows) {
        peers[row] = centre;
        const double least = std::max(
            {kLeastStandingShare * step_, (kLeastStandingRatio - 1) * centre, 4.5 * spread});
        if (usual[row] - centre >= least) {
          late.push_back(row);
        } else {
          latest_sound = std::fmax(latest_sound, usual[row]);
        }
      }
    }
    std::ranges::stable_sort(late, std::greater(), [&](size_t row) { return usual[row]; });
    // The job would still wait for its slowest sound rank.
    if (late.empty() || usual[late.front()] - latest_sound < 0.4 * kLeastStandingShare * step_)
      return;
    Lateness lateness{phase, Pattern::kSome, (usual[late.front()] - latest_sound) / step_};
    lateness.late = times_.describe(late, phase, usual, peers);
    recognise_split_of_work(lateness, late, times_, steps_);
    found_.push_back(std::move(lateness));
  }

  void add_heavy_stage(const Values& usual) {
    if (stages_.size() < 2) return;
    std::vector<std::pair<double, int>> loads;
    loads.reserve(stages_.size());
    for (const auto& [stage, rows] : stages_)
      loads.emplace_back(median(of_rows(usual, rows)), stage);
    std::erase_if(loads, [](const auto& load) { return std::isnan(load.first); });
    if (loads.size() < 2) return;
    std::ranges::sort(loads);
    const auto [heaviest, stage] = loads.back();
    Values others;
    for (size_t i = 0; i + 1 < loads.size(); ++i) others.push_back(loads[i].first);
    const double typical = median(others);
    if (heaviest < 1.12 * typical || heaviest - typical < kLeastStandingShare * step_) return;
    others.push_back(heaviest);
    // An even split would give each stage the mean.
    Lateness lateness{Phase::kCompute, Pattern::kStage, (heaviest - mean(others)) / step_};
    lateness.late =
        times_.describe(stages_.at(stage), Phase::kCompute, usual, Values(usual.size(), typical));
    if (lateness.late.size() == 1) lateness.share = (heaviest - typical) / step_;
    lateness.evidence = times_.describe_job(Phase::kCompute, heaviest, typical,
                                            "in pipeline stage " + std::to_string(stage));
    found_.push_back(std::move(lateness));
  }

  void add_wandering(Phase phase, const RankTimes::Profile& profile) {
    if (times_.ranks() < 4) return;
    const Values& usual = profile.usual;
    const double late =
        median(profile.latest) - median(times_.across_ranks(phase, steps_, 0.25, usual));
    // Among very many ranks, ordinary noise makes one of them late at every step.
    const double by_chance = kRankNoise * median(usual) * chance_excess(times_.ranks());
    if (!(late >= std::max(kLeastStandingShare * step_, by_chance))) return;
    const bool uneven = phase == Phase::kCompute && times_.time_follows_work(steps_);
    found_.push_back({phase,
                      uneven ? Pattern::kUnevenWork : Pattern::kWandering,
                      late / step_,
                      {},
                      times_.describe_job(phase, median(usual) + late, median(usual),
                                          "of each step's latest rank")});
  }

  const RankTimes& times_;
  const Mask& steps_;
  double step_;
  std::map<int, std::vector<size_t>> stages_;
  std::vector<Lateness> found_;
};

}  // namespace

std::vector<Lateness> find_standing_lateness(const RankTimes& times, const Mask& steps) {
  // Of fewer steps, the median may be a spike.
  if (std::ranges::count(steps, true) < 3) return {};
  return StandingFinder(times, times.thinned(steps)).find();
}

double share_lost_in(const std::function<bool(EntityRef place)>& is_slowed, const RankTimes& times,
                     const Mask& steps) {
  if (!times.has(Phase::kCompute)) return kNoValue;
  const Mask opened = times.thinned(steps);
  // The search for lateness has just measured these parts, of which compute is the first.
  const Values usual = times.profile(times.own_parts(), opened, {}).of_parts.front().usual;
  double slowed = kNoValue;
  double sound = kNoValue;
  for (size_t row = 0; row < times.ranks(); ++row) {
    double& latest = is_slowed(times.place(row)) ? slowed : sound;
    latest = std::fmax(latest, usual[row]);
  }
  return (slowed - sound) / median(where(times.step_seconds(), opened));
}

}  // namespace yg
