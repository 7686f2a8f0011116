#include "answers/view.h"

#include <algorithm>

#include "analysis/coverage.h"
#include "analysis/diagnose.h"
#include "store/store.h"

namespace yg {
namespace {

static_assert(Period::kFastestClock >= Batch::kMostSecondsAhead);

bool rests_on_silence(const Cause& cause) {
  return std::ranges::count(cause.evidence, "silence", &Evidence::signal) > 0;
}

// What the missing storage holds looks like hosts that died, and like GPUs that stopped.
void discount_silence(Diagnosis& diagnosis) {
  for (const Cause& cause : diagnosis.causes) {
    if (rests_on_silence(cause))
      diagnosis.observations.push_back({cause.entity, cause.kind, cause.summary,
                                        "its samples may only be missing from the answer"});
  }
  std::erase_if(diagnosis.causes, rests_on_silence);
  if (diagnosis.verdict != Verdict::kHung || diagnosis.basis != Basis::kExporters ||
      !diagnosis.causes.empty())
    return;
  diagnosis.verdict = Verdict::kUnknown;
  diagnosis.summary = "its GPUs show no progress, but some samples of this period may be missing";
  diagnosis.onset.reset();
  diagnosis.phase.reset();
  diagnosis.throughput_loss.reset();
  diagnosis.lost_gpu_hours.reset();
}

void admit_damage(const View& view, Diagnosis& diagnosis) {
  if (!view.gaps.empty()) discount_silence(diagnosis);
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

}  // namespace

Diagnosis diagnose(const View& view, std::string_view job) {
  ExaminedJob examined(view.snapshot, job, view.period);
  return diagnose(view, examined);
}

Diagnosis diagnose(const View& view, ExaminedJob& job) {
  Diagnosis diagnosis = job.diagnose(view.period.window);
  admit_damage(view, diagnosis);
  return diagnosis;
}

ClusterDiagnosis diagnose_all(const View& view) {
  ClusterDiagnosis cluster = diagnose_all(view.snapshot, view.period);
  for (Diagnosis& job : cluster.jobs) admit_damage(view, job);
  if (!view.gaps.empty()) std::erase_if(cluster.unhealthy, rests_on_silence);
  return cluster;
}

Coverage measure_coverage(const View& view) {
  Coverage coverage = measure_coverage(view.snapshot, view.period);
  std::ranges::copy(view.damage, std::back_inserter(coverage.unjoined));
  std::ranges::copy(view.gaps, std::back_inserter(coverage.unjoined));
  return coverage;
}

}  // namespace yg
