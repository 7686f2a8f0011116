#include "ledger/accounting/excess.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "analysis/statistics.h"
#include "analysis/timeline/slowdown.h"

namespace yg::ledger {
namespace {

// A level this close to the target is the job's ordinary wander.
constexpr double kWander = kLeastLoss / 2;

double sum_of(const StepParts& parts) { return std::accumulate(parts.begin(), parts.end(), 0.0); }

bool differ_in_size(double allowance, double other) {
  return std::abs(allowance / other - 1) > 0.1;
}

// Which ranks are prompt is judged anew for each attempt and hour, so time that only moved between
// their compute and the wait for the others is no change.
StepParts changes_from(const StepParts& before, StepParts after) {
  for (size_t part = 0; part < after.size(); ++part) after[part] -= before[part];
  double& compute = after[place_of(Loss::kSlowCompute)];
  double& wait = after[place_of(Loss::kStragglerWait)];
  if (compute * wait < 0) {
    const bool mostly_compute = std::abs(compute) > std::abs(wait);
    (mostly_compute ? compute : wait) += std::exchange(mostly_compute ? wait : compute, 0);
  }
  return after;
}

// Scrapes are few, and a fault that comes and goes may touch most of them. What the job shows in
// its calmest stretch bounds its noise; twice that, since the calmest is also the luckiest.
double calm_noise_of(const Pace& pace) {
  constexpr size_t kFewestChanges = 7;
  constexpr size_t kMostChanges = 15;
  constexpr double kMedianChangeOfUnitNoise = 0.954;
  std::vector<double> changes;
  double previous = kNoValue;
  for (const PacePoint& point : pace.points) {
    if (std::isnan(point.cost)) continue;
    // Exporters repeat values.
    if (const double change = std::abs(std::log(point.cost / previous)); change > 0)
      changes.push_back(change);
    previous = point.cost;
  }
  const size_t width = std::clamp(changes.size() / 4, kFewestChanges, kMostChanges);
  double least = kForever;
  for (size_t first = 0; first + width <= changes.size(); ++first)
    least = std::min(least, median(std::span(changes).subspan(first, width)));
  return 2 * least / kMedianChangeOfUnitNoise;
}

// Scrapes that hold a save say nothing of the pace, so they are left out where enough others
// remain.
Levels levels_of_scrapes(Pace pace, std::span<const Beat> beats) {
  const auto unsaved = static_cast<size_t>(std::ranges::count(beats, false, &Beat::saved));
  for (size_t i = 0; unsaved >= kFewestSustained && i < beats.size(); ++i) {
    if (beats[i].saved) pace.points[i].cost = kNoValue;
  }
  return find_levels(pace, calm_noise_of(pace));
}

// Beats of one lasting level.
struct Plateau {
  size_t begin = 0;
  size_t end = 0;
  // These leave the spikes out.
  StepParts parts{};
  StepParts noise{};
  double support = 0;
  // That of its middle beat.
  double allowance = 1;

  [[nodiscard]] double cost() const { return sum_of(parts); }
};

class ExcessMeter {
 public:
  ExcessMeter(std::span<const Beat> beats, Basis basis)
      : beats_(beats), excess_(beats.size()), moved_(beats.size()) {
    Pace pace{basis};
    for (const Beat& beat : beats) pace.points.push_back({beat.span, beat.cost()});
    few_ = !is_enough(pace);
    if (few_) {
      for (size_t i = 0; i < beats.size(); ++i)
        plateaus_.push_back({i, i + 1, beats[i].parts, {}, 1});
      return;
    }
    const Levels levels =
        basis == Basis::kExporters ? levels_of_scrapes(std::move(pace), beats) : find_levels(pace);
    noise_ = levels.noise;
    for (const Levels::Segment& segment : levels.segments) {
      // Another batch size has other parts, though its cost is made to be the same.
      size_t begin = segment.begin;
      for (size_t end = begin + 1; end <= segment.end; ++end) {
        if (end < segment.end && !changes_size_at(end, begin, segment.end)) continue;
        add_plateau(std::exchange(begin, end), end, levels.steady);
      }
    }
  }

