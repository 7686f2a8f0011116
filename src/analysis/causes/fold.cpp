#include "analysis/causes/fold.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <queue>
#include <tuple>
#include <utility>

#include "analysis/causes/cabling.h"

namespace yg {
namespace {

using Family = Fault::Family;
// Places in the list of findings, by the entity that they might fold into.
using Groups = std::map<EntityRef, std::vector<size_t>>;

// NaN where none has a time.
Time first_sign_of(const Finding& finding) {
  Time first = kNoValue;
  for (const Anomaly& anomaly : finding.anomalies) {
    if (!anomaly.starts.empty()) first = std::fmin(first, anomaly.starts.front());
  }
  return first;
}

class Folder {
 public:
  Folder(const Scope& scope, std::vector<Finding>& findings)
      : scope_(scope), graph_(scope.graph), findings_(findings) {}

  void fold_all() {
    fold_follow_ups();
    quieten_back_pressure();
    fold_cables(Family::kLink);
    fold_cables(Family::kCongestion);
    fold_interfaces();
    fold_switches(Family::kLink);
    fold_switches(Family::kCongestion);
    fold_hosts(EntityKind::kGpu, Family::kGpu, "GPUs");
    fold_nvswitches();
    fold_hosts(EntityKind::kNic, Family::kLink, "links");
    fold_hosts(EntityKind::kDisk, Family::kStorage, "drives");
    fold_cpu_and_memory();
    fold_same_host();
    fold_filesystems();
    fold_racks(RelationKind::kContains);
    fold_racks(RelationKind::kPowers);
    fold_job();
    std::erase_if(findings_, [](const Finding& finding) { return finding.entity == kNoEntity; });
    spare_the_many();
    sort_by_score(findings_);
  }

 private:
  [[nodiscard]] EntityKind kind_of(const Finding& finding) const {
    return graph_[finding.entity].kind;
  }

  // `parents` gives the entities that a finding might fold into.
  Groups group(const std::function<std::vector<EntityRef>(const Finding&)>& parents) const {
    Groups groups;
    for (size_t i = 0; i < findings_.size(); ++i) {
      if (findings_[i].entity == kNoEntity || !findings_[i].holds()) continue;
      for (const EntityRef parent : parents(findings_[i])) groups[parent].push_back(i);
    }
    return groups;
  }

  // The first of `places` takes over the others.
  Finding& merge(const std::vector<size_t>& places) {
    Finding& kept = findings_[places.front()];
    for (size_t i = 1; i < places.size(); ++i) kept.absorb(std::exchange(findings_[places[i]], {}));
    return kept;
  }
  void merge_into(EntityRef entity, const std::vector<size_t>& places, std::string_view fault,
                  std::string lead) {
    Finding& kept = merge(places);
    kept.entity = entity;
    if (!fault.empty()) kept.fault = &scope_.catalog.fault(fault);
    kept.lead = std::move(lead);
  }

  // Errors that spread from one device are far smaller at the others.
  [[nodiscard]] std::vector<size_t> loudest(const std::vector<size_t>& places, double share) const {
    std::map<const Check*, double> largest;
    for (const size_t place : places) {
      for (const Anomaly& anomaly : findings_[place].anomalies) {
        largest[anomaly.check] = std::fmax(largest[anomaly.check], anomaly.size());
      }
    }
    std::vector<size_t> loud;
    std::ranges::copy_if(places, std::back_inserter(loud), [&](size_t place) {
      const Anomaly& best = findings_[place].anomalies.front();
      return !(best.size() < share * largest[best.check]);
    });
    return loud;
  }

  void fold_follow_ups() {
    const auto follows = [](const Finding& finding) {
      return std::ranges::all_of(finding.anomalies, [](auto& one) {
        return one.event != nullptr && one.event->rule->follow_up;
      });
    };
    const bool has_origin =
        std::ranges::any_of(findings_, [&](auto& one) { return one.holds() && !follows(one); });
    for (Finding& finding : findings_) {
      if (!follows(finding)) continue;
      finding.lead = "the error that came first is not in the data";
      if (has_origin) finding = {};
    }
  }

