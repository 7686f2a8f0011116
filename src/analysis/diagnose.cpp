#include "analysis/diagnose.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/blind_spots.h"
#include "analysis/causes/describe.h"
#include "analysis/examination.h"
#include "analysis/handover.h"
#include "analysis/unhealthy.h"
#include "analysis/verdict.h"
#include "model/error.h"

namespace yg {
namespace {

constexpr size_t kMostCauses = 8;
constexpr size_t kMostObservations = 20;

// One entry for each entity, however many symptoms it explains.
void list_findings(const Scope& scope, const Examination& examination, Diagnosis& diagnosis) {
  std::vector<const std::vector<Finding>*> lists = {&examination.stop_findings};
  for (const Trouble& trouble : examination.troubles) lists.push_back(&trouble.findings);
  std::set<EntityRef> named;
  std::vector<const Finding*> causes;
  // Each symptom's best cause comes before any symptom's second.
  for (const bool best : {true, false}) {
    for (const auto* findings : lists) {
      for (const Finding& finding : *findings) {
        const bool first = &finding == &findings->front();
        const bool firm =
            first || finding.score >= std::min(kFirmScore, 0.9 * findings->front().score);
        if (first == best && finding.holds() && firm && named.insert(finding.entity).second)
          causes.push_back(&finding);
      }
    }
  }
  // A guess from one symptom gives way to what the counters say about another, unless it is
  // back-pressure, which is held at the bound.
  std::ranges::stable_partition(causes, [&](const Finding* finding) {
    return finding == causes.front() ? finding->score >= kFirmScore
                                     : !finding->anomalies.empty() && finding->score > kFirmScore;
  });
  causes.resize(std::min(causes.size(), kMostCauses));
  double ceiling = 1;
  for (const Finding* finding : causes) {
    Cause& cause = diagnosis.causes.emplace_back(describe_cause(scope, *finding));
    // It is the confidence that this explains the verdict, which a lesser symptom's cause does
    // less.
    cause.confidence = ceiling = std::min(ceiling, cause.confidence);
  }

  lists.push_back(&examination.harmless);
  for (const auto* findings : lists) {
    for (const Finding& finding : *findings) {
      if (finding.anomalies.empty() || diagnosis.observations.size() == kMostObservations) continue;
      if (!named.insert(finding.entity).second) continue;
      diagnosis.observations.push_back(describe_observation(scope, finding));
      std::string& reason = diagnosis.observations.back().reason;
      if (reason.empty()) reason = "a better cause explains the loss";
    }
  }
}

// A window sets what is judged. The job's healthy pace and its fault's start may lie before it.
Period period_to_examine(const Snapshot& snapshot, Period period, bool trust_log) {
  if (!trust_log && !period.at) period.at = snapshot.signals.period().to;
  period.window.reset();
  return period;
}

[[noreturn]] void fail_unknown_job(const Snapshot& snapshot, std::string_view job) {
  constexpr size_t kMostListed = 10;
  std::set<std::string_view> ids;
  for (const Job& known : snapshot.jobs) ids.insert(known.id);
  if (ids.empty()) {
    throw InputError(
        fmt::format("job {} is not in the data, which names no job: add its step records, its log "
                    "or the output of sacct -P",
                    job));
  }
  std::vector<std::string_view> listed(ids.begin(), ids.end());
  listed.resize(std::min(listed.size(), kMostListed));
  throw InputError(fmt::format(
      "job {} is not in the data, which has {}{}", job, fmt::join(listed, ", "),
      ids.size() > kMostListed ? fmt::format(" and {} more", ids.size() - kMostListed) : ""));
}

const Job& job_named(const Snapshot& snapshot, std::string_view job, const Period& period) {
  const Job* found = snapshot.find_job(job, period.at.value_or(kForever));
  if (found == nullptr) fail_unknown_job(snapshot, job);
  return *found;
}

}  // namespace

struct ExaminedJob::State {
  State(const Snapshot& snapshot, const Job& job, const Period& period)
      : name(job.id),
        at(period.at),
        mismatch(find_clock_mismatch(snapshot, job, period.zone)),
        scope(scope_of(snapshot, &job, period_to_examine(snapshot, period, trusts_log()))),
        start(scope.period.from),
        examination(examine_job(scope, trusts_log())) {}

