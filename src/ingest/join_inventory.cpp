#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "ingest/joins.h"

namespace yg {
namespace {

// udev names both sides of an adapter after its PCI address: rocep12s0f1 is enp12s0f1np1.
void name_interfaces_by_address(std::string_view device, EntityRef host, Graph& graph) {
  const EntityRef nic = graph.intern(EntityKind::kNic, device, host);
  const std::string interface = "en" + std::string(device.substr(std::string_view("roce").size()));
  for (const char* port : {"", "np0", "np1", "np2", "np3"}) graph.add_name(nic, interface + port);
}

EntityRef network_of(const InventoryEntry& entry, std::span<const InventoryEntry> all,
                     Graph& graph) {
  const std::string id = entity_id(EntityKind::kNetwork, {entry.network});
  if (const auto known = graph.find(id)) return *known;
  const auto with_role = std::ranges::find_if(all, [&](const InventoryEntry& other) {
    return other.network == entry.network && !other.role.empty();
  });
  return graph.intern(id, {EntityKind::kNetwork, id, entry.network, kNoEntity,
                           with_role == all.end() ? "" : with_role->role});
}

}  // namespace

void join_adapter_names(std::span<const InventoryEntry> inventory, const KnownSeries& series,
                        Identities& identities) {
  Graph& graph = identities.graph();
  for (const InventoryEntry& entry : inventory) {
    if (entry.interface.empty()) continue;
    graph.add_name(graph.intern(EntityKind::kNic, entry.nic, identities.host(entry.host)),
                   entry.interface);
  }
  for (const SeriesList::Group& group : series.groups()) {
    const std::string_view device = (*group.labels)["device"];
    if (!device.starts_with("roce")) continue;
    const Exporter* done = nullptr;
    for (const SeriesList::Entry& entry : group.entries) {
      const Exporter* const exporter = series.exporter_of(entry);
      if (exporter == nullptr || std::exchange(done, exporter) == exporter) continue;
      const std::string host = identities.names().of_series(*group.labels, *exporter);
      name_interfaces_by_address(device, graph.intern(EntityKind::kHost, host), graph);
    }
  }
}

void join_inventory(std::span<const InventoryEntry> inventory, Identities& identities,
                    Snapshot& snapshot) {
  Graph& graph = snapshot.graph;
  for (const InventoryEntry& entry : inventory) {
    const EntityRef host = identities.host(entry.host);
    if (!entry.rack.empty()) {
      const auto racks = graph.to(host, RelationKind::kContains);
      if (racks.empty()) {
        graph.relate({graph.intern(EntityKind::kRack, entry.rack), RelationKind::kContains, host});
      } else if (graph[racks.front().source].name != entry.rack) {
        snapshot.unjoined.insert(fmt::format("{} is listed in two racks, and is taken to be in {}",
                                             graph[host].id, graph[racks.front().source].id));
      }
    }
    for (const std::string& feed : entry.power_feeds) {
      graph.relate({graph.intern(EntityKind::kRack, feed), RelationKind::kPowers, host});
    }
    if (!entry.nic.empty() && !entry.network.empty()) {
      graph.relate({network_of(entry, inventory, graph), RelationKind::kContains,
                    graph.intern(EntityKind::kNic, entry.nic, host)});
    }
  }
}

void note_unpaired_adapters(Snapshot& snapshot) {
  const Graph& graph = snapshot.graph;
  for (const EntityRef host : graph.all(EntityKind::kHost)) {
    bool cabled_interface = false;
    bool cabled_device = false;
    bool has_device = false;
    for (const EntityRef nic : graph.parts(host, EntityKind::kNic)) {
      const bool is_device =
          graph[nic].name.starts_with("mlx") || graph[nic].name.starts_with("bnxt_re");
      has_device = has_device || is_device;
      if (graph.other_end(nic)) (is_device ? cabled_device : cabled_interface) = true;
    }
    if (!has_device || !cabled_interface || cabled_device) continue;
    snapshot.unjoined.insert(
        "nothing says which cabled interface is which RDMA device: add each host's ibdev2netdev");
  }
}

}  // namespace yg
