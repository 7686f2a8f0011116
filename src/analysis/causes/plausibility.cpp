#include "analysis/causes/plausibility.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <map>
#include <set>

#include "analysis/causes/cabling.h"
#include "analysis/sampling.h"
#include "analysis/statistics.h"

namespace yg {
namespace {

using Family = Fault::Family;
using Pattern = Lateness::Pattern;

// By name, since a NIC that is down carries nothing while its like on other hosts do.
class NicTraffic {
 public:
  explicit NicTraffic(const Scope& scope) : scope_(scope) {
    constexpr size_t kEnoughHosts = 32;
    boost::unordered_flat_map<std::string_view, std::vector<EntityRef>> by_name;
    for (const EntityRef nic : scope.subgraph.of(EntityKind::kNic))
      by_name[scope.graph[nic].name].push_back(nic);
    for (const auto& [name, nics] : by_name) {
      double most = kNoValue;
      bool may_carry_rdma = false;
      for (const size_t place : sample_of(nics.size(), kEnoughHosts)) {
        most = std::fmax(most, sent_by(nics[place]));
        // RDMA passes by the counters of the Ethernet interface that it uses, so those always look
        // idle.
        may_carry_rdma =
            may_carry_rdma || (!scope.snapshot.signals.watches(nics[place], "link_down") &&
                               quantile(scope.read(nics[place], "link_rate"), 1) >= 100);
      }
      busiest_ = std::fmax(busiest_, most);
      if (!may_carry_rdma) most_by_name_[name] = most;
    }
  }

  [[nodiscard]] bool is_idle(EntityRef nic) const {
    const auto most = most_by_name_.find(scope_.graph[nic].name);
    const double least = 0.01 * busiest_;
    return most != most_by_name_.end() && most->second < least && !(sent_by(nic) >= least);
  }

 private:
  [[nodiscard]] double sent_by(EntityRef nic) const {
    return quantile(scope_.read(nic, "transmitted"), 0.75);
  }

  const Scope& scope_;
  std::map<std::string_view, double> most_by_name_;
  double busiest_ = 0;
};

bool holds_only_the_system(const Scope& scope, EntityRef disk) {
  const Graph& graph = scope.graph;
  const auto volumes = graph.to(disk, RelationKind::kBackedBy);
  return !volumes.empty() && graph.parts(graph[disk].owner, EntityKind::kDisk).size() > 1 &&
         std::ranges::all_of(volumes, [&](const Relation& volume) {
           const std::string& mount = graph[volume.source].name;
           return (mount == "/" || mount.starts_with("/boot") || mount.starts_with("/var")) &&
                  graph.to(volume.source, RelationKind::kSavedTo).empty();
         });
}

// Whether the job's checkpoints on the disk's host are known to go to other drives, or to a server.
bool is_off_the_checkpoint_path(const Scope& scope, EntityRef disk) {
  const Graph& graph = scope.graph;
  bool known = false;
  for (const EntityRef volume : graph.parts(graph[disk].owner, EntityKind::kVolume)) {
    const auto saves = graph.to(volume, RelationKind::kSavedTo);
    const auto is_own = [&](const Relation& save) {
      return scope.subgraph.find(graph[save.source].owner) != nullptr;
    };
    if (std::ranges::none_of(saves, is_own)) continue;
    const auto below = graph.from(volume, RelationKind::kBackedBy);
    // Any path seems to be on the root whose own mount is not known.
    if (graph[volume].name == "/" || below.empty() ||
        std::ranges::any_of(below, &Relation::assumed) ||
        std::ranges::count(below, disk, &Relation::target) > 0)
      return false;
    known = true;
  }
  return known;
}

void check_size(const Slowdown& slowdown, Finding& finding) {
  for (const Anomaly& anomaly : finding.anomalies) {
    if (anomaly.check == nullptr || !anomaly.check->proportional) continue;
    const double change = std::abs(1 - anomaly.evidence.observed / anomaly.evidence.expected);
    if (change < 0.45 * slowdown.severity)
      finding.weaken(0.35, "it is too small to cost that much");
    return;
  }
}

void check_shape(const Slowdown& slowdown, Finding& finding) {
  const std::vector<Phase> phases = finding.phases();
  const bool only_saves =
      std::ranges::all_of(phases, [](Phase phase) { return phase == Phase::kCheckpoint; });
  if (only_saves && slowdown.shape == Slowdown::Shape::kLevel && slowdown.episodes.size() == 1 &&
      slowdown.severity < 0.6) {
    finding.weaken(0.6, "it would slow checkpoints, and it is the steps that are slow");
  }
}

double fit_of(const Scope& scope, const Finding& finding, const Lateness& lateness) {
  if (lateness.pattern == Pattern::kUnknown) return 1;
  if (lateness.late.empty()) return reaches_all(scope, finding) ? 1 : 0.45;
  const bool placed =
      std::ranges::any_of(lateness.late, [](auto& late) { return late.place != kNoEntity; });
  if (!placed) return 0.8;
  return std::ranges::any_of(lateness.late,
                             [&](auto& late) { return reaches(scope, finding, late.place); })
             ? 1
             : 0.3;
}

void check_lateness(const Scope& scope, std::span<const Lateness> all, Finding& finding) {
  const std::vector<Phase> phases = finding.phases();
  if (!phases.empty()) finding.phase = phases.front();
  double best = 0;
  bool in_phase = false;
  for (const Lateness& lateness : all) {
    const bool same_phase = std::ranges::count(phases, lateness.phase) > 0;
    // The GPUs' activity hints at who is late, and is no guide to the phase.
    if (!same_phase && !(lateness.inferred && !lateness.late.empty())) continue;
    in_phase = true;
    const double fit = fit_of(scope, finding, lateness);
    if (fit <= best) continue;
    best = fit;
    if (same_phase) finding.phase = lateness.phase;
  }
  if (all.empty()) return;
  if (all.front().inferred) {
    const bool makes_ranks_late =
        !phases.empty() && (phases.front() == Phase::kCompute || phases.front() == Phase::kData);
    if (best < 1 && makes_ranks_late) finding.weaken(0.85, "other GPUs seem to be the late ones");
  } else if (!in_phase) {
    finding.weaken(0.3, fmt::format("the time was lost in {}, which it does not slow",
                                    name_of(all.front().phase)));
  } else {
    finding.weaken(best, "it is not where the late ranks are");
  }
}

std::set<EntityRef> neighbourhood_of(const Scope& scope, EntityRef entity) {
  const Graph& graph = scope.graph;
  std::set<EntityRef> places;
  for (const EntityRef end : {entity, far_end_of(scope, entity)}) {
    if (end == kNoEntity) continue;
    places.insert(graph[end].owner == kNoEntity ? end : graph[end].owner);
  }
  return places;
}

}  // namespace

bool reaches(const Scope& scope, const Finding& finding, EntityRef place) {
  if (place == kNoEntity) return false;
  const Graph& graph = scope.graph;
  const EntityRef host = graph.host_of(finding.entity);
  if (graph[finding.entity].kind == EntityKind::kRack) {
    return std::ranges::any_of(
        std::array{RelationKind::kContains, RelationKind::kPowers}, [&](RelationKind membership) {
          return std::ranges::count(graph.from(finding.entity, membership), graph.host_of(place),
                                    &Relation::target) > 0;
        });
  }
  if (host == kNoEntity) return true;
  if (host != graph.host_of(place)) return false;
  if (graph[finding.entity].kind != EntityKind::kGpu || graph[place].kind != EntityKind::kGpu)
    return true;
  // Where the rank's GPU is only a guess, its host is all that can be trusted.
  const auto ranks = graph.to(place, RelationKind::kRunsOn, scope.period);
  return finding.entity == place || (!ranks.empty() && ranks.back().assumed);
}

bool reaches_all(const Scope& scope, const Finding& finding) {
  if (scope.graph[finding.entity].kind == EntityKind::kGpu)
    return scope.subgraph.of(EntityKind::kGpu).size() == 1;
  if (scope.graph[finding.entity].kind != EntityKind::kRack &&
      scope.graph.host_of(finding.entity) == kNoEntity)
    return true;
  return std::ranges::all_of(scope.subgraph.of(EntityKind::kHost),
                             [&](EntityRef host) { return reaches(scope, finding, host); });
}

void weaken_bystanders(const Scope& scope, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    const Entity& entity = scope.graph[finding.entity];
    if (entity.kind == EntityKind::kNic && scope.memo<NicTraffic>().is_idle(finding.entity))
      finding.weaken(0.3, "the job sends next to nothing through it");
    if (entity.kind == EntityKind::kDisk && holds_only_the_system(scope, finding.entity)) {
      finding.weaken(0.45, "it holds the system, not the job's files");
    }
  }
}

