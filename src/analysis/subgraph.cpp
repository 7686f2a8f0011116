#include "analysis/subgraph.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <optional>
#include <set>

namespace yg {
namespace {

// Leaf, spine and core.
constexpr int kFabricTiers = 3;

using Edge = Graph::Edge;

class JobWalk {
 public:
  JobWalk(const Graph& graph, Interval period) : graph_(graph), period_(period) {}

  Subgraph walk(const Job& job) && {
    constexpr size_t kMembersForRank = 10;
    subgraph_.reserve(kMembersForRank * job.ranks.size());
    add(job.entity, {});
    for (const auto& [number, rank] : job.ranks) add(rank, {.via = job.entity});
    std::optional<Interval> first_hold;
    for (const Attempt& attempt : job.attempts) {
      graph_.each_from(attempt.entity, RelationKind::kHolds, period_, [&](const Edge& edge) {
        const Relation& held = graph_.relation_of(edge);
        if (!first_hold) first_hold = held.valid;
        holds_differ_ = holds_differ_ || held.valid != first_hold;
        add(edge.other,
            {held.valid, edge.other_kind == EntityKind::kGpu ? user_of(edge.other) : job.entity,
             held.assumed});
      });
    }
    for (const EntityRef host : copy_of(EntityKind::kHost)) add_parts(host);
    for (const EntityRef nic : copy_of(EntityKind::kNic)) {
      if (!in_band_.contains(nic)) add_far_end(nic);
    }
    if (subgraph_.of(EntityKind::kSwitch).empty()) {
      climb_switch_tree();
    } else if (subgraph_.of(EntityKind::kHost).size() > 1) {
      cross_fabric();
    }
    for (const EntityRef owner : copy_of(EntityKind::kSwitch)) {
      each_port(owner, [&](EntityRef port) {
        if (subgraph_.find(port) == nullptr) add(port, {.via = owner, .beside = true});
      });
    }
    return std::move(subgraph_);
  }

 private:
  void add(EntityRef entity, const Subgraph::Member& member) {
    subgraph_.add(entity, graph_.kind_of(entity), member);
  }
  void add_through(EntityRef entity, EntityRef via) {
    const Subgraph::Member& parent = *subgraph_.find(via);
    add(entity, {parent.held, via, parent.assumed});
  }
  [[nodiscard]] std::vector<EntityRef> copy_of(EntityKind kind) const {
    return {subgraph_.of(kind).begin(), subgraph_.of(kind).end()};
  }

  template <typename Visit>
  void each_port(EntityRef owner, const Visit& visit) const {
    graph_.each_from(owner, RelationKind::kContains, {}, [&](const Edge& part) {
      if (part.other_kind == EntityKind::kPort) visit(part.other);
    });
  }

  // The job's lowest rank on it, else its host. The ranks were added in order.
  [[nodiscard]] EntityRef user_of(EntityRef gpu) const {
    EntityRef user = graph_.owner_of(gpu);
    const Subgraph::Member* first = nullptr;
    graph_.each_to(gpu, RelationKind::kRunsOn, period_, [&](const Edge& rank) {
      const Subgraph::Member* const member = subgraph_.find(rank.other);
      if (member == nullptr || (first != nullptr && first < member)) return;
      first = member;
      user = rank.other;
    });
    return user;
  }

  void add_parts(EntityRef host) {
    const auto add_for_host = [&](const Edge& edge) { add_through(edge.other, host); };
    graph_.each_from(host, RelationKind::kContains, period_, [&](const Edge& part) {
      if (part.other_kind == EntityKind::kGpu) return;
      if (part.other_kind == EntityKind::kNic) {
        add_nic(part.other, host);
        return;
      }
      add_for_host(part);
      graph_.each_from(part.other, RelationKind::kBackedBy, {}, [&](const Edge& backing) {
        if (backing.other_kind != EntityKind::kDisk) add_for_host(backing);
      });
    });
    graph_.each_to(host, RelationKind::kContains, period_, add_for_host);
    graph_.each_to(host, RelationKind::kPowers, period_, add_for_host);
  }

