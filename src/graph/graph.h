#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <boost/container/flat_map.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <span>
#include "model/entity.h"
#include "model/time.h"

namespace yg {

// An entity's number in one graph.
using EntityRef = uint32_t;
inline constexpr EntityRef kNoEntity = std::numeric_limits<EntityRef>::max();

struct Entity {
  EntityKind kind = EntityKind::kHost;
  // For people. Two entities share one where a part was replaced or a job number reused.
  std::string id;
  // The last part of the id.
  std::string name;
  // The host, switch or job that it is part of.
  EntityRef owner = kNoEntity;
  // A GPU's UUID, a switch's or NIC's GUID, or a network's role, where known.
  std::string serial;
};

enum class RelationKind : uint8_t {
  // Owner to part; also rack to host, and network to NIC or switch.
  kContains,
  // Attempt to host or GPU.
  kHolds,
  // Rank to GPU, or to host where its GPU is not known.
  kRunsOn,
  // GPU to NIC.
  kNearest,
  // NIC or port to port. Stored once, from the end nearer to the hosts where that is known.
  kCabled,
  // Volume to the disk or shared filesystem under it.
  kBackedBy,
  // Group to rank.
  kHasMember,
  // Checkpoint to volume.
  kSavedTo,
  // Rank to NIC.
  kSendsThrough,
  // NIC to NIC, where flow records show traffic.
  kSendsTo,
  // Host or switch to the switch above it, where the cables are not known.
  kHangsFrom,
  // Power feed to host. A feed is an entity of the kind kRack.
  kPowers,
};

// Few relations have any, so they take little room where there are none.
using Attributes = boost::container::flat_map<std::string, double>;

struct Relation {
  EntityRef source = kNoEntity;
  RelationKind kind = RelationKind::kContains;
  EntityRef target = kNoEntity;
  Interval valid;
  // Inferred, where no source said so.
  bool assumed = false;
  // Summaries such as "bus_bandwidth". Where two relations are joined, the later one's win.
  Attributes attributes;
};

// Entities, and the relations between them with the time for which each held. It has no samples.
// Copies share it until one of them changes.
class Graph {
 public:
  // A relation as one of its ends has it, with enough that a walk seldom opens the relation.
  struct Edge {
    EntityRef other = kNoEntity;
    uint32_t relation = 0;
    RelationKind kind = RelationKind::kContains;
    EntityKind other_kind = EntityKind::kHost;
    bool outgoing = false;
    // It holds for all time.
    bool lasting = false;
  };

  // Finds the entity with this identity, or adds `entity` under it.
  EntityRef intern(const std::string& identity, Entity entity);
  // For an entity whose id is its identity. A part is related to its owner for all time.
  EntityRef intern(EntityKind kind, std::string_view name, EntityRef owner = kNoEntity);
  [[nodiscard]] std::optional<EntityRef> find(const std::string& identity) const;
  // From now on `intern` gives this part for another name too, unless that name is taken.
  void add_name(EntityRef part, std::string_view name);
  // The first word stands.
  void add_serial(EntityRef entity, std::string_view serial);

  // A switch's forwarding table: traffic for the NIC `destination` leaves through `port`.
  void add_route(EntityRef port, EntityRef destination);
  [[nodiscard]] bool has_routes(EntityRef owner) const { return data_->routes.contains(owner); }
  [[nodiscard]] std::optional<EntityRef> route(EntityRef owner, EntityRef destination) const;

  // Joins the relation to an equal one whose interval it touches.
  void relate(const Relation& relation);
  // Once it is whole: lays the edges side by side for quick walks. `find` then knows only hosts.
  void pack();

  [[nodiscard]] const Entity& operator[](EntityRef entity) const { return data_->entities[entity]; }
  [[nodiscard]] EntityRef size() const { return static_cast<EntityRef>(data_->entities.size()); }
  [[nodiscard]] std::vector<EntityRef> all(EntityKind kind) const;

  // The same as the entity has, from a smaller table.
  [[nodiscard]] EntityKind kind_of(EntityRef entity) const { return data_->nodes[entity].kind; }
  [[nodiscard]] EntityRef owner_of(EntityRef entity) const { return data_->nodes[entity].owner; }
  [[nodiscard]] const Relation& relation_of(const Edge& edge) const {
    return data_->relations[edge.relation];
  }

  // As `from` and `to`, but they copy nothing. `visit` takes an Edge, and must not change the
  // graph.
  template <typename Visit>
  void each_from(EntityRef source, RelationKind kind, Interval during, const Visit& visit) const {
    for (const Edge& edge : edges_of(source)) {
      if (edge.kind == kind && edge.outgoing && held(edge, during)) visit(edge);
    }
  }
  template <typename Visit>
  void each_to(EntityRef target, RelationKind kind, Interval during, const Visit& visit) const {
    for (const Edge& edge : edges_of(target)) {
      if (edge.kind == kind && !edge.outgoing && held(edge, during)) visit(edge);
    }
  }

  // The relations of a kind that held at any time in `during`.
  [[nodiscard]] std::vector<Relation> from(EntityRef source, RelationKind kind,
                                           Interval during = {}) const;
  [[nodiscard]] std::vector<Relation> to(EntityRef target, RelationKind kind,
                                         Interval during = {}) const;
  [[nodiscard]] std::vector<EntityRef> parts(EntityRef owner, EntityKind kind,
                                             Interval during = {}) const;
  [[nodiscard]] std::optional<EntityRef> other_end(EntityRef end, Interval during = {}) const;
  // The role of the network that an inventory puts the NIC in, or nothing.
  [[nodiscard]] std::string_view network_role(EntityRef nic) const;
  // The host that it is or is part of, else kNoEntity.
  [[nodiscard]] EntityRef host_of(EntityRef entity) const;

 private:
  struct Node {
    // Its place in `edges`.
    uint32_t first = 0;
    uint32_t count = 0;
    uint32_t room = 0;
    EntityRef owner = kNoEntity;
    EntityKind kind = EntityKind::kHost;
  };
  struct Data {
    std::vector<Entity> entities;
    std::vector<Node> nodes;
    std::vector<Edge> edges;
    std::vector<Relation> relations;
    boost::unordered_flat_map<std::string, EntityRef, std::hash<std::string>> by_identity;
    std::unordered_map<EntityRef, std::unordered_map<EntityRef, EntityRef>> routes;
  };

  [[nodiscard]] std::span<const Edge> edges_of(EntityRef entity) const {
    const Node& node = data_->nodes[entity];
    return {data_->edges.data() + node.first, node.count};
  }
  [[nodiscard]] bool held(const Edge& edge, Interval during) const {
    return (edge.lasting ? Interval() : relation_of(edge).valid).overlaps(during);
  }
  // To change it.
  Data& own();
  void add_edge(EntityRef entity, const Edge& edge);

  std::shared_ptr<Data> data_ = std::make_shared<Data>();
};

}  // namespace yg
