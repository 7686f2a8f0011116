#include "ingest/observed.h"

#include <algorithm>
#include <tuple>

#include "ingest/pod_jobs.h"

namespace yg {
namespace {

template <typename Item, typename Key>
void sort_without_repeats(std::vector<Item>& items, Key key) {
  std::ranges::sort(items, {}, key);
  const auto repeats = std::ranges::unique(items, {}, key);
  items.erase(repeats.begin(), repeats.end());
}

auto order_of(const CableEnd& end) {
  return std::tie(end.kind, end.name, end.device, end.guid, end.port, end.port_name);
}

// One tool may know an array's task only by its raw id, and another by both.
void prefer_public_ids(std::vector<JobRecord>& jobs) {
  std::map<std::string, std::string> ids;
  for (const JobRecord& job : jobs) {
    for (const std::string& alias : job.aliases) ids.emplace(alias, job.id);
  }
  for (JobRecord& job : jobs) {
    const auto id = ids.find(job.id);
    if (id != ids.end() && job.aliases.empty()) job.id = id->second;
  }
}

void seal_cluster(Observed& observed) {
  std::ranges::sort(observed.port_readings, {},
                    [](const PortReading& one) { return order_of(one.port); });
  std::ranges::sort(observed.forwarding_tables, {}, &ForwardingTable::switch_guid);
  sort_without_repeats(observed.flows, [](const FlowRecord& flow) {
    return std::tie(flow.start, flow.end, flow.from, flow.to, flow.bytes);
  });
  std::ranges::sort(observed.host_groups, {}, &HostGroup::name);
  sort_without_repeats(observed.nodes, [](const NodeRecord& node) {
    return std::tie(node.host, node.since, node.until, node.state, node.reason, node.gpus_usable,
                    node.aliases);
  });
  std::ranges::sort(observed.pods, {}, [](const PodRecord& pod) {
    return std::tie(pod.name_space, pod.name, pod.created, pod.state);
  });
  sort_without_repeats(observed.volumes, [](const VolumeLayout& layout) {
    return std::tie(layout.host, layout.mount_point, layout.source, layout.drives);
  });
  std::ranges::sort(observed.inventory, {}, [](const InventoryEntry& entry) {
    return std::tie(entry.host, entry.rack, entry.nic, entry.network, entry.role);
  });
}

}  // namespace

void Observed::add(const ClusterFact& fact) {
  auto lists = std::tie(port_readings, forwarding_tables, flows, host_groups, nodes, pods,
                        inventory, volumes);
  std::visit(
      [&]<typename Item>(const Item& item) { std::get<std::vector<Item>&>(lists).push_back(item); },
      fact.what);
}

void Observed::seal() {
  seal_cluster(*this);
  for (JobRecord& job : jobs_of_pods(pods)) jobs.push_back(std::move(job));
  prefer_public_ids(jobs);
  for (auto& [job, table] : steps) table.seal();
  sort_without_repeats(jobs, [](const JobRecord& job) {
    return std::tie(job.id, job.start, job.submit, job.end, job.state, job.hosts, job.gpu_count,
                    job.gpu_indices, job.name, job.user, job.account, job.aliases);
  });
  sort_without_repeats(job_events, [](const JobEvent& event) {
    return std::tie(event.job, event.time, event.step, event.kind, event.rank, event.host,
                    event.text);
  });
  sort_without_repeats(host_events, [](const HostEvent& event) {
    return std::tie(event.time, event.host, event.line, event.kind, event.text);
  });
  std::ranges::sort(cables, {}, [](const Cable& cable) {
    return std::tuple_cat(order_of(cable.a), order_of(cable.b), std::tie(cable.valid.from));
  });
  std::ranges::sort(topologies, {}, [](const NodeTopology& topology) {
    return std::tuple(topology.host, topology.folder, topology.nics, topology.gpus.size());
  });
}

}  // namespace yg
