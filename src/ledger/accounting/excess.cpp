#include "ledger/accounting/excess.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/statistics.h"
#include "analysis/timeline/slowdown.h"

namespace yg::ledger {
namespace {

// A level this close to the target is the job's ordinary wander.
constexpr double kWander = kLeastLoss / 2;

double sum_of(const StepParts& parts) { return std::accumulate(parts.begin(), parts.end(), 0.0); }

// Beats of one lasting level.
struct Plateau {
  size_t begin = 0;
  size_t end = 0;
  // These leave the spikes out.
  StepParts parts{};
  StepParts noise{};
  double support = 0;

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
    const Levels levels = find_levels(pace);
    noise_ = levels.noise;
    for (const Levels::Segment& segment : levels.segments) add_plateau(segment, levels.steady);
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
    if (earlier &&
        sum_of(*earlier) < std::min((1 - kWander) * own, (1 + kInferenceError) * target.cost()))
      aim_at(*earlier, target);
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
  // Also notes its beats' spikes, in units of cost.
  void add_plateau(const Levels::Segment& segment, std::span<const double> steady) {
    constexpr double kSpikeSpreads = 5;
    Plateau plateau{segment.begin, segment.end};
    StepParts usual{};
    for (size_t part = 0; part < usual.size(); ++part) {
      std::vector<double> values;
      for (size_t i = segment.begin; i < segment.end; ++i) {
        if (!std::isnan(steady[i]) || segment.support == 0) values.push_back(beats_[i].parts[part]);
      }
      usual[part] = median(values);
      plateau.noise[part] = robust_spread(values);
    }
    const double cost = sum_of(usual);
    for (size_t i = segment.begin; i < segment.end; ++i) {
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
    if (plateau.support == 0) plateau = {segment.begin, segment.end, usual, plateau.noise, 1};
    plateaus_.push_back(plateau);
  }

  // One fault may hide another at no change of level, and then the same loss falls in another part.
  [[nodiscard]] StepParts as_it_fell_in(size_t beat, const Plateau& plateau,
                                        StepParts level) const {
    const double moved = sum_of(moved_[beat]);
    if (moved == 0) return level;
    StepParts shrunk{};
    for (size_t part = 0; part < level.size(); ++part)
      shrunk[part] = std::clamp(plateau.parts[part] - beats_[beat].parts[part], 0.0, level[part]);
    const double taken = std::min(moved, sum_of(shrunk));
    for (size_t part = 0; taken > 0 && part < level.size(); ++part)
      level[part] += taken * (moved_[beat][part] / moved - shrunk[part] / sum_of(shrunk));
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
    Plateau pooled{.noise = best.noise};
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
    if (!(whole > kWander * target.cost())) return {};
    StepParts grown{};
    double moved = 0;
    for (size_t part = 0; part < grown.size(); ++part) {
      const double change = plateau.parts[part] - target.parts[part];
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