  // A NIC that serves only other jobs' GPUs is left out.
  void add_nic(EntityRef nic, EntityRef host) {
    const std::string_view role = graph_.network_role(nic);
    if (role == "out-of-band") return;
    if (role == "in-band") in_band_.insert(nic);
    bool serves_gpus = false;
    graph_.each_to(nic, RelationKind::kNearest, period_, [&](const Edge& user) {
      serves_gpus = true;
      if (subgraph_.find(user.other) != nullptr) add_through(nic, user.other);
    });
    if (!serves_gpus) add_through(nic, host);
  }

  void add_far_end(EntityRef end) {
    const auto far = graph_.other_end(end, period_);
    if (!far || graph_.kind_of(*far) != EntityKind::kPort) return;
    add_through(*far, end);
    add_through(graph_.owner_of(*far), *far);
  }

  [[nodiscard]] EntityRef far_switch(EntityRef port) const {
    const auto far = graph_.other_end(port, period_);
    return far && graph_.kind_of(*far) == EntityKind::kPort ? graph_.owner_of(*far) : kNoEntity;
  }

  [[nodiscard]] bool is_leaf(EntityRef owner) const {
    const auto ports = graph_.parts(owner, EntityKind::kPort);
    const auto to_hosts = std::ranges::count_if(ports, [&](EntityRef port) {
      const auto far = graph_.other_end(port, period_);
      return far && graph_.kind_of(*far) == EntityKind::kNic;
    });
    return 4 * to_hosts >= std::ssize(ports);
  }

  [[nodiscard]] bool switches_are_connected() const {
    const auto switches = subgraph_.of(EntityKind::kSwitch);
    if (switches.empty()) return true;
    std::vector<bool> reached(graph_.size());
    std::vector<EntityRef> found = {switches.front()};
    reached[switches.front()] = true;
    for (size_t next = 0; next < found.size() && found.size() < switches.size(); ++next) {
      each_port(found[next], [&](EntityRef port) {
        const EntityRef far = subgraph_.find(port) != nullptr ? far_switch(port) : kNoEntity;
        if (far == kNoEntity || reached[far]) return;
        reached[far] = true;
        found.push_back(far);
      });
    }
    return found.size() == switches.size();
  }

  // With no cables known: the hosts' switches, and those above them until one joins them all.
  void climb_switch_tree() {
    std::vector<EntityRef> tier = copy_of(EntityKind::kHost);
    do {
      std::vector<EntityRef> above;
      for (const EntityRef below : tier) {
        for (const Relation& link : graph_.from(below, RelationKind::kHangsFrom)) {
          if (subgraph_.find(link.target) == nullptr) above.push_back(link.target);
          add_through(link.target, below);
        }
      }
      tier = std::move(above);
    } while (tier.size() > 1);
  }

  // For each of the job's NICs, the switches at which traffic for it enters the fabric: those that
  // flow records show, else all of the job's leaves.
  using Senders = std::map<EntityRef, std::set<EntityRef>>;

  [[nodiscard]] Senders senders_in_flows() const {
    Senders senders;
    std::set<EntityRef> hosts;
    for (const EntityRef nic : subgraph_.of(EntityKind::kNic)) {
      graph_.each_from(nic, RelationKind::kSendsTo, period_, [&](const Edge& flow) {
        const EntityRef leaf = far_switch(nic);
        if (subgraph_.find(flow.other) == nullptr || subgraph_.find(leaf) == nullptr) return;
        senders[flow.other].insert(leaf);
        hosts.insert(graph_.owner_of(nic));
      });
    }
    // Records that miss a host would hide its paths.
    return hosts.size() == subgraph_.of(EntityKind::kHost).size() ? senders : Senders();
  }

