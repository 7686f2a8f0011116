#include "analysis/causes/suspects.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/blind_spots.h"
#include "analysis/causes/plausibility.h"
#include "model/quantity.h"

namespace yg {
namespace {

using Pattern = Lateness::Pattern;

// More late ranks than this, with nothing in common, are the job's own unevenness.
constexpr size_t kMostSuspects = 4;

std::string sentence_of(const Scope& scope, const Evidence& evidence, std::string_view whose) {
  if (std::isnan(evidence.observed)) return std::string(whose) + evidence.detail;
  const bool timer = evidence.unit == "s";
  const std::string what = timer ? evidence.signal.substr(0, evidence.signal.size() - 2) + " time"
                                 : scope.catalog.signal(evidence.signal).title;
  return fmt::format("{}{}{}{} is {} against {}", whose, what, evidence.detail.empty() ? "" : " ",
                     evidence.detail, describe_quantity(evidence.observed, evidence.unit),
                     describe_quantity(evidence.expected, evidence.unit));
}

size_t ranks_on(const Scope& scope, EntityRef host) {
  const auto gpus =
      std::ranges::count_if(scope.graph.parts(host, EntityKind::kGpu),
                            [&](EntityRef gpu) { return scope.subgraph.find(gpu) != nullptr; });
  return std::max(static_cast<size_t>(gpus),
                  scope.graph.to(host, RelationKind::kRunsOn, scope.period).size());
}

bool place_is_assumed(const Scope& scope, const Lateness::Late& late) {
  if (late.rank == kNoEntity) return false;
  const auto places = scope.graph.from(late.rank, RelationKind::kRunsOn, scope.period);
  return places.empty() || places.back().assumed;
}

std::string_view job_fault_of(const Scope& scope, const Lateness& lateness) {
  if (lateness.phase == Phase::kCommunication || lateness.pattern == Pattern::kUnknown) return "";
  if (lateness.phase == Phase::kCheckpoint) return "slow-checkpoint";
  if (lateness.pattern == Pattern::kStage) return "uneven-stages";
  if (lateness.phase == Phase::kData)
    return storage_is_unseen(scope, lateness.inferred) ? "" : "stalled-loader";
  if (lateness.pattern == Pattern::kWandering) return "wandering-pauses";
  return lateness.pattern == Pattern::kAll ? "slower-code" : "uneven-work";
}

std::vector<Finding> suspects_among(const Scope& scope, const Lateness& lateness,
                                    std::span<const Lateness::Late> late, double score) {
  if (lateness.phase == Phase::kCompute)
    return findings_at(scope, late, "slow-gpu", "slow-rank", "slow-host", score);
  if (lateness.phase == Phase::kCommunication)
    return findings_at(scope, late, "", "slow-transfer", "slow-transfer", score);
  const std::string_view fault =
      lateness.phase == Phase::kData ? "stalled-loader" : "slow-checkpoint";
  return findings_at(scope, late, "", fault, fault, score);
}

// Gives the findings that explain a lateness its evidence, and returns the ranks that none
// explains.
std::vector<Lateness::Late> share_evidence(const Scope& scope, const Lateness& lateness,
                                           std::vector<Finding>& findings, bool& explained) {
  std::vector<Lateness::Late> left = lateness.late;
  for (Finding& finding : findings) {
    if (!finding.holds()) continue;
    // What slows every rank alike does not explain the few that are later still.
    if (finding.fault->name == "slower-code" && !lateness.late.empty()) continue;
    const auto phases = finding.phases();
    const bool in_phase = std::ranges::count(phases, lateness.phase) > 0;
    const auto reached = [&](const Lateness::Late& late) {
      if (late.place == kNoEntity) return in_phase;
      // Whatever holds up one rank may do so in two phases.
      const bool own =
          scope.graph.host_of(finding.entity) != kNoEntity || finding.entity == late.rank;
      return (in_phase || own) &&
             (finding.entity == late.rank || reaches(scope, finding, late.place));
    };
    const auto first = std::ranges::find_if(lateness.late, reached);
    // One device does not explain what all ranks suffer alike.
    const bool wide_enough =
        lateness.pattern == Pattern::kUnknown || lateness.inferred || reaches_all(scope, finding);
    if (lateness.late.empty() ? !((in_phase || lateness.inferred) && wide_enough)
                              : first == lateness.late.end())
      continue;
    explained = true;
    const Evidence& evidence = lateness.late.empty() ? lateness.evidence : first->evidence;
    if (!evidence.entity.empty()) finding.further_evidence.push_back(evidence);
    // The best witness against a late GPU stands in for the suspect that would be named without it.
    constexpr double kWitnessScore = 0.6;
    if (std::erase_if(left, reached) > 0 && finding.entity == first->place)
      finding.score = std::max(finding.score, kWitnessScore);
  }
  return left;
}

}  // namespace

bool storage_is_unseen(const Scope& scope, bool from_exporters) {
  // Exporters alone are too weak a witness to rule out a mount that they do not list.
  const bool may_have_one = !scope.subgraph.of(EntityKind::kFilesystem).empty() || from_exporters;
  return may_have_one && !is_watched(scope, "shared-filesystems");
}

std::vector<Finding> findings_at(const Scope& scope, std::span<const Lateness::Late> late,
                                 std::string_view device_fault, std::string_view rank_fault,
                                 std::string_view host_fault, double score) {
  const Graph& graph = scope.graph;
  std::map<EntityRef, size_t> late_on;
  for (const Lateness::Late& one : late) ++late_on[graph.host_of(one.place)];
  std::vector<Finding> found;
  std::set<EntityRef> named_hosts;
  for (const Lateness::Late& one : late) {
    const EntityRef host = graph.host_of(one.place);
    if (named_hosts.contains(host)) continue;
    Finding finding{one.rank, &scope.catalog.fault(rank_fault), score, {}, {one.evidence}};
    const bool at_gpu = one.place != kNoEntity && graph[one.place].kind == EntityKind::kGpu;
    std::string whose;
    if (host != kNoEntity && late_on[host] >= 2 && 2 * late_on[host] > ranks_on(scope, host)) {
      named_hosts.insert(host);
      finding.entity = host;
      finding.fault = &scope.catalog.fault(host_fault);
      whose = fmt::format("{} of its ranks: ", late_on[host]);
    } else if (one.rank == kNoEntity ||
               (at_gpu && !device_fault.empty() && !place_is_assumed(scope, one))) {
      finding.entity = one.place;
      if (!device_fault.empty()) finding.fault = &scope.catalog.fault(device_fault);
    }
    finding.lead = sentence_of(scope, one.evidence, whose);
    found.push_back(std::move(finding));
    score *= 0.98;
  }
  return found;
}

void add_suspects(const Scope& scope, std::span<const Lateness> all,
                  std::vector<Finding>& findings) {
  for (const Lateness& lateness : all) {
    bool explained = false;
    const std::vector<Lateness::Late> left = share_evidence(scope, lateness, findings, explained);
    const double score = (lateness.inferred ? 0.62 : 0.72) * (&lateness == &all.front() ? 1 : 0.85);
    std::vector<Finding> suspects;
    if (lateness.pattern == Pattern::kSome) suspects = suspects_among(scope, lateness, left, score);
    if ((lateness.pattern != Pattern::kSome || suspects.size() > kMostSuspects) && !explained) {
      const std::string_view fault = job_fault_of(scope, lateness);
      const Evidence& evidence = lateness.evidence.entity.empty() && !left.empty()
                                     ? left.front().evidence
                                     : lateness.evidence;
      suspects.clear();
      if (fault.empty()) continue;
      suspects.push_back({scope.job->entity,
                          &scope.catalog.fault(fault),
                          score,
                          {},
                          {evidence},
                          sentence_of(scope, evidence, "")});
    }
    if (suspects.size() > kMostSuspects) continue;
    for (Finding& suspect : suspects) {
      suspect.phase = lateness.phase;
      findings.push_back(std::move(suspect));
    }
  }
}

}  // namespace yg
