#include "analysis/blind_spots.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "analysis/anomaly/silence.h"
#include "analysis/lost_records.h"
#include "analysis/survey.h"

namespace yg {
namespace {

EntityKind kind_in(std::string_view layer) {
  if (layer == "gpu") return EntityKind::kGpu;
  if (layer == "fabric") return EntityKind::kNic;
  if (layer == "storage") return EntityKind::kDisk;
  if (layer == "filesystem") return EntityKind::kVolume;
  return layer == "switch" ? EntityKind::kPort : EntityKind::kHost;
}

std::string some_names(const Graph& graph, const std::vector<EntityRef>& entities) {
  constexpr size_t kMostNames = 3;
  std::vector<std::string_view> names;
  for (size_t i = 0; i < std::min(entities.size(), kMostNames); ++i)
    names.push_back(graph[entities[i]].name);
  const std::string more =
      entities.size() > kMostNames ? fmt::format(" and {} more", entities.size() - kMostNames) : "";
  return fmt::format("{}{}", fmt::join(names, ", "), more);
}

// An entity with no owner stands for itself. An owner may come more than once.
std::vector<EntityRef> owners_of_watched(const Scope& scope, EntityKind kind, const Signal& signal,
                                         Interval period) {
  const Survey& survey = Survey::of(scope, kind);
  if (!survey.has(signal)) return {};
  const auto entities = scope.subgraph.of(kind);
  return collect_from_blocks<EntityRef>(entities.size(), [&](Block block, auto& found) {
    survey.each_reporter_in(block.number, signal, [&](size_t place, Bounds) {
      const EntityRef entity = entities[place];
      const EntityRef owner = scope.graph.owner_of(entity);
      if (!found.empty() && found.back() == owner) return;
      if (survey.watches(place, signal.id, period))
        found.push_back(owner == kNoEntity ? entity : owner);
    });
  });
}

void add_structural_gaps(const Scope& scope, bool has_rank_times, std::vector<BlindSpot>& spots) {
  const auto add = [&](const FileNeed& need) {
    spots.push_back({need.name, need.hides, need.remedy});
  };
  const auto hosts = scope.subgraph.of(EntityKind::kHost);
  const auto assumed = [&](EntityRef one) { return scope.subgraph.find(one)->assumed; };
  if (hosts.empty() || std::ranges::any_of(scope.subgraph.of(EntityKind::kGpu), assumed) ||
      std::ranges::any_of(hosts, assumed))
    add(kPlacementNeed);
  if (!has_rank_times) add(kRankStepsNeed);
  if (hosts.size() > 1 && scope.subgraph.of(EntityKind::kSwitch).empty()) add(kFabricTopologyNeed);
  if (!hosts.empty() && scope.snapshot.logged_hosts.empty()) add(kKernelLogNeed);
}

}  // namespace

std::vector<EntityRef> find_unheard_gpus(const Scope& scope) {
  const auto reports = [&](EntityRef gpu) { return !scope.snapshot.signals.bindings(gpu).empty(); };
  std::vector<EntityRef> unheard;
  for (const EntityRef gpu : scope.subgraph.of(EntityKind::kGpu)) {
    if (!reports(gpu) &&
        std::ranges::any_of(scope.graph.parts(scope.graph[gpu].owner, EntityKind::kGpu), reports))
      unheard.push_back(gpu);
  }
  return unheard;
}

Gap measure_gap(const Scope& scope, const Requirement& requirement) {
  const EntityKind kind = kind_in(requirement.layer);
  const Interval period = std::isfinite(scope.period.from) ? scope.grid.period() : Interval{};
  const auto owners =
      scope.subgraph.of(kind == EntityKind::kPort ? EntityKind::kSwitch : EntityKind::kHost);
  boost::unordered_flat_set<EntityRef> watched(owners.size());
  const auto all_are_watched = [&] {
    return std::ranges::all_of(owners, [&](EntityRef owner) { return watched.contains(owner); });
  };
  for (const EntityKind reporting : kinds_in(scope)) {
    if (kind != EntityKind::kHost && reporting != kind) continue;
    for (const std::string& name : requirement.signals) {
      if (all_are_watched()) break;
      const auto found = owners_of_watched(scope, reporting, scope.catalog.signal(name), period);
      watched.insert(found.begin(), found.end());
    }
  }
  Gap gap{&requirement};
  gap.total = owners.size();
  for (const EntityRef owner : owners) {
    if (!watched.contains(owner)) gap.missing.push_back(owner);
  }
  return gap;
}

bool is_watched(const Scope& scope, std::string_view name) {
  const auto requirements = scope.catalog.requirements();
  const auto requirement = std::ranges::find(requirements, name, &Requirement::name);
  if (requirement == requirements.end()) return false;
  const Gap gap = measure_gap(scope, *requirement);
  return 2 * gap.missing.size() < gap.total;
}

bool all_essentials_are_watched(const Scope& scope) {
  return std::ranges::all_of(scope.catalog.requirements(), [&](const Requirement& requirement) {
    return !requirement.essential || measure_gap(scope, requirement).met();
  });
}

std::vector<BlindSpot> find_blind_spots(const Scope& scope, bool has_rank_times,
                                        std::optional<Phase> phase) {
  std::vector<BlindSpot> spots;
  for (const Anomaly& silence : find_silences(scope)) {
    spots.push_back({"silence",
                     fmt::format("{} after {}: {}", silence.evidence.entity,
                                 scope.clock(*silence.evidence.since), silence.summary),
                     "Check the device, then its exporter."});
  }
  for (const EntityRef gpu : find_unheard_gpus(scope)) {
    spots.push_back({"silence",
                     scope.graph[gpu].id + ", which reports nothing while its host's other GPUs do",
                     "Check the device, then its exporter."});
  }
  if (auto lost = scope.job == nullptr ? std::nullopt : find_lost_records(scope))
    spots.push_back(*std::move(lost));
  std::vector<Gap> gaps;
  for (const Requirement& requirement : scope.catalog.requirements()) {
    Gap gap = measure_gap(scope, requirement);
    if (!gap.missing.empty()) gaps.push_back(std::move(gap));
  }
  std::ranges::stable_sort(gaps, std::greater(), [&](const Gap& gap) {
    return std::pair(phase && std::ranges::count(gap.requirement->phases, *phase) > 0,
                     gap.requirement->essential);
  });
  for (const Gap& gap : gaps) {
    const std::string where =
        gap.missing.size() == gap.total ? "" : " on " + some_names(scope.graph, gap.missing);
    spots.push_back(
        {gap.requirement->name, gap.requirement->hides + where, gap.requirement->remedy});
  }
  add_structural_gaps(scope, has_rank_times, spots);
  return spots;
}

}  // namespace yg