  // An adapter's RDMA device and its interface are one end, so a cable is known by a switch's port.
  void fold_cables(Family family) {
    for (auto& [cable, places] : group([&](const Finding& finding) -> std::vector<EntityRef> {
           const EntityRef far =
               finding.fault->family == family ? far_end_of(scope_, finding.entity) : kNoEntity;
           const bool at_nic = kind_of(finding) == EntityKind::kNic;
           // Congestion has a direction, so a cable's two ends stay apart.
           if (far == kNoEntity || (family == Family::kCongestion && !at_nic)) return {};
           if (at_nic) return {far};
           return {graph_[far].kind == EntityKind::kNic ? finding.entity
                                                        : std::min(finding.entity, far)};
         })) {
      Finding& kept = merge(places);
      if (family == Family::kCongestion) continue;
      const EntityRef far = far_end_of(scope_, kept.entity);
      // The host's end is the one that an operator can drain.
      const EntityRef other =
          graph_[far].kind == EntityKind::kNic ? std::exchange(kept.entity, far) : far;
      kept.further_evidence.push_back(
          {.entity = graph_[other].id, .signal = "cable", .detail = "the other end of the cable"});
    }
  }

  // The kernel logs an adapter by its interface, ibp24s0, and counters go by its RDMA device,
  // mlx5_0. Where no file pairs the two, that they failed at one moment does.
  void fold_interfaces() {
    const auto is_interface = [&](size_t place) {
      const EntityRef nic = findings_[place].entity;
      return far_end_of(scope_, nic) == kNoEntity &&
             !scope_.snapshot.signals.watches(nic, "link_down");
    };
    for (auto& [host, devices] : group([&](const Finding& one) {
           const bool link = kind_of(one) == EntityKind::kNic && one.fault->family == Family::kLink;
           return std::vector(link ? 1 : 0, graph_[one.entity].owner);
         })) {
      std::vector<size_t> interfaces;
      std::ranges::copy_if(devices, std::back_inserter(interfaces), is_interface);
      std::erase_if(devices, is_interface);
      for (const size_t interface : interfaces) {
        const auto device = std::ranges::find_if(devices, [&](size_t place) {
          return std::abs(first_sign_of(findings_[place]) - first_sign_of(findings_[interface])) <=
                 2 * scope_.grid.step;
        });
        if (device == devices.end()) continue;
        merge({*device, interface});
        devices.erase(device);
      }
    }
  }

  [[nodiscard]] std::vector<EntityRef> switches_at(const Finding& finding) const {
    std::vector<EntityRef> switches;
    for (const EntityRef end : {finding.entity, far_end_of(scope_, finding.entity)}) {
      if (end != kNoEntity && graph_[end].kind == EntityKind::kPort)
        switches.push_back(graph_[end].owner);
    }
    return switches;
  }

  // The switch with the most suffering cables takes them first, since a trunk touches two.
  void fold_switches(Family family) {
    const auto of_family = [&](const Finding& finding) {
      return finding.fault->family == family && kind_of(finding) != EntityKind::kSwitch;
    };
    Groups groups = group([&](const Finding& one) {
      return of_family(one) ? switches_at(one) : std::vector<EntityRef>();
    });
    const auto claim_of = [&](EntityRef owner) {
      std::vector<size_t>& places = groups[owner];
      std::erase_if(places, [&](size_t i) {
        return findings_[i].entity == kNoEntity || !of_family(findings_[i]);
      });
      const auto own = std::ranges::count(
          places, owner, [&](size_t i) { return graph_[findings_[i].entity].owner; });
      return std::tuple(places.size(), own, kNoEntity - owner, owner);
    };
    std::priority_queue<decltype(claim_of(0))> claims;
    for (const auto& [owner, places] : groups) claims.push(claim_of(owner));
    while (!claims.empty() && std::get<0>(claims.top()) >= 2) {
      const auto claim = claims.top();
      claims.pop();
      const EntityRef owner = std::get<3>(claim);
      // Another switch may have taken some of its cables since.
      if (const auto left = claim_of(owner); left != claim) {
        claims.push(left);
        continue;
      }
      const std::vector<size_t>& places = groups[owner];
      // Two bad cables at once are less likely than a bad switch, but not by enough to drain it.
      findings_[places.front()].never_drain = places.size() == 2;
      for (const size_t place : places) findings_[place].further_evidence.clear();
      merge_into(owner, places, family == Family::kLink ? "sick-switch" : "",
                 fmt::format("{} of its links", places.size()));
    }
  }