  PaceAgainstTarget measure(const std::optional<StepParts>& earlier, const StepParts& standing) && {
    Plateau target = few_ ? best_of_few() : best_sustained();
    PaceAgainstTarget result{.best = target.parts};
    const double own = target.cost();
    if (earlier && sum_of(*earlier) < own) result.best = *earlier;
    for (size_t part = 0; part < standing.size(); ++part)
      target.parts[part] -= standing[part] * own;
    // A pace that it was seen to hold is better known than one that is inferred from its ranks.
    constexpr double kInferenceError = 0.1;
    const double worst_aim = std::min((1 - kWander) * own, (1 + kInferenceError) * target.cost());
    result.aims_at_earlier = earlier && sum_of(*earlier) < worst_aim;
    if (earlier && result.aims_at_earlier) aim_at(*earlier, target);
    result.target_cost = target.cost();

    for (const Plateau& plateau : plateaus_) {
      const StepParts lasting = level_excess(plateau, target);
      for (size_t i = plateau.begin; i < plateau.end; ++i) {
        const StepParts level = as_it_fell_in(i, plateau, lasting);
        Excess& excess = excess_[i];
        excess.segment = plateau.begin;
        for (size_t part = 0; part < level.size(); ++part) {
          excess.level[part] = level[part] / beats_[i].cost();
          excess.spike[part] /= beats_[i].cost();
        }
        const double all = std::max(1.0, sum_of(excess.level) + sum_of(excess.spike));
        for (double& share : excess.level) share /= all;
        for (double& share : excess.spike) share /= all;
      }
    }
    result.excess = std::move(excess_);
    return result;
  }

 private:
  // Whether the work changes from one lasting size to another, among the beats from `begin` to
  // `end`.
  [[nodiscard]] bool changes_size_at(size_t beat, size_t begin, size_t end) const {
    if (beat < begin + kFewestSustained || beat + kFewestSustained > end) return false;
    const double before = beats_[beat - 1].allowance;
    const double after = beats_[beat].allowance;
    return differ_in_size(before, after) && beats_[beat - kFewestSustained].allowance == before &&
           beats_[beat + kFewestSustained - 1].allowance == after;
  }

  // Also notes its beats' spikes, in units of cost.
  void add_plateau(size_t begin, size_t end, std::span<const double> steady) {
    constexpr double kSpikeSpreads = 5;
    Plateau plateau{begin, end};
    const bool all_spikes = count_present(steady.subspan(begin, end - begin)) == 0;
    StepParts usual{};
    for (size_t part = 0; part < usual.size(); ++part) {
      std::vector<double> values;
      for (size_t i = begin; i < end; ++i) {
        if (!std::isnan(steady[i]) || all_spikes) values.push_back(beats_[i].parts[part]);
      }
      usual[part] = median(values);
      plateau.noise[part] = robust_spread(values);
    }
    const double cost = sum_of(usual);
    for (size_t i = begin; i < end; ++i) {
      StepParts& spike = excess_[i].spike;
      for (size_t part = 0; part < usual.size(); ++part) {
        const double above = beats_[i].parts[part] - usual[part];
        if (above > std::max(kSpikeSpreads * plateau.noise[part], kLeastLoss * cost))
          spike[part] = above;
      }
      const double spiked = sum_of(spike);
      // Time that only moved from one part to another is no further loss.
      const double longer = beats_[i].cost() - cost;
      if (spiked > 0 && spiked > longer + 4 * noise_ * cost) {
        for (size_t part = 0; part < usual.size(); ++part) {
          moved_[i][part] = spike[part] * (1 - std::max(0.0, longer) / spiked);
          spike[part] -= moved_[i][part];
        }
        continue;
      }
      ++plateau.support;
      for (size_t part = 0; part < usual.size(); ++part)
        plateau.parts[part] += beats_[i].parts[part] - spike[part];
    }
    for (double& part : plateau.parts) part /= plateau.support;
    if (plateau.support == 0) plateau = {begin, end, usual, plateau.noise, 1};
    plateau.allowance = beats_[(begin + end) / 2].allowance;
    plateaus_.push_back(plateau);
  }

  // One fault may hide another at no change of level, and then the same loss falls in another part.
  // What a run's first step or a wait for a save has in the place of that loss stays its spike.
  StepParts as_it_fell_in(size_t beat, const Plateau& plateau, StepParts level) {
    const double moved = sum_of(moved_[beat]);
    if (moved == 0) return level;
    StepParts shrunk{};
    for (size_t part = 0; part < level.size(); ++part)
      shrunk[part] = std::clamp(plateau.parts[part] - beats_[beat].parts[part], 0.0, level[part]);
    const double taken = std::min(moved, sum_of(shrunk));
    const bool own = beats_[beat].opens_run || beats_[beat].owed > moved;
    StepParts& gainer = own ? excess_[beat].spike : level;
    for (size_t part = 0; taken > 0 && part < level.size(); ++part) {
      gainer[part] += taken * moved_[beat][part] / moved;
      level[part] -= taken * shrunk[part] / sum_of(shrunk);
    }
    for (double& part : level) part = std::max(0.0, part);
    return level;
  }

