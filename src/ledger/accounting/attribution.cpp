#include "ledger/accounting/attribution.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/causes/plausibility.h"
#include "analysis/statistics.h"
#include "ledger/accounting/standing_share.h"

namespace yg::ledger {
namespace {

std::optional<Phase> phase_of_loss(Loss loss) {
  switch (loss) {
    case Loss::kDataWait:
      return Phase::kData;
    case Loss::kCommunication:
      return Phase::kCommunication;
    case Loss::kStragglerWait:
    case Loss::kSlowCompute:
      return Phase::kCompute;
    case Loss::kCheckpoint:
      return Phase::kCheckpoint;
    default:
      return std::nullopt;
  }
}

// Where no timer splits the steps.
Loss loss_by_cause(const Finding& finding, const Trouble& trouble, Loss unsplit) {
  const bool longer_pauses = trouble.slowdown.shape == Slowdown::Shape::kLongerStalls;
  if (longer_pauses && std::ranges::count(finding.phases(), Phase::kCheckpoint) > 0)
    return Loss::kCheckpoint;
  if (!finding.phase) return unsplit;
  if (finding.phase == Phase::kData) return Loss::kDataWait;
  if (finding.phase == Phase::kCommunication) return Loss::kCommunication;
  if (finding.phase == Phase::kCheckpoint) return Loss::kCheckpoint;
  if (finding.fault->family != Fault::Family::kJob) return Loss::kStragglerWait;
  if (trouble.lateness.empty()) return unsplit;
  return trouble.lateness.front().pattern == Lateness::Pattern::kAll ? Loss::kSlowCompute
                                                                     : Loss::kStragglerWait;
}

bool goes_on_at(const Slowdown& slowdown, Interval when, bool lasting) {
  if (slowdown.episodes.empty()) return false;
  if (slowdown.shape == Slowdown::Shape::kStanding) return lasting;
  if (lasting) return slowdown.window().overlaps(when) && !slowdown.checkpoints;
  return std::ranges::any_of(slowdown.episodes, [&](auto& one) { return one.overlaps(when); });
}

// Those that the others need not have waited for. None where the work is split unevenly, or where
// it is seldom the same rank.
std::set<int> steadily_late_ranks(const Scope& scope, const Trouble& trouble) {
  const Lateness& lateness = trouble.lateness.front();
  const Finding* const cause = hardware_behind_heavy_stage(trouble);
  std::set<int> late;
  if (cause == nullptr && lateness.pattern != Lateness::Pattern::kSome) return late;
  for (const auto& [number, rank] : scope.job->ranks) {
    bool is_late = std::ranges::count(lateness.late, rank, &Lateness::Late::rank) > 0;
    if (cause != nullptr && !is_late) {
      const auto places = scope.graph.from(rank, RelationKind::kRunsOn, scope.period);
      is_late = !places.empty() && reaches(scope, *cause, places.back().target);
    }
    if (is_late) late.insert(number);
  }
  return late;
}

}  // namespace

Blame blame_of(const Graph& graph, EntityRef entity, const std::string& fault) {
  const Entity& found = graph[entity];
  Blame blame{found.id, "", fault};
  if (found.kind == EntityKind::kGpu && !found.serial.empty()) blame.serial = "GPU-" + found.serial;
  if (found.kind == EntityKind::kSwitch || found.kind == EntityKind::kNic)
    blame.serial = found.serial;
  if (found.kind == EntityKind::kPort && found.owner != kNoEntity &&
      !graph[found.owner].serial.empty())
    blame.serial = graph[found.owner].serial + '/' + found.name;
  return blame;
}

// Those that a diagnosis would list, and of them the ones that were out of order just then.
std::vector<const Finding*> Attribution::suspects(const Trouble& trouble, Interval when) const {
  std::vector<const Finding*> firm;
  for (const Finding& finding : trouble.findings) {
    if (finding.holds() && finding.score >= std::min(kFirmScore, trouble.findings.front().score))
      firm.push_back(&finding);
  }
  const auto out_of_order = [&](const Anomaly& anomaly) {
    if (anomaly.standing || anomaly.rare() || anomaly.excess.size() != scope_.grid.bins)
      return true;
    for (size_t bin = scope_.grid.bin_at(when.from); bin <= scope_.grid.bin_at(when.to); ++bin) {
      if (anomaly.excess[bin] > 0) return true;
    }
    return false;
  };
  std::vector<const Finding*> active = firm;
  std::erase_if(active, [&](const Finding* finding) {
    return !finding->anomalies.empty() && std::ranges::none_of(finding->anomalies, out_of_order);
  });
  return active.empty() ? firm : active;
}

// Faults that overlap cost the time once, and share it equally.
void Attribution::share_out(Stretch& stretch, Loss loss, double share, const Trouble& trouble,
                            const std::vector<const Finding*>& findings) const {
  for (const Finding* finding : findings) {
    const Loss kind = phase_of_loss(loss) ? loss : loss_by_cause(*finding, trouble, loss);
    stretch.estimated = stretch.estimated || kind != loss;
    stretch.charge(kind, share / static_cast<double>(findings.size()),
                   blame_of(scope_.graph, finding->entity, finding->fault->name));
  }
}

void Attribution::charge(Stretch& stretch, Loss loss, double share, Interval when,
                         bool lasting) const {
  if (!(share > 0)) return;
  const std::optional<Phase> phase = phase_of_loss(loss);
  const Trouble* fallback = nullptr;
  for (const Trouble& trouble : examination_.troubles) {
    // A job's regular pauses go on during a slowdown, and are not its doing.
    const bool routine =
        loss == Loss::kBetweenSteps && trouble.slowdown.shape == Slowdown::Shape::kLevel;
    if (routine || !goes_on_at(trouble.slowdown, when, lasting)) continue;
    std::vector<const Finding*> findings = suspects(trouble, when);
    if (fallback == nullptr && !findings.empty()) fallback = &trouble;
    std::erase_if(findings, [&](const Finding* finding) {
      return phase && finding->phase != phase &&
             (finding->phase || std::ranges::count(finding->phases(), *phase) == 0);
    });
    if (findings.empty()) continue;
    share_out(stretch, loss, share, trouble, findings);
    return;
  }
  if (lasting && fallback != nullptr) {
    share_out(stretch, loss, share, *fallback, {suspects(*fallback, when).front()});
  } else {
    stretch.charge(loss, share, lasting ? earlier_ : Blame());
  }
}

void Attribution::charge_save(Stretch& stretch, double share, double seconds, Interval when) const {
  double usual = seconds;
  for (const Trouble& trouble : examination_.troubles) {
    const bool longer =
        trouble.slowdown.checkpoints || trouble.slowdown.shape == Slowdown::Shape::kLongerStalls;
    if (longer && goes_on_at(trouble.slowdown, when, false))
      usual = std::fmin(usual, trouble.slowdown.before);
  }
  stretch.charge(Loss::kCheckpoint, share * usual / seconds);
  charge(stretch, Loss::kCheckpoint, share * (1 - usual / seconds), when, false);
}

StepParts Attribution::standing_loss(const JobSteps& steps) const {
  constexpr double kMostLost = 0.99;
  StepParts shares{};
  for (const Trouble& trouble : examination_.troubles) {
    if (trouble.slowdown.shape != Slowdown::Shape::kStanding) continue;
    if (trouble.lateness.empty()) {
      if (examination_.has_rank_times || trouble.findings.empty()) continue;
      const double share = standing_share_of(scope_, trouble.findings.front());
      if (share >= kLeastLoss) shares[place_of(Loss::kSlowSteps)] = std::min(kMostLost, share);
      continue;
    }
    const Lateness& lateness = trouble.lateness.front();
    const std::set<int> late = steadily_late_ranks(scope_, trouble);
    // The job would still wait for the last of its sound ranks, which changes from step to step.
    std::vector<double> waits;
    bool split = false;
    for (const JobStep& step : steps.steps) {
      const double last = arrival_of(step, [](int) { return true; });
      const double sound = arrival_of(step, [&](int rank) { return !late.contains(rank); });
      split = split || !std::isnan(last);
      waits.push_back((last - sound) / step.seconds);
    }
    const bool measured = !late.empty() && median(waits) > 0;
    const Loss kind = lateness.phase == Phase::kData ? Loss::kDataWait : Loss::kStragglerWait;
    shares[place_of(split ? kind : Loss::kSlowSteps)] =
        std::fmin(kMostLost, std::fmax(0, measured ? median(waits) : trouble.slowdown.severity));
  }
  return shares;
}

StepParts Attribution::standing_loss_at_best(const Activity& activity) const {
  constexpr double kLeastGain = 1.05;
  StepParts shares = standing_loss({});
  Mask calm(scope_.grid.bins, true);
  for (const Trouble& trouble : examination_.troubles) {
    if (trouble.slowdown.shape != Slowdown::Shape::kLevel) continue;
    calm = scope_.bins_in(trouble.slowdown.calm);
    break;
  }
  for (size_t bin = 0; bin < calm.size(); ++bin) calm[bin] = calm[bin] && activity.busy(bin);
  const Values levels = where(activity.level, calm);
  const double gain = quantile(levels, 0.9) / median(levels);
  if (!(gain > kLeastGain)) return shares;
  for (double& share : shares) share = std::max(0.0, 1 - (1 - share) * gain);
  return shares;
}

std::optional<Charge> Attribution::of_unpriced_fault(const StepParts& standing,
                                                     const PaceAgainstTarget& pace) const {
  if (pace.aims_at_earlier || std::ranges::max(standing) > 0) return std::nullopt;
  for (const Trouble& trouble : examination_.troubles) {
    if (trouble.slowdown.shape != Slowdown::Shape::kStanding) continue;
    const auto found = std::ranges::find_if(trouble.findings, &Finding::holds);
    if (found == trouble.findings.end()) continue;
    const Loss loss = loss_by_cause(*found, trouble, Loss::kSlowSteps);
    if (is_within_steps(loss))
      return Charge{loss, 0, blame_of(scope_.graph, found->entity, found->fault->name)};
  }
  return std::nullopt;
}

Blame Attribution::of_stop() const {
  const auto& findings = examination_.stop_findings;
  if (findings.empty() || !findings.front().holds()) return {};
  return blame_of(scope_.graph, findings.front().entity, findings.front().fault->name);
}

}  // namespace yg::ledger