  void quieten_back_pressure() {
    const Groups all = group([](const Finding& one) {
      return std::vector<EntityRef>(one.fault->family == Family::kCongestion ? 1 : 0);
    });
    for (const auto& [none, places] : all) {
      const std::vector<size_t> loud = loudest(places, 0.35);
      for (const size_t place : places) {
        if (!std::ranges::binary_search(loud, place))
          findings_[place].weaken(0.3, "it is back-pressure from a busier place");
      }
    }
  }

  void fold_hosts(EntityKind kind, Family family, std::string_view noun) {
    for (const auto& [host, all] : group([&](const Finding& one) {
           const bool foldable = kind_of(one) == kind && one.fault->family == family &&
                                 !one.fault->widespread.empty();
           return std::vector(foldable ? 1 : 0, graph_[one.entity].owner);
         })) {
      const std::vector<size_t> places = loudest(all, 0.15);
      for (const size_t place : all) {
        if (std::ranges::count(places, place) == 0)
          findings_[place].weaken(0.3, "it is far smaller than a neighbour's");
      }
      const auto held = std::ranges::count_if(
          graph_.parts(host, kind, scope_.period),
          [&](EntityRef part) { return scope_.subgraph.find(part) != nullptr; });
      const auto count = std::ssize(places);
      if (count < 2 || (2 * count <= held && count < 4)) continue;
      merge_into(host, places, findings_[places.front()].fault->widespread,
                 fmt::format("{} of its {} {}", count, std::max(count, held), noun));
    }
  }

  // Where all of a host's GPUs have NVLink errors, the one NVSwitch that complains is their source,
  // though its complaint would be too slight alone.
  void fold_nvswitches() {
    for (Finding& whole : findings_) {
      if (!whole.holds() || kind_of(whole) != EntityKind::kHost ||
          whole.fault->name != "nvswitch-errors")
        continue;
      const auto complains = [&](const Finding& one) {
        return one.score >= kLeastScore / 2 && kind_of(one) == EntityKind::kNvswitch &&
               graph_[one.entity].owner == whole.entity;
      };
      if (std::ranges::count_if(findings_, complains) != 1) continue;
      Finding source = std::exchange(*std::ranges::find_if(findings_, complains), {});
      whole.entity = source.entity;
      whole.lead = "at most of its host's GPUs";
      whole.absorb(std::move(source));
    }
  }

  void fold_cpu_and_memory() {
    for (auto& [host, places] : group([&](const Finding& one) {
           const bool part =
               kind_of(one) == EntityKind::kCpu || kind_of(one) == EntityKind::kMemory;
           return std::vector(part ? 1 : 0, graph_[one.entity].owner);
         })) {
      std::ranges::stable_sort(places, std::greater(),
                               [&](size_t i) { return findings_[i].anomalies.front().strength; });
      merge(places);
    }
  }

  // A failed fan or power supply, and the GPUs that it slows.
  void fold_same_host() {
    for (const auto& [host, places] : group([&](const Finding& one) {
           return std::vector(
               kind_of(one) == EntityKind::kHost && one.fault->family == Family::kHost ? 1 : 0,
               one.entity);
         })) {
      merge(places);
    }
  }

