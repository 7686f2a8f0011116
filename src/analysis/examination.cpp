#include "analysis/examination.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/causes/explain.h"
#include "analysis/causes/fold.h"
#include "analysis/causes/garbage_collection.h"
#include "analysis/causes/plausibility.h"
#include "analysis/collectives/transfers.h"
#include "analysis/lateness/from_start.h"
#include "analysis/lateness/late_gpus.h"
#include "analysis/lateness/late_ranks.h"
#include "analysis/timeline/slower_traffic.h"
#include "analysis/timeline/suspected_spells.h"

namespace yg {
namespace {

double length_of(const Pace& pace) {
  return pace.points.empty() ? 0 : pace.points.back().span.to - pace.points.front().span.from;
}

// The better evidence wins unless it is thin, or covers little of what the other does.
const Pace& better_of(const Pace& better, const Pace& worse) {
  if (!is_enough(worse)) return better.points.empty() ? worse : better;
  return is_enough(better) && (better.timed || !worse.timed) &&
                 length_of(better) >= 0.5 * length_of(worse)
             ? better
             : worse;
}

// A counter that went wrong just when the job did.
bool confirms(const Finding& finding, const Slowdown& slowdown, double tolerance) {
  if (finding.score < kFirmScore || finding.anomalies.empty()) return false;
  if (!slowdown.onset) return true;
  if (slowdown.calm.empty() || slowdown.calm.front().length() < 2 * tolerance) return false;
  // What slows every step does not lengthen the pauses between them, or make more of them.
  const auto phases = finding.phases();
  const Anomaly& best = finding.anomalies.front();
  const bool pauses = std::ranges::count(phases, Phase::kCheckpoint) > 0 || best.rare() ||
                      (slowdown.shape == Slowdown::Shape::kMoreStalls &&
                       2 * best.starts.size() >= slowdown.episodes.size());
  if (slowdown.shape != Slowdown::Shape::kLevel && !pauses) return false;
  const Interval start{slowdown.calm.front().to - tolerance, *slowdown.onset + tolerance};
  return std::ranges::any_of(finding.anomalies, [&](const Anomaly& anomaly) {
    return std::ranges::any_of(anomaly.starts, [&](Time time) { return start.contains(time); });
  });
}

std::vector<Interval> spells_of(const Anomaly& anomaly, const Grid& grid) {
  std::vector<Interval> spells;
  bool open = false;
  for (size_t bin = 0; bin < grid.bins; ++bin) {
    if (std::isnan(anomaly.excess[bin])) continue;
    const bool flagged = anomaly.excess[bin] > 0.3 * anomaly.size();
    if (flagged && !open) spells.push_back(grid.span_of(bin));
    if (flagged) spells.back().to = grid.span_of(bin).to;
    open = flagged;
  }
  return spells;
}

bool is_plainly_wrong(const Finding& finding) {
  return finding.score >= kFirmScore &&
         std::ranges::any_of(finding.anomalies, [](const Anomaly& anomaly) {
           return anomaly.standing && anomaly.check != nullptr && anomaly.check->plainly_wrong;
         });
}

double best_score(const Trouble& trouble) {
  return trouble.findings.empty() ? 0 : trouble.findings.front().score;
}

bool is_settled(const Trouble& trouble, Basis basis) {
  // A log times checkpoints by the gaps between its lines, which slow steps widen too.
  if (trouble.slowdown.checkpoints)
    return basis != Basis::kJobLog || best_score(trouble) >= kFirmScore;
  return !trouble.slowdown.tentative && best_score(trouble) >= 0.6;
}

// The largest may be doubtful in itself, if it has a sound cause and another is beyond doubt.
bool are_settled(const std::vector<Trouble>& troubles, Basis basis) {
  const auto settled = [&](const Trouble& trouble) { return is_settled(trouble, basis); };
  return !troubles.empty() && (settled(troubles.front()) ||
                               (basis == Basis::kExporters && best_score(troubles.front()) >= 0.6 &&
                                std::ranges::any_of(troubles, settled)));
}

// Its best cause is sound, and has no part in the other trouble.
bool stands_apart(const Trouble& trouble, const Trouble& other) {
  return best_score(trouble) >= 0.6 &&
         std::ranges::none_of(other.findings, [&](const Finding& one) {
           return one.holds() && one.entity == trouble.findings.front().entity;
         });
}

class Examiner {
 public:
  Examiner(const Scope& scope, bool trust_log)
      : scope_(scope),
        records_(sample_steps(*scope.job, scope.period, false)),
        times_(scope, records_) {
    const Pace of_records = pace_of_steps(records_, *scope.job);
    const Pace of_log =
        trust_log ? pace_of_steps(sample_steps(*scope.job, scope.period, true), *scope.job)
                  : Pace();
    const auto last_step = [](const Pace& pace) {
      return pace.timed && !pace.points.empty() ? pace.points.back().span.to : -kForever;
    };
    const auto activity = read_activity(scope);
    const bool log_is_later =
        scope.job->steps_are_traced || last_step(of_log) > last_step(of_records);
    const Pace& of_steps = log_is_later ? of_log : of_records;
    const Pace of_collectives = pace_of_collectives(scope);
    // Timings may cease while the job runs on, unless their source also beats.
    const bool by_plugin = of_steps.points.empty() && has_heartbeats(*scope.job);
    result_.stop = find_stop(scope, by_plugin ? of_collectives : of_steps, activity);
    const Pace of_exporters = activity ? pace_of_activity(*activity, scope) : Pace();
    result_.pace =
        better_of(better_of(better_of(of_records, of_log), of_collectives), of_exporters);
    if (activity && result_.pace.basis == Basis::kExporters) {
      if (auto traffic = pace_of_slower_traffic(scope, *activity))
        result_.pace = *std::move(traffic);
    }
    result_.has_rank_times = times_.has_parts();
    if (result_.pace.points.empty()) result_.pace.basis = Basis::kNone;
    working_ = activity || !scope.job->collective_facts.empty() || !result_.pace.points.empty();
  }