void weaken_misfits(const Scope& scope, const Slowdown& slowdown,
                    std::span<const Lateness> lateness, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    const Subgraph::Member* member = scope.subgraph.find(finding.entity);
    const bool beside = member == nullptr || member->beside;
    if (beside && scope.graph[finding.entity].kind != EntityKind::kJob)
      finding.weaken(0.3, "the job's traffic does not cross it");
    const bool measured = !lateness.empty() && !lateness.front().inferred;
    if (!measured) check_size(slowdown, finding);
    if (!measured) check_shape(slowdown, finding);
    check_lateness(scope, lateness, finding);
    const bool in_saves = measured && std::ranges::all_of(lateness, [](const Lateness& one) {
                            return one.phase == Phase::kCheckpoint;
                          });
    if (in_saves && scope.graph[finding.entity].kind == EntityKind::kDisk &&
        is_off_the_checkpoint_path(scope, finding.entity))
      finding.weaken(0.3, "the job's checkpoints are not written to it");
  }
}

void weaken_effects(const Scope& scope, std::vector<Finding>& findings) {
  std::set<EntityRef> near_faults;
  std::set<EntityRef> short_of_memory;
  bool transfer_fault = false;
  for (const Finding& finding : findings) {
    if (finding.score < kFirmScore || finding.fault->family == Family::kCongestion) continue;
    if (scope.graph[finding.entity].kind == EntityKind::kMemory)
      short_of_memory.insert(scope.graph[finding.entity].owner);
    if (std::ranges::count(finding.fault->phases, Phase::kCommunication) == 0) continue;
    transfer_fault = transfer_fault || finding.fault->phases.front() == Phase::kCommunication;
    near_faults.merge(neighbourhood_of(scope, finding.entity));
  }
  for (Finding& finding : findings) {
    if (finding.fault->family == Family::kStorage &&
        short_of_memory.contains(scope.graph.host_of(finding.entity))) {
      finding.weaken(0.35, "its host is paging");
    }
    if (finding.fault->family != Family::kCongestion || !finding.fault->fallback || !transfer_fault)
      continue;
    const bool near =
        std::ranges::any_of(neighbourhood_of(scope, finding.entity),
                            [&](EntityRef place) { return near_faults.contains(place); });
    finding.weaken(near ? 0.3 : 0.75, "it is back-pressure from a faulty link");
    // It may yet be a fault of its own, but less surely than any other.
    finding.score = std::min(finding.score, kFirmScore);
  }
}

}  // namespace yg
