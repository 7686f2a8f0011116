#include "graph/graph.h"

#include <algorithm>
#include <utility>

namespace yg {
namespace {

// Owners may share an id, so their parts are told apart by the owner's number. No id starts with
// NUL.
std::string identity_of_part(EntityRef owner, EntityKind kind, std::string_view name) {
  std::string identity = {'\0', static_cast<char>(kind)};
  identity.append(reinterpret_cast<const char*>(&owner), sizeof owner);
  return identity += name;
}

}  // namespace

Graph::Data& Graph::own() {
  if (data_.use_count() > 1) data_ = std::make_shared<Data>(*data_);
  return *data_;
}

EntityRef Graph::intern(const std::string& identity, Entity entity) {
  Data& data = own();
  const auto [place, added] = data.by_identity.try_emplace(identity, size());
  if (added) {
    data.nodes.push_back({.owner = entity.owner, .kind = entity.kind});
    data.entities.push_back(std::move(entity));
  }
  return place->second;
}

EntityRef Graph::intern(EntityKind kind, std::string_view name, EntityRef owner) {
  const std::string identity =
      owner == kNoEntity ? entity_id(kind, {name}) : identity_of_part(owner, kind, name);
  if (const auto known = find(identity)) return *known;
  const bool one_per_host = kind == EntityKind::kCpu || kind == EntityKind::kMemory;
  std::string id = owner == kNoEntity || one_per_host
                       ? entity_id(kind, {name})
                       : entity_id(kind, {(*this)[owner].name, name});
  const EntityRef entity = intern(identity, {kind, std::move(id), std::string(name), owner});
  if (owner != kNoEntity) relate({owner, RelationKind::kContains, entity});
  return entity;
}

std::optional<EntityRef> Graph::find(const std::string& identity) const {
  const auto found = data_->by_identity.find(identity);
  if (found == data_->by_identity.end()) return std::nullopt;
  return found->second;
}

void Graph::add_name(EntityRef part, std::string_view name) {
  own().by_identity.try_emplace(identity_of_part(owner_of(part), kind_of(part), name), part);
}

void Graph::add_serial(EntityRef entity, std::string_view serial) {
  if (std::string& known = own().entities[entity].serial; known.empty()) known = serial;
}

void Graph::add_route(EntityRef port, EntityRef destination) {
  own().routes[owner_of(port)].try_emplace(destination, port);
}

std::optional<EntityRef> Graph::route(EntityRef owner, EntityRef destination) const {
  const auto table = data_->routes.find(owner);
  if (table == data_->routes.end()) return std::nullopt;
  const auto entry = table->second.find(destination);
  return entry == table->second.end() ? std::nullopt : std::optional(entry->second);
}

// Edges that outgrow their room move to the end.
void Graph::add_edge(EntityRef entity, const Edge& edge) {
  std::vector<Edge>& edges = data_->edges;
  Node& node = data_->nodes[entity];
  if (node.count == node.room) {
    const auto first = static_cast<uint32_t>(edges.size());
    node.room = std::max(2U, 2 * node.room);
    edges.resize(first + node.room);
    std::copy_n(edges.begin() + node.first, node.count, edges.begin() + first);
    node.first = first;
  }
  edges[node.first + node.count++] = edge;
}

void Graph::pack() {
  Data& data = own();
  std::vector<Edge> packed;
  packed.reserve(2 * data.relations.size());
  for (Node& node : data.nodes) {
    const auto start = data.edges.begin() + node.first;
    node.first = static_cast<uint32_t>(packed.size());
    node.room = node.count;
    packed.insert(packed.end(), start, start + node.count);
  }
  data.edges = std::move(packed);
  decltype(data.by_identity) hosts;
  for (const auto& known : data.by_identity) {
    if (kind_of(known.second) == EntityKind::kHost) hosts.insert(known);
  }
  data.by_identity = std::move(hosts);
  data.entities.shrink_to_fit();
  data.relations.shrink_to_fit();
}

void Graph::relate(const Relation& relation) {
  Data& data = own();
  const bool by_source = data.nodes[relation.source].count < data.nodes[relation.target].count;
  const EntityRef other = by_source ? relation.target : relation.source;
  for (const Edge& edge : edges_of(by_source ? relation.source : relation.target)) {
    if (edge.other != other || edge.kind != relation.kind || edge.outgoing != by_source) continue;
    Relation& known = data.relations[edge.relation];
    if (known.valid.from > relation.valid.to || relation.valid.from > known.valid.to) continue;
    known.valid.widen_to(relation.valid);
    known.assumed = known.assumed && relation.assumed;
    for (const auto& [name, value] : relation.attributes) known.attributes[name] = value;
    return;
  }
  const auto number = static_cast<uint32_t>(data.relations.size());
  const bool lasting = relation.valid == Interval();
  add_edge(relation.source,
           {relation.target, number, relation.kind, kind_of(relation.target), true, lasting});
  add_edge(relation.target,
           {relation.source, number, relation.kind, kind_of(relation.source), false, lasting});
  data.relations.push_back(relation);
}

std::vector<EntityRef> Graph::all(EntityKind kind) const {
  std::vector<EntityRef> found;
  for (EntityRef entity = 0; entity < size(); ++entity) {
    if (kind_of(entity) == kind) found.push_back(entity);
  }
  return found;
}

std::vector<Relation> Graph::from(EntityRef source, RelationKind kind, Interval during) const {
  std::vector<Relation> found;
  each_from(source, kind, during, [&](const Edge& edge) { found.push_back(relation_of(edge)); });
  return found;
}

std::vector<Relation> Graph::to(EntityRef target, RelationKind kind, Interval during) const {
  std::vector<Relation> found;
  each_to(target, kind, during, [&](const Edge& edge) { found.push_back(relation_of(edge)); });
  return found;
}

std::vector<EntityRef> Graph::parts(EntityRef owner, EntityKind kind, Interval during) const {
  std::vector<EntityRef> found;
  each_from(owner, RelationKind::kContains, during, [&](const Edge& edge) {
    if (edge.other_kind == kind) found.push_back(edge.other);
  });
  return found;
}

std::optional<EntityRef> Graph::other_end(EntityRef end, Interval during) const {
  const Edge* last = nullptr;
  for (const Edge& edge : edges_of(end)) {
    if (edge.kind != RelationKind::kCabled || !held(edge, during)) continue;
    if (last == nullptr || edge.outgoing || !last->outgoing) last = &edge;
  }
  return last == nullptr ? std::nullopt : std::optional(last->other);
}

std::string_view Graph::network_role(EntityRef nic) const {
  for (const Edge& edge : edges_of(nic)) {
    if (edge.other_kind != EntityKind::kNetwork || edge.outgoing) continue;
    if (const std::string& role = (*this)[edge.other].serial; !role.empty()) return role;
  }
  return {};
}

EntityRef Graph::host_of(EntityRef entity) const {
  while (entity != kNoEntity && kind_of(entity) != EntityKind::kHost) entity = owner_of(entity);
  return entity;
}

}  // namespace yg
