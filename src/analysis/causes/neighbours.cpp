#include "analysis/causes/neighbours.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"
#include "analysis/survey.h"
#include "model/quantity.h"

namespace yg {
namespace {

constexpr double kFloodRatio = 1.7;

// Of all its hosts and at all times, so that the time before it started counts as quiet.
Values traffic_of(const Scope& scope, const Subgraph& other) {
  Values total(scope.grid.bins, 0);
  Values counts(scope.grid.bins, 0);
  double nics = 0;
  for (const EntityRef nic : other.of(EntityKind::kNic)) {
    if (scope.subgraph.find(nic) != nullptr) continue;
    Values sent = scope.snapshot.signals.read(nic, "transmitted", scope.grid);
    nics += sent.empty() ? 0 : 1;
    for (size_t bin = 0; bin < sent.size(); ++bin) {
      if (std::isnan(sent[bin])) continue;
      total[bin] += sent[bin];
      ++counts[bin];
    }
  }
  for (size_t bin = 0; bin < total.size(); ++bin)
    total[bin] *= counts[bin] > 0 ? nics / counts[bin] : kNoValue;
  return total;
}

std::optional<Anomaly> flood_of(const Scope& scope, const Job& other, const Values& traffic,
                                const SlowdownTiming& timing) {
  const double before = median(where(traffic, timing.calm()));
  const double during = median(where(traffic, timing.slow()));
  const double own = median(
      where(across(read_sample(scope, EntityKind::kNic, "transmitted"), 0.9), timing.calm()));
  // It must have grown by at least as much as one of our own NICs sends.
  if (!(during >= kFloodRatio * before) || during - before < own) return std::nullopt;
  Anomaly flood{other.entity, &scope.catalog.fault("noisy-neighbour"), 0.9};
  for (size_t bin = 0; bin < traffic.size(); ++bin) {
    const bool high = traffic[bin] - before > 0.3 * (during - before);
    if (high && (bin == 0 || !(flood.excess.back() > 0)))
      flood.starts.push_back(scope.grid.start_of(bin));
    flood.excess.push_back(high ? traffic[bin] - before : 0 * traffic[bin]);
  }
  if (flood.starts.empty()) return std::nullopt;
  flood.summary = fmt::format("it sends {} against {}", describe_quantity(during, "B/s"),
                              describe_quantity(before, "B/s"));
  flood.evidence = {scope.graph[other.entity].id, "transmitted", during, before, "B/s",
                    flood.starts.front()};
  flood.evidence.trend = {scope.grid.period(), traffic};
  return flood;
}

bool shares_a_switch(const Subgraph& ours, const Subgraph& other) {
  const auto switches = ours.of(EntityKind::kSwitch);
  return switches.empty() ||
         std::ranges::any_of(switches, [&](EntityRef one) { return other.find(one) != nullptr; });
}

}  // namespace

double back_pressure_growth(const Scope& scope, const SlowdownTiming& timing) {
  double growth = kNoValue;
  for (const Check& check : scope.catalog.checks()) {
    if (scope.catalog.fault(check.fault).family != Fault::Family::kCongestion) continue;
    const Values typical = across(read_sample(scope, EntityKind::kNic, check.signal), 0.75);
    const double least = check.floor / 10;
    growth = std::fmax(growth, (median(where(typical, timing.slow())) + least) /
                                   (median(where(typical, timing.calm())) + least));
  }
  return growth;
}

void blame_noisy_neighbours(const Scope& scope, const SlowdownTiming& timing,
                            std::vector<Finding>& findings) {
  const auto congested = [](const Finding& one) {
    return one.holds() && one.fault->family == Fault::Family::kCongestion;
  };
  const bool seen = std::ranges::any_of(findings, congested);
  // A fault within a host, as of its NVLinks, does not explain back-pressure in the fabric.
  const bool explained = std::ranges::any_of(findings, [](const Finding& one) {
    return one.score >= kFirmScore && one.phase == Phase::kCommunication &&
           one.fault->family == Fault::Family::kLink;
  });
  if (!seen && (explained || !(back_pressure_growth(scope, timing) >= 2))) return;

  std::optional<Finding> best;
  for (const Job& other : scope.snapshot.jobs) {
    if (&other == scope.job || !other.period().overlaps(scope.period)) continue;
    const Subgraph theirs = Subgraph::of_job(scope.graph, other, scope.period);
    if (!shares_a_switch(scope.subgraph, theirs)) continue;
    auto flood = flood_of(scope, other, traffic_of(scope, theirs), timing);
    if (!flood) continue;
    const double score = flood->strength * timing.judge(*flood).value * (seen ? 1 : 0.75);
    if (score < kFirmScore || (best && best->anomalies.front().size() >= flood->size())) continue;
    best = Finding{other.entity, flood->fault, score, {*std::move(flood)}};
  }
  if (!best) return;
  best->phase = Phase::kCommunication;
  for (Finding& finding : findings) {
    if (congested(finding)) best->absorb(std::exchange(finding, {}));
  }
  std::erase_if(findings, [](const Finding& finding) { return finding.entity == kNoEntity; });
  findings.push_back(*std::move(best));
}

}  // namespace yg
