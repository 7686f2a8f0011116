#include "analysis/unhealthy.h"

#include <algorithm>
#include <set>

#include "analysis/anomaly/silence.h"
#include "analysis/causes/describe.h"
#include "analysis/causes/fold.h"
#include "analysis/causes/plausibility.h"
#include "analysis/statistics.h"

namespace yg {
namespace {

// With no job's pace to go by, only a state that lasts or an error that is never normal counts.
Agreement judge_alone(const Anomaly& anomaly) {
  // Over time, congestion is the jobs' matter. A tool's totals are all that there is to report.
  const bool passing =
      anomaly.fault->family == Fault::Family::kCongestion && count_present(anomaly.excess) > 1;
  if (passing || anomaly.fault->name == "application-error") return {0};
  if (anomaly.busier) return {0};
  if (anomaly.rare() || anomaly.standing) return {1};
  constexpr size_t kLastBins = 5;
  const auto last = std::span(anomaly.excess).last(std::min(kLastBins, anomaly.excess.size()));
  return {median(last) > 0 ? 0.9 : 0};
}

}  // namespace

std::vector<Cause> find_unhealthy(const Scope& cluster, std::span<const Diagnosis> jobs) {
  std::vector<Cause> unhealthy;
  std::set<std::string> named;
  for (const Diagnosis& job : jobs) {
    for (const Cause& cause : job.causes) {
      const bool component = cluster.catalog.fault(cause.kind).family != Fault::Family::kJob &&
                             !cause.entity.starts_with("job/");
      if (component && named.insert(cause.entity).second) unhealthy.push_back(cause);
    }
  }
  // Jobs come and go, so a component's own past says nothing here.
  std::vector<Anomaly> anomalies = find_anomalies(cluster, Mask(cluster.grid.bins, false));
  for (Anomaly& silence : find_silences(cluster)) anomalies.push_back(std::move(silence));
  std::vector<JudgedAnomaly> judged;
  for (Anomaly& anomaly : anomalies) {
    Agreement agreement = judge_alone(anomaly);
    judged.push_back({std::move(anomaly), std::move(agreement)});
  }
  std::vector<Finding> findings = group_findings(cluster, std::move(judged));
  weaken_bystanders(cluster, findings);
  fold_findings(cluster, findings);
  for (const Finding& finding : findings) {
    if (finding.score < 0.6 || !named.insert(cluster.graph[finding.entity].id).second) continue;
    unhealthy.push_back(describe_cause(cluster, finding));
  }
  std::ranges::stable_sort(unhealthy, std::greater(), &Cause::confidence);
  return unhealthy;
}

size_t count_seen_components(const Snapshot& snapshot) {
  size_t seen = 0;
  for (EntityRef entity = 0; entity < snapshot.graph.size(); ++entity) {
    if (!snapshot.signals.bindings(entity).empty() || snapshot.logged_hosts.contains(entity))
      ++seen;
  }
  return seen;
}

}  // namespace yg
