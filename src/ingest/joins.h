#pragma once

// The steps by which observations become a snapshot, in the order in which they must run.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/derived_series.h"
#include "ingest/fabric_ends.h"
#include "ingest/identities.h"
#include "ingest/known_series.h"
#include "ingest/observed.h"
#include "ingest/snapshot.h"

namespace yg {

// An exporter's or an agent's word that a job held a GPU.
struct JobLabel {
  std::string job;
  EntityRef gpu = kNoEntity;
  Interval seen;
  // Given where `job` is empty: the job is then the pod's owner.
  std::string pod;
  std::string pod_namespace;
  // An agent's: from its last look before `seen` to its first after, and open where it has none.
  std::optional<Interval> bounds;
  // By a path in the job's container: the host's mount point, or nothing where there is none.
  std::map<std::string, std::string> mounts;
  // One of those that say so, and were seen last.
  const Series* series = nullptr;
  // Where the job has only a MIG instance of the GPU.
  EntityRef instance = kNoEntity;
};

// An RDMA device and its interface are one adapter.
void join_adapter_names(std::span<const InventoryEntry> inventory, const KnownSeries& series,
                        Identities& identities);
void join_cables(std::span<const Cable> cables, FabricEnds& ends, Graph& graph);
// A link that a later discovery lacks is down.
void join_vanished_cables(DerivedSeries& derived, Snapshot& snapshot);
void join_link_rates(std::span<const Cable> cables, FabricEnds& ends, const Graph& graph,
                     DerivedSeries& derived);
void join_port_readings(std::span<const PortReading> readings, FabricEnds& ends,
                        DerivedSeries& derived, Snapshot& snapshot);
void join_routes(std::span<const ForwardingTable> tables, const FabricEnds& ends,
                 Identities& identities, Snapshot& snapshot);
std::vector<JobLabel> join_series(const KnownSeries& series, std::span<const VolumeLayout> layouts,
                                  Identities& identities, Snapshot& snapshot);
// The GPUs of topologies that name their host, so that jobs can be placed on them.
void join_listed_gpus(std::span<const NodeTopology> topologies, Identities& identities);
void join_agents(const KnownSeries& series, std::vector<JobLabel>& labels, Identities& identities,
                 Snapshot& snapshot);
void join_volumes(std::span<const VolumeLayout> layouts, Identities& identities);
void join_jobs(Observed& observed, std::span<const JobLabel> labels, std::string_view default_job,
               Identities& identities, Snapshot& snapshot);
void join_topologies(std::span<const NodeTopology> topologies, Identities& identities);
void join_inventory(std::span<const InventoryEntry> inventory, Identities& identities,
                    Snapshot& snapshot);
void join_host_groups(std::span<const HostGroup> groups, Identities& identities);
void join_flows(const Observed& observed, Identities& identities, DerivedSeries& derived,
                Snapshot& snapshot);
void note_unpaired_adapters(Snapshot& snapshot);
void join_nodes(std::span<const NodeRecord> nodes, Identities& identities, Snapshot& snapshot);
// A host whose tool lists a GPU or two fewer than that of most hosts.
void note_unlisted_gpus(Snapshot& snapshot);
void join_events(std::span<const HostEvent> events, Identities& identities, Snapshot& snapshot);

}  // namespace yg