  void fold_filesystems() {
    for (const auto& [filesystem, places] : group([&](const Finding& one) {
           std::vector<EntityRef> shared;
           for (const Relation& backing : graph_.from(one.entity, RelationKind::kBackedBy)) {
             if (graph_[backing.target].kind != EntityKind::kDisk) shared.push_back(backing.target);
           }
           return shared;
         })) {
      const auto mounts = std::ranges::count_if(
          graph_.to(filesystem, RelationKind::kBackedBy),
          [&](const Relation& mount) { return scope_.subgraph.find(mount.source) != nullptr; });
      if (places.size() == 1 && mounts > 1) continue;
      merge_into(filesystem, places, "slow-filesystem",
                 fmt::format("on {} of {} hosts", places.size(), mounts));
    }
  }

  // By racks, or by power feeds, of which a host may have several.
  void fold_racks(RelationKind membership) {
    for (const auto& [rack, places] : group([&](const Finding& one) {
           std::vector<EntityRef> racks;
           if (kind_of(one) != EntityKind::kHost || one.fault->widespread.empty()) return racks;
           for (const Relation& in : graph_.to(one.entity, membership)) racks.push_back(in.source);
           return racks;
         })) {
      const auto members = std::ranges::count_if(
          graph_.from(rack, membership),
          [&](const Relation& member) { return scope_.subgraph.find(member.target) != nullptr; });
      const bool taken = std::ranges::any_of(places, [&](size_t i) {
        return findings_[i].entity == kNoEntity || kind_of(findings_[i]) != EntityKind::kHost;
      });
      if (places.size() < 2 || 2 * std::ssize(places) < members || taken) continue;
      const bool everywhere = std::ranges::count_if(findings_, [&](const Finding& one) {
                                return one.holds() && one.fault == findings_[places.front()].fault;
                              }) > 2 * std::ssize(places);
      if (everywhere) continue;
      merge_into(rack, places, findings_[places.front()].fault->widespread,
                 fmt::format("{} of its hosts", places.size()));
    }
  }

  // What all of a job's hosts suffer at once is no single host's fault.
  void fold_job() {
    const size_t hosts = scope_.subgraph.of(EntityKind::kHost).size();
    if (scope_.job == nullptr || hosts < 2) return;
    for (const auto& [own_work, places] : group([&](const Finding& one) -> std::vector<EntityRef> {
           if (one.fault->family != Family::kHost || one.fault->stops) return {};
           return {kind_of(one) == EntityKind::kCpu || kind_of(one) == EntityKind::kMemory ? 1U
                                                                                           : 0U};
         })) {
      if (places.size() < 2 || 4 * places.size() <= 3 * hosts) continue;
      merge_into(scope_.job->entity, places, own_work == 1 ? "stalled-loader" : "shared-limit",
                 fmt::format("on {} of its {} hosts", places.size(), hosts));
    }
  }

  // Three devices do not fail alike at once. They share something that the graph does not show.
  void spare_the_many() {
    if (scope_.job == nullptr) return;
    std::map<const Fault*, std::vector<Finding*>> alike;
    for (Finding& finding : findings_) {
      if (finding.holds()) alike[finding.fault].push_back(&finding);
    }
    for (const auto& [fault, all] : alike) {
      if (all.size() < 3) continue;
      const auto start_of = [](const Finding* finding) {
        return finding->anomalies.front().evidence.since.value_or(kNoValue);
      };
      std::vector<Time> starts;
      for (const Finding* finding : all) {
        if (!std::isnan(start_of(finding))) starts.push_back(start_of(finding));
      }
      std::ranges::sort(starts);
      for (Finding* finding : all) {
        finding->never_drain = true;
        const Time start = start_of(finding);
        if (std::isnan(start)) continue;
        const double near = 2 * scope_.grid.step + 1e-3;
        const auto together = std::ranges::upper_bound(starts, start + near) -
                              std::ranges::lower_bound(starts, start - near);
        if (together < 3) continue;
        finding->lead += fmt::format("{}one of {} that began together",
                                     finding->lead.empty() ? "" : ", ", together);
      }
    }
  }

  const Scope& scope_;
  const Graph& graph_;
  std::vector<Finding>& findings_;
};

}  // namespace

void fold_findings(const Scope& scope, std::vector<Finding>& findings) {
  Folder(scope, findings).fold_all();
}

}  // namespace yg
