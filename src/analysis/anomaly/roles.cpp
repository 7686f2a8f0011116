#include "analysis/anomaly/roles.h"

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <string_view>
#include <utility>

#include "analysis/parallel.h"

namespace yg {
namespace {

// What the entities of a role share: a name, or an entity such as their owner.
using RoleKey = std::pair<std::string_view, EntityRef>;

RoleKey role_named(std::string_view name) { return {name, kNoEntity}; }
RoleKey role_under(EntityRef owner) { return {"", owner}; }

RoleKey role_of(const Scope& scope, EntityRef entity) {
  const Graph& graph = scope.graph;
  switch (graph.kind_of(entity)) {
    case EntityKind::kGpu:
      // Across a cluster, GPUs differ in model and in load.
      return scope.job == nullptr ? role_under(graph.owner_of(entity)) : role_named("");
    case EntityKind::kCpu:
    case EntityKind::kMemory:
    case EntityKind::kHost:
      return role_named("");
    case EntityKind::kFilesystem:
      // A filesystem's targets are alike, and two filesystems are not.
      return graph.owner_of(entity) == kNoEntity ? role_named(graph[entity].name)
                                                 : role_under(graph.owner_of(entity));
    case EntityKind::kDisk:
      // Across a cluster, drives of one name differ in model and in load.
      return scope.job == nullptr ? role_under(entity) : role_named(graph[entity].name);
    case EntityKind::kPort: {
      const auto far = graph.other_end(entity);
      if (!far) return role_under(graph.owner_of(entity));
      return graph.kind_of(*far) == EntityKind::kNic ? role_named(graph[*far].name)
                                                     : role_named("trunk");
    }
    case EntityKind::kNic:
      // With one host there is no like-named NIC to compare with, and those of its GPUs are alike.
      if (scope.subgraph.of(EntityKind::kHost).size() == 1 &&
          !graph.to(entity, RelationKind::kNearest).empty())
        return role_named("");
      [[fallthrough]];
    default:
      return role_named(graph[entity].name);
  }
}

// In the order in which they first come.
struct Numbering {
  uint32_t number_of(const RoleKey& key) {
    const auto [known, added] = numbers.try_emplace(key, keys.size());
    if (added) keys.push_back(key);
    return known->second;
  }

  boost::unordered_flat_map<RoleKey, uint32_t> numbers;
  std::vector<RoleKey> keys;
};

struct RolesByKind {
  explicit RolesByKind(const Scope& /*scope*/) {}
  std::map<EntityKind, Roles> known;
};

}  // namespace

const Roles& Roles::of(const Scope& scope, EntityKind kind) {
  return scope.memo<RolesByKind>().known.try_emplace(kind, scope, kind).first->second;
}

Roles::Roles(const Scope& scope, EntityKind kind) : roles_(scope.subgraph.of(kind).size()) {
  const auto entities = scope.subgraph.of(kind);
  // Each block numbers its roles first, while their names are at hand.
  std::vector<Numbering> blocks(Block::count_for(entities.size()));
  for_each_block(entities.size(), [&](Block block) {
    for (const size_t place : block.places())
      roles_[place] = blocks[block.number].number_of(role_of(scope, entities[place]));
  });
  Numbering all;
  std::vector<uint32_t> renumbered;
  for (size_t place = 0; place < entities.size(); ++place) {
    if (place % Block::kSize == 0) {
      renumbered.clear();
      for (const RoleKey& key : blocks[place / Block::kSize].keys)
        renumbered.push_back(all.number_of(key));
      members_.resize(all.keys.size());
    }
    roles_[place] = renumbered[roles_[place]];
    members_[roles_[place]].push_back(entities[place]);
  }
}

}  // namespace yg