  // The best that two beats in a row both reach.
  [[nodiscard]] Plateau best_of_few() const {
    const Plateau* best = nullptr;
    for (size_t i = 1; i < plateaus_.size(); ++i) {
      const Plateau& slower = plateaus_[plateaus_[i].cost() > plateaus_[i - 1].cost() ? i : i - 1];
      if (best == nullptr || slower.cost() < best->cost()) best = &slower;
    }
    return best == nullptr ? plateaus_.front() : *best;
  }

  [[nodiscard]] double tolerance(const Plateau& a, const Plateau& b) const {
    return std::max(kWander, 3 * noise_ * std::sqrt(1 / a.support + 1 / b.support));
  }

  // The mean of the levels that cannot be told from the best. A short one may be luck, so each
  // counts as what it surely reached.
  [[nodiscard]] Plateau best_sustained() const {
    const double needed = std::min(std::clamp(static_cast<double>(beats_.size()) / 30, 4.0, 30.0),
                                   std::ranges::max(plateaus_, {}, &Plateau::support).support);
    const Plateau best = std::ranges::min(plateaus_, {}, [&](const Plateau& one) {
      return std::pair(one.support < needed,
                       one.cost() * (1 + 3 * noise_ / std::sqrt(one.support)));
    });
    Plateau pooled{.noise = best.noise, .allowance = best.allowance};
    for (const Plateau& plateau : plateaus_) {
      if (std::abs(plateau.cost() / best.cost() - 1) > tolerance(plateau, best)) continue;
      pooled.support += plateau.support;
      for (size_t part = 0; part < pooled.parts.size(); ++part)
        pooled.parts[part] += plateau.support * plateau.parts[part];
    }
    for (double& part : pooled.parts) part /= pooled.support;
    return pooled.support > 0 ? pooled : best;
  }

  // An earlier best from other evidence says how much is lost, and not in which part.
  static void aim_at(const StepParts& earlier, Plateau& target) {
    constexpr size_t kCompute = place_of(Loss::kSlowCompute);
    if ((earlier[kCompute] > 0) == (target.parts[kCompute] > 0)) {
      target.parts = earlier;
    } else {
      target.parts[place_of(Loss::kSlowSteps)] -= target.cost() - sum_of(earlier);
    }
  }

  // In units of cost. A part counts only where it moved by more than its noise.
  [[nodiscard]] StepParts level_excess(const Plateau& plateau, const Plateau& target) const {
    const double whole = plateau.cost() - target.cost();
    // What another batch size may take is measured on a few steps, so it has their noise.
    const bool resized = differ_in_size(plateau.allowance, target.allowance);
    if (!(whole > std::max(kWander, resized ? noise_ : 0) * target.cost())) return {};
    const StepParts changes = changes_from(target.parts, plateau.parts);
    StepParts grown{};
    double moved = 0;
    for (size_t part = 0; part < grown.size(); ++part) {
      const double change = changes[part];
      const double doubt =
          3 * target.noise[part] * std::sqrt(1 / plateau.support + 1 / target.support);
      if (std::abs(change) <= std::max(doubt, kWander / 5 * target.cost())) continue;
      moved += change;
      grown[part] = std::max(0.0, change);
    }
    if (!(moved > 0)) return {};
    const double scale = moved / sum_of(grown);
    for (double& part : grown) part *= scale;
    return grown;
  }

  std::span<const Beat> beats_;
  std::vector<Excess> excess_;
  // For each beat, the time that its parts took over from others, in units of cost.
  std::vector<StepParts> moved_;
  std::vector<Plateau> plateaus_;
  bool few_ = false;
  // As a share of the cost.
  double noise_ = 0;
};

}  // namespace

PaceAgainstTarget measure_excess(std::span<const Beat> beats, Basis basis,
                                 const std::optional<StepParts>& earlier_best,
                                 const StepParts& standing) {
  return ExcessMeter(beats, basis).measure(earlier_best, standing);
}

}  // namespace yg::ledger