  // False, with nothing added, where a table on the way is missing.
  bool follow_routes(const Senders& senders) {
    const std::vector<EntityRef> leaves = copy_of(EntityKind::kSwitch);
    if (!std::ranges::all_of(leaves, [&](EntityRef leaf) { return graph_.has_routes(leaf); })) {
      return false;
    }
    std::vector<EntityRef> ports;
    std::set<EntityRef> listed;
    for (const EntityRef nic : subgraph_.of(EntityKind::kNic)) {
      const auto known = senders.find(nic);
      std::set<EntityRef> passed;
      for (EntityRef at : leaves) {
        if (!senders.empty() && (known == senders.end() || !known->second.contains(at))) continue;
        while (at != kNoEntity && passed.insert(at).second) {
          if (!graph_.has_routes(at)) return false;
          const auto port = graph_.route(at, nic);
          if (port && listed.insert(*port).second) ports.push_back(*port);
          at = port ? far_switch(*port) : kNoEntity;
        }
      }
    }
    for (const EntityRef port : ports) {
      add_through(port, graph_.owner_of(port));
      add_far_end(port);
    }
    return !ports.empty();
  }

  void cross_fabric() {
    const Senders senders = senders_in_flows();
    const bool within_leaves = !senders.empty() && std::ranges::all_of(senders, [&](auto& entry) {
      return entry.second == std::set{far_switch(entry.first)};
    });
    if (!within_leaves && !follow_routes(senders)) climb_fabric();
  }

  // With no routes known, traffic may take any way up until the job's leaves are joined.
  void climb_fabric() {
    std::vector<bool> is_barred(graph_.size());
    for (int tier = 1; tier < kFabricTiers && !switches_are_connected(); ++tier) {
      for (const EntityRef owner : copy_of(EntityKind::kSwitch)) {
        each_port(owner, [&](EntityRef port) {
          // Its cable has been followed. To do so again could only lengthen the times held.
          if (!holds_differ_ && subgraph_.find(port) != nullptr) return;
          const EntityRef far = far_switch(port);
          if (far == kNoEntity || is_barred[far]) return;
          if (subgraph_.find(far) == nullptr && is_leaf(far)) {
            is_barred[far] = true;
            return;
          }
          add_through(port, owner);
          add_far_end(port);
        });
      }
    }
  }

  const Graph& graph_;
  Interval period_;
  Subgraph subgraph_;
  bool holds_differ_ = false;
  boost::unordered_flat_set<EntityRef> in_band_;
};

}  // namespace

Subgraph Subgraph::of_job(const Graph& graph, const Job& job, Interval period) {
  return JobWalk(graph, period).walk(job);
}

Subgraph Subgraph::of_cluster(const Graph& graph) {
  Subgraph subgraph;
  for (EntityRef entity = 0; entity < graph.size(); ++entity) {
    subgraph.add(entity, graph.kind_of(entity), {.via = graph.owner_of(entity)});
  }
  return subgraph;
}

void Subgraph::reserve(size_t members) {
  places_.reserve(members);
  order_.reserve(members);
  members_.reserve(members);
}

void Subgraph::add(EntityRef entity, EntityKind kind, const Member& member) {
  const size_t page = entity / kPageSize;
  if (page >= pages_.size()) pages_.resize(page + 1, kAbsent);
  if (pages_[page] == kAbsent) {
    pages_[page] = static_cast<uint32_t>(places_.size());
    places_.resize(places_.size() + kPageSize, kAbsent);
  }
  uint32_t& place = places_[pages_[page] + entity % kPageSize];
  if (place != kAbsent) {
    members_[place].held.widen_to(member.held);
    return;
  }
  place = static_cast<uint32_t>(order_.size());
  order_.push_back(entity);
  members_.push_back(member);
  by_kind_[static_cast<size_t>(kind)].push_back(entity);
}

std::vector<EntityRef> Subgraph::path_to(EntityRef entity) const {
  std::vector<EntityRef> path;
  while (entity != kNoEntity) {
    path.push_back(entity);
    const Member* member = find(entity);
    entity = member == nullptr ? kNoEntity : member->via;
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace yg
