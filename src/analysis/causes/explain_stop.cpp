#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/anomaly/silence.h"
#include "analysis/causes/agreement.h"
#include "analysis/causes/explain.h"
#include "analysis/causes/failed_transfers.h"
#include "analysis/causes/fold.h"
#include "analysis/causes/plausibility.h"
#include "analysis/causes/stuck_ranks.h"
#include "analysis/causes/suspects.h"
#include "analysis/lateness/late_gpus.h"
#include "analysis/statistics.h"
#include "analysis/survey.h"
#include "model/quantity.h"

namespace yg {
namespace {

using Culprit = CollectiveHang::Culprit;

std::string sentence_of(const Culprit& culprit) {
  const std::string call =
      fmt::format("{} {} of group {}", culprit.operation, culprit.sequence, culprit.group);
  const std::string waiting = describe_count(culprit.waiting_ranks, "rank") +
                              (culprit.waiting_ranks == 1 ? " waits" : " wait");
  switch (culprit.why) {
    case Culprit::Why::kAbsent:
      return fmt::format("it never entered {}; {} for it", call, waiting);
    case Culprit::Why::kBehind:
      return fmt::format("it has not finished {}, which its peers have; {} for it", call, waiting);
    case Culprit::Why::kNoDump:
      return fmt::format("it left no dump, and {} in {}", waiting, call);
    case Culprit::Why::kMismatch:
      break;
  }
  return fmt::format("rank {} called {} where its peers called {}", culprit.rank,
                     culprit.own_operation, call);
}

// A finding at the rank or on its hardware is the firmer for it. False where there is none.
bool lend_evidence(const Scope& scope, const Lateness::Late& late, std::vector<Finding>& findings) {
  const auto known = std::ranges::find_if(findings, [&](const Finding& finding) {
    if (!finding.holds()) return false;
    if (finding.anomalies.empty() && scope.graph[finding.entity].kind == EntityKind::kRank)
      return finding.entity == late.rank;
    return late.place == kNoEntity ? finding.score >= 0.8 : reaches(scope, finding, late.place);
  });
  if (known == findings.end()) return false;
  known->score = 1 - (1 - known->score) / 2;
  known->further_evidence.push_back(late.evidence);
  return true;
}

void add_stuck_ranks(const Scope& scope, const Stop& stop, std::vector<Finding>& findings) {
  StuckRanks stuck = find_stuck_ranks(scope, stop);
  if (stuck.ranks.empty()) return;
  const size_t all = stuck.ranks.size();
  std::erase_if(stuck.ranks, [&](auto& late) { return lend_evidence(scope, late, findings); });
  if (!stuck.whole_job) {
    for (Finding& finding : findings_at(scope, stuck.ranks, "", stuck.fault, stuck.fault, 0.85))
      findings.push_back(std::move(finding));
  } else if (stuck.ranks.size() == all) {
    const Evidence& first = stuck.ranks.front().evidence;
    findings.push_back({scope.job->entity,
                        &scope.catalog.fault(stuck.fault),
                        0.7,
                        {},
                        {first},
                        fmt::format("{} of its ranks: {}", all, first.detail)});
  }
  for (Finding& finding : findings) {
    for (const Evidence& stack : stuck.stacks) {
      if (std::ranges::count(finding.further_evidence, stack.entity, &Evidence::entity) > 0)
        finding.further_evidence.push_back(stack);
    }
  }
}

void add_blocking_ranks(const Scope& scope, const Stop& stop, std::vector<Finding>& findings) {
  const CollectiveHang& hang = *stop.collectives;
  std::vector<Lateness::Late> absent;
  for (const Culprit& culprit : hang.culprits) {
    const auto rank = scope.job->ranks.find(culprit.rank);
    if (rank == scope.job->ranks.end()) continue;
    Lateness::Late late{rank->second};
    late.evidence = {.entity = scope.graph[late.rank].id,
                     .signal = "collective",
                     .since = hang.since,
                     .detail = sentence_of(culprit)};
    const auto places = scope.graph.from(late.rank, RelationKind::kRunsOn, scope.attempt().period);
    if (!places.empty()) late.place = places.back().target;
    if (culprit.why == Culprit::Why::kMismatch) {
      const auto known = std::ranges::find(findings, scope.job->entity, &Finding::entity);
      if (known != findings.end()) {
        known->further_evidence.push_back(late.evidence);
      } else {
        findings.push_back({scope.job->entity,
                            &scope.catalog.fault("mismatched-collectives"),
                            0.95,
                            {},
                            {late.evidence},
                            late.evidence.detail});
      }
      continue;
    }
    // A rank that still beats may only be slower than its peers to leave a dump.
    const auto beats = std::ranges::find(stop.pulse.ranks, culprit.rank, &RankPulse::rank);
    if (culprit.why == Culprit::Why::kNoDump && beats != stop.pulse.ranks.end() &&
        beats->state != RankPulse::State::kSilent)
      continue;
    if (!lend_evidence(scope, late, findings)) absent.push_back(std::move(late));
  }
  for (Finding& finding : findings_at(scope, absent, "", "stuck-rank", "stuck-rank", 0.8))
    findings.push_back(std::move(finding));
}

// GPUs that wait in a collective show full utilisation. If none does, no rank got that far.
void add_idle_job(const Scope& scope, const Stop& stop, std::vector<Finding>& findings) {
  const Interval hung{*stop.since + 1.5 * scope.grid.step, scope.period.to};
  const auto busiest_of = [&](const std::vector<Values>& gpus) {
    return median(where(across(gpus, 1), scope.bins_in({&hung, 1})));
  };
  // A busy one among a few settles it.
  if (busiest_of(read_sample(scope, EntityKind::kGpu, "gpu_util")) >= 10) return;
  const double utilisation = busiest_of(scope.read_all(EntityKind::kGpu, "gpu_util"));
  if (!(utilisation < 10) || storage_is_unseen(scope, false)) return;
  const Evidence idle{
      scope.graph[scope.job->entity].id, "gpu_util", utilisation, 100, "%", stop.since};
  findings.push_back({scope.job->entity,
                      &scope.catalog.fault("stalled-loader"),
                      0.5,
                      {},
                      {idle},
                      "all its GPUs are idle, so no rank is waiting in a collective"});
}

void add_logged_error(const Scope& scope, const Stop& stop, std::vector<Finding>& findings) {
  const auto error = std::ranges::find_if(scope.job->events, [&](const JobEvent& event) {
    return event.kind == JobEvent::Kind::kError &&
           (!event.time || (*event.time >= stop.doubt.from && *event.time <= scope.now));
  });
  if (error == scope.job->events.end()) return;
  const Evidence line{.entity = scope.graph[scope.job->entity].id,
                      .signal = "log",
                      .since = error->time,
                      .detail = error->text};
  if (!findings.empty() && findings.front().holds()) {
    findings.front().further_evidence.push_back(line);
    return;
  }
  // After a time-out, the errors are those of the ranks that waited.
  if (std::ranges::count(scope.job->events, JobEvent::Kind::kCollectiveTimeout, &JobEvent::kind) >
      0)
    return;
  findings.push_back(
      {scope.job->entity, &scope.catalog.fault("job-error"), 0.55, {}, {line}, error->text});
}

// One fault stops a job, and what is logged well after it is its wake.
void prefer_the_first(std::vector<Finding>& findings) {
  const auto start_of = [](const Finding& finding) {
    const Anomaly& best = finding.anomalies.front();
    return best.event == nullptr || best.starts.empty() ? kNoValue : best.starts.front();
  };
  Time first = kForever;
  double best = 0;
  for (const Finding& finding : findings) {
    best = std::max(best, finding.score);
    if (finding.score >= 0.8) first = std::fmin(first, start_of(finding));
  }
  for (Finding& finding : findings) {
    if (start_of(finding) > first + 2) finding.weaken(0.5, "it followed an earlier error");
    if (finding.score < 0.7 * best) finding.weaken(0.5, "a better cause explains the stop");
  }
}

// A host that dies or loses a GPU takes its links with it.
void weaken_wake(const Scope& scope, std::vector<Finding>& findings) {
  const Graph& graph = scope.graph;
  for (const Finding& origin : findings) {
    if (origin.score < kFirmScore || origin.fault->name != "dead-host") continue;
    for (Finding& other : findings) {
      const EntityRef end = graph.other_end(other.entity).value_or(other.entity);
      const bool on_it =
          graph.host_of(other.entity) == origin.entity || graph.host_of(end) == origin.entity;
      if (&other != &origin && on_it) other.weaken(0.2, "the host there is dead");
    }
  }
  for (Finding& finding : findings) {
    const Subgraph::Member* member = scope.subgraph.find(finding.entity);
    if (member == nullptr || member->beside)
      finding.weaken(0.3, "the job's traffic does not cross it");
    if (finding.fault->name != "silent-gpus") continue;
    const bool logged = std::ranges::any_of(findings, [&](const Finding& other) {
      return other.holds() && graph[other.entity].owner == finding.entity;
    });
    if (logged) finding.weaken(0.3, "an error of one of its GPUs stops the exporter");
  }
}

}  // namespace

std::vector<Finding> explain_stop(const Scope& scope, const Stop& stop) {
  const Interval running{scope.period.from, stop.since ? stop.doubt.from : -kForever};
  std::vector<Anomaly> anomalies = find_anomalies(scope, scope.bins_in({&running, 1}));
  for (Anomaly& silence : find_silences(scope)) anomalies.push_back(std::move(silence));
  std::vector<JudgedAnomaly> judged;
  for (Anomaly& anomaly : anomalies) {
    Agreement agreement = judge_against_stop(scope, anomaly, stop);
    judged.push_back({std::move(anomaly), std::move(agreement)});
  }
  std::vector<Finding> findings = group_findings(scope, std::move(judged));
  weaken_bystanders(scope, findings);
  weaken_wake(scope, findings);
  fold_findings(scope, findings);
  prefer_the_first(findings);
  sort_by_score(findings);

  add_failed_transfers(scope, stop, findings);
  add_stuck_ranks(scope, stop, findings);
  if (stop.collectives) add_blocking_ranks(scope, stop, findings);
  if (stop.since && stop.kind != Stop::Kind::kFailed &&
      std::ranges::none_of(findings, &Finding::holds)) {
    const auto idle = find_idle_gpus(scope, *stop.since);
    const auto suspects = findings_at(scope, idle, "stuck-gpu", "stuck-rank", "stuck-rank", 0.6);
    if (suspects.size() <= 2) findings.insert(findings.end(), suspects.begin(), suspects.end());
    add_idle_job(scope, stop, findings);
  }
  sort_by_score(findings);
  add_logged_error(scope, stop, findings);
  sort_by_score(findings);
  return findings;
}

}  // namespace yg