  Examination examine() && {
    if (result_.stop) result_.stop_findings = explain_stop(scope_, *result_.stop);
    for (Slowdown& slowdown : find_slowdowns(result_.pace, find_levels(result_.pace)))
      consider(std::move(slowdown));
    if (!result_.stop && !are_settled(result_.troubles, result_.pace.basis)) {
      list_harmless();
      consider_spells();
      if (result_.troubles.empty()) consider_shared_throttling();
      if (!result_.troubles.empty()) result_.harmless.clear();
    }
    if (working_) consider_standing_loss();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::vector<Lateness> lateness_of(const Slowdown& slowdown) const {
    std::vector<Lateness> found;
    if (times_.has_parts() || slowdown.checkpoints) found = find_late_ranks(times_, slowdown);
    if (found.empty()) found = find_late_in_collectives(scope_, slowdown);
    return found.empty() ? find_late_gpus(scope_, slowdown) : found;
  }

  [[nodiscard]] Trouble explained(Slowdown slowdown) const {
    Trouble trouble{std::move(slowdown)};
    if (result_.pace.timed) {
      trouble.lateness = lateness_of(trouble.slowdown);
      trouble.findings = explain_slowdown(scope_, trouble.slowdown, trouble.lateness);
      blame_garbage_collection(scope_, records_, trouble.slowdown, trouble.findings);
    }
    return trouble;
  }

  // A few spells may be one fault that comes and goes, or faults that followed each other.
  [[nodiscard]] std::vector<Trouble> told_apart(Trouble trouble) const {
    constexpr size_t kMostSpells = 4;
    const Slowdown& whole = trouble.slowdown;
    const size_t spells = whole.episodes.size();
    const bool few = whole.shape == Slowdown::Shape::kLevel && !whole.tentative &&
                     result_.pace.timed && spells <= kMostSpells;
    for (size_t cut = few ? spells - 1 : 0; cut > 0; --cut) {
      Trouble earlier = explained(part_of(whole, 0, cut, result_.pace));
      Trouble later = explained(part_of(whole, cut, spells, result_.pace));
      if (!stands_apart(earlier, later) || !stands_apart(later, earlier)) continue;
      std::vector<Trouble> parts = told_apart(std::move(earlier));
      parts.push_back(std::move(later));
      std::ranges::stable_sort(parts, std::greater(),
                               [](const Trouble& part) { return part.slowdown.lost_seconds; });
      return parts;
    }
    std::vector<Trouble> one;
    one.push_back(std::move(trouble));
    return one;
  }

  void consider(Slowdown slowdown) {
    // In a young job a few milliseconds make 3%, and some counter always jitters with them.
    constexpr double kLeastSeconds = 1;
    const bool doubtful = slowdown.tentative || slowdown.shape != Slowdown::Shape::kLevel;
    if (doubtful && slowdown.lost_seconds < kLeastSeconds) return;
    Trouble trouble = explained(std::move(slowdown));
    // A job that stopped needs no doubtful symptom besides.
    if (trouble.slowdown.tentative && (result_.stop || !is_confirmed(trouble))) return;
    std::ranges::move(told_apart(std::move(trouble)), std::back_inserter(result_.troubles));
  }

  // A doubtful symptom counts where a counter agrees with it, or where one rank is always the late
  // one.
  [[nodiscard]] bool is_confirmed(const Trouble& trouble) const {
    for (const Trouble& known : result_.troubles) {
      const bool stalls = known.slowdown.shape != Slowdown::Shape::kLevel;
      if (stalls && trouble.slowdown.shape != Slowdown::Shape::kLevel &&
          known.slowdown.window().overlaps(trouble.slowdown.window()))
        return false;
    }
    const double tolerance = std::max(3 * scope_.grid.step, 0.03 * scope_.period.length());
    if (std::ranges::any_of(trouble.findings,
                            [&](auto& one) { return confirms(one, trouble.slowdown, tolerance); }))
      return true;
    const bool repeated =
        trouble.slowdown.shape == Slowdown::Shape::kLevel || trouble.slowdown.episodes.size() >= 5;
    return repeated && !trouble.lateness.empty() &&
           ((trouble.slowdown.onset && trouble.slowdown.shape == Slowdown::Shape::kLevel) ||
            !trouble.lateness.front().inferred) &&
           trouble.lateness.front().pattern == Lateness::Pattern::kSome &&
           trouble.lateness.front().share > 0.6 &&
           trouble.slowdown.window().length() > 0.1 * length_of(result_.pace);
  }

  // Takes a suspect's own spells for the symptom, where they fit the pace better than what was
  // found.
  void consider_spells() {
    constexpr size_t kMostTried = 5;
    for (size_t i = 0; i < std::min(kMostTried, result_.harmless.size()); ++i) {
      const Finding& finding = result_.harmless[i];
      if (finding.score < kFirmScore || !result_.pace.timed) return;
      auto slowdown = test_spells(result_.pace, spells_of(finding.anomalies.front(), scope_.grid));
      if (!slowdown) continue;
      std::vector<Trouble> known = std::exchange(result_.troubles, {});
      consider(*std::move(slowdown));
      const bool better =
          !result_.troubles.empty() &&
          (known.empty() || (result_.troubles.front().slowdown.lost_seconds >
                                 0.6 * known.front().slowdown.lost_seconds &&
                             best_score(result_.troubles.front()) >= best_score(known.front())));
      if (better) return;
      result_.troubles = std::move(known);
    }
  }

  // Where all GPUs are throttled, none waits, so their tensor activity stays as it was. The job's
  // traffic still shows its pace.
  void consider_shared_throttling() {
    if (result_.pace.basis != Basis::kExporters || result_.harmless.empty()) return;
    const auto& anomalies = result_.harmless.front().anomalies;
    if (std::ranges::none_of(
            anomalies, [](auto& one) { return one.check != nullptr && one.check->proportional; }))
      return;
    const auto traffic = read_activity(scope_, result_.pace.signal);
    if (!traffic) return;
    Pace first = std::exchange(result_.pace, pace_of_activity(*traffic, scope_));
    consider_spells();
    if (result_.troubles.empty()) result_.pace = std::move(first);
  }

  // The time in which the job ran and had no trouble of a known onset.
  [[nodiscard]] std::vector<Interval> untroubled() const {
    for (const Trouble& trouble : result_.troubles) {
      if (trouble.slowdown.shape == Slowdown::Shape::kLevel) return trouble.slowdown.calm;
    }
    return {{scope_.period.from,
             result_.stop ? result_.stop->since.value_or(-kForever) : scope_.period.to}};
  }

  void consider_standing_loss() {
    Trouble trouble{{.shape = Slowdown::Shape::kStanding, .episodes = {scope_.period}}};
    const std::vector<Interval> calm = untroubled();
    trouble.lateness = find_standing_lateness(times_, times_.steps_in(calm));
    if (trouble.lateness.empty() && !times_.has_parts()) {
      if (auto late = find_standing_late_gpu(scope_, scope_.bins_in(calm)))
        trouble.lateness.push_back(*std::move(late));
    }
    if (trouble.lateness.empty() && result_.troubles.empty())
      trouble.lateness = find_standing_late_in_collectives(scope_);
    trouble.findings = explain_slowdown(scope_, trouble.slowdown, trouble.lateness);
    if (trouble.lateness.empty()) {
      for (Finding& finding : trouble.findings) {
        if (!is_plainly_wrong(finding)) finding.weaken(0.3, "no loss can be tied to it");
      }
      if (std::ranges::none_of(trouble.findings, &Finding::holds)) return;
    } else {
      trouble.slowdown.severity = std::min(1.0, standing_share(trouble, calm));
      trouble.slowdown.lost_seconds = trouble.slowdown.severity * running_seconds();
      blame_garbage_collection(scope_, records_, trouble.slowdown, trouble.findings);
    }
    result_.troubles.push_back(std::move(trouble));
  }

  [[nodiscard]] double standing_share(const Trouble& trouble,
                                      std::span<const Interval> calm) const {
    const double share = trouble.lateness.front().share;
    const Finding* const cause = hardware_behind_heavy_stage(trouble);
    if (cause == nullptr) return share;
    const auto is_slowed = [&](EntityRef place) { return reaches(scope_, *cause, place); };
    return std::fmax(share, share_lost_in(is_slowed, times_, times_.steps_in(calm)));
  }

  [[nodiscard]] double running_seconds() const {
    double seconds = 0;
    for (const PacePoint& point : result_.pace.points) seconds += point.span.length() - point.pause;
    return seconds;
  }

  void list_harmless() {
    // With no symptom to go by, the first third stands for the healthy past.
    const Interval early{scope_.period.from, scope_.period.from + scope_.period.length() / 3};
    std::vector<JudgedAnomaly> judged;
    for (Anomaly& anomaly : find_anomalies(scope_, scope_.bins_in({&early, 1})))
      judged.push_back({std::move(anomaly), {1}});
    result_.harmless = group_findings(scope_, std::move(judged));
    fold_findings(scope_, result_.harmless);
    for (Finding& finding : result_.harmless) {
      finding.doubt =
          is_enough(result_.pace) ? "the job lost no pace" : "the job's pace is not known";
    }
  }

  const Scope& scope_;
  JobSteps records_;
  RankTimes times_;
  bool working_ = false;
  Examination result_;
};

// Keeps the part of a trouble that lies in the window. False where there is none.
bool cut_to(Interval window, Slowdown& slowdown) {
  double whole = 0;
  double inside = 0;
  for (const Interval& episode : slowdown.episodes) {
    whole += episode.length();
    inside += episode.clipped_to(window).length();
  }
  slowdown.lost_seconds *= inside / whole;
  return inside > 0;
}

}  // namespace

const Finding* hardware_behind_heavy_stage(const Trouble& trouble) {
  if (trouble.lateness.empty() || trouble.lateness.front().pattern != Lateness::Pattern::kStage ||
      trouble.findings.empty())
    return nullptr;
  const Finding& cause = trouble.findings.front();
  return cause.holds() && cause.fault->family != Fault::Family::kJob ? &cause : nullptr;
}

void narrow_to(Interval window, Examination& examination) {
  std::vector<Trouble> kept;
  for (Trouble& trouble : examination.troubles) {
    if (cut_to(window, trouble.slowdown)) kept.push_back(std::move(trouble));
  }
  examination.troubles = std::move(kept);
  if (!examination.pace.timed) return;
  std::erase_if(examination.pace.points,
                [&](const PacePoint& point) { return !point.span.overlaps(window); });
}

Examination examine_job(const Scope& scope, bool trust_log) {
  return Examiner(scope, trust_log).examine();
}

}  // namespace yg
