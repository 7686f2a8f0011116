#include "answers/view.h"

#include <algorithm>

#include "analysis/coverage.h"
#include "analysis/diagnose.h"
#include "ingest/matched_collectives.h"
#include "store/store.h"

namespace yg {
namespace {

void admit_damage(const View& view, Diagnosis& diagnosis) {
  const auto admit = [&](const char* kind, const std::string& problem, const char* remedy) {
    diagnosis.warnings.push_back(problem);
    diagnosis.blind_spots.insert(diagnosis.blind_spots.begin(), {kind, problem, remedy});
    if (diagnosis.verdict != Verdict::kHealthy) return;
    diagnosis.verdict = Verdict::kUnknown;
    diagnosis.summary =
        view.damage.empty()
            ? "no loss shows, but some samples of this period may be missing"
            : "no loss shows, but some of the stored data for this period is damaged";
    diagnosis.lost_gpu_hours.reset();
  };
  diagnosis.warnings.insert(diagnosis.warnings.end(), view.notes.begin(), view.notes.end());
  for (const std::string& problem : view.damage)
    admit("damaged-store", problem,
          "Restore that file from a backup, or delete it and import its period again.");
  for (const std::string& gap : view.gaps)
    admit("partial-answer", gap, "Ask again once all of that server's storage answers.");
}

Time newest_of_own(const Snapshot& snapshot, const Job& job) {
  const Scope scope = scope_of(snapshot, &job, {});
  Time newest = period_of_collectives(job).to;
  for (const auto& [source, run] : job.steps.runs()) newest = std::max(newest, period_of(run).to);
  for (const EntityRef gpu : scope.subgraph.of(EntityKind::kGpu))
    newest = std::max(newest, snapshot.signals.last_seen(gpu, kForever));
  return newest;
}

// A sender whose clock is fast would otherwise make every other job seem to have stopped.
void discount_fast_clocks(const View& view, Diagnosis& diagnosis) {
  if (diagnosis.verdict != Verdict::kHung || view.period.at) return;
  const Time now = wall_clock();
  const double lead = view.snapshot.newest_time().value_or(now) - now;
  if (lead <= 0 || lead > Batch::kMostSecondsAhead) return;
  Period period = view.period;
  period.at = std::max(now, newest_of_own(view.snapshot, *view.snapshot.find_job(diagnosis.job)));
  diagnosis = diagnose(view.snapshot, std::string(diagnosis.job), period);
}

}  // namespace

Diagnosis diagnose(const View& view, std::string_view job) {
  Diagnosis diagnosis = diagnose(view.snapshot, job, view.period);
  discount_fast_clocks(view, diagnosis);
  admit_damage(view, diagnosis);
  return diagnosis;
}

ClusterDiagnosis diagnose_all(const View& view) {
  ClusterDiagnosis cluster = diagnose_all(view.snapshot, view.period);
  for (Diagnosis& job : cluster.jobs) discount_fast_clocks(view, job);
  std::ranges::stable_sort(cluster.jobs, {}, &Diagnosis::verdict);
  for (Diagnosis& job : cluster.jobs) admit_damage(view, job);
  return cluster;
}

Coverage measure_coverage(const View& view) {
  Coverage coverage = measure_coverage(view.snapshot, view.period);
  std::ranges::copy(view.damage, std::back_inserter(coverage.unjoined));
  std::ranges::copy(view.gaps, std::back_inserter(coverage.unjoined));
  return coverage;
}

}  // namespace yg