  [[nodiscard]] bool trusts_log() const { return !mismatch || mismatch->scheduler; }

  // As it was asked for, which may be an alias.
  std::string name;
  std::optional<Time> at;
  std::optional<ClockMismatch> mismatch;
  Scope scope;
  Time start;
  Examination examination;
};

ExaminedJob::ExaminedJob(const Snapshot& snapshot, const Job& job, const Period& period)
    : state_(std::make_unique<State>(snapshot, job, period)) {}

ExaminedJob::ExaminedJob(const Snapshot& snapshot, std::string_view job, const Period& period)
    : ExaminedJob(snapshot, job_named(snapshot, job, period), period) {
  state_->name = job;
}

ExaminedJob::~ExaminedJob() = default;

Diagnosis ExaminedJob::diagnose(std::optional<double> window) {
  Scope& scope = state_->scope;
  Diagnosis diagnosis{.job = state_->name, .name = scope.job->name, .user = scope.job->user};
  std::optional<Examination> narrowed;
  scope.period.from = state_->start;
  if (window && std::isfinite(scope.period.to)) {
    scope.period.from = std::max(state_->start, state_->at.value_or(scope.period.to) - *window);
    narrowed = scope.period.empty() ? Examination() : state_->examination;
    narrow_to(scope.period, *narrowed);
  }
  const Examination& examination = narrowed ? *narrowed : state_->examination;
  state_verdict(scope, examination, diagnosis);
  list_findings(scope, examination, diagnosis);
  diagnosis.blind_spots = find_blind_spots(scope, examination.has_rank_times, diagnosis.phase);
  doubt_inherited_causes(scope, examination, diagnosis);
  if (const auto& mismatch = state_->mismatch; mismatch && mismatch->earlier_job) {
    diagnosis.blind_spots.insert(
        diagnosis.blind_spots.begin(),
        {"period", mismatch->message, "Give data for the job's own time."});
    if (diagnosis.verdict == Verdict::kUnknown)
      diagnosis.summary = "it ended before the metrics begin";
  } else if (mismatch) {
    diagnosis.warnings.push_back(mismatch->message);
    diagnosis.blind_spots.insert(
        diagnosis.blind_spots.begin(),
        {"time-zone", mismatch->message, "Give --timezone, or data for the job's own time."});
    if (diagnosis.verdict == Verdict::kUnknown)
      diagnosis.summary = "its times miss the rest of the data, perhaps by a time zone";
  }
  return diagnosis;
}

Diagnosis diagnose(const Snapshot& snapshot, std::string_view job, const Period& period) {
  return ExaminedJob(snapshot, job, period).diagnose(period.window);
}

ClusterDiagnosis diagnose_all(const Snapshot& snapshot, const Period& period) {
  ClusterDiagnosis cluster;
  const Scope scope = scope_of(snapshot, nullptr, period);
  for (const Job& job : snapshot.jobs) {
    const bool chosen = period.at || period.window;
    const Interval asked{period.window ? scope.period.from : -kForever, scope.now + 1};
    if (!chosen || job.period().overlaps(asked))
      cluster.jobs.push_back(ExaminedJob(snapshot, job, period).diagnose(period.window));
  }
  std::ranges::stable_sort(cluster.jobs, {}, [](const Diagnosis& job) {
    return std::pair(job.verdict, -job.lost_gpu_hours.value_or(0));
  });
  cluster.unhealthy = find_unhealthy(scope, cluster.jobs);
  cluster.components_seen = count_seen_components(snapshot);
  return cluster;
}

}  // namespace yg
