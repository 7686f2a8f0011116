#include "ingest/placement.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ingest/join_collectives.h"

namespace yg {
namespace {

// By host: the GPUs that some source says the job has there.
using Holdings = std::map<EntityRef, std::set<EntityRef>>;

// A run with no times, or with times that miss every attempt, is taken to be the last attempt's.
bool belongs_to(Interval run, const Job& job, const Attempt& attempt) {
  const auto overlaps = [&](const Attempt& other) { return other.period.overlaps(run); };
  return overlaps(attempt) ||
         (&attempt == &job.attempts.back() && std::ranges::none_of(job.attempts, overlaps));
}

void place_ranks(Job& job, const Attempt& attempt, Holdings& holdings, Identities& identities) {
  Graph& graph = identities.graph();
  for (const auto& [source, run] : job.steps.runs()) {
    const Interval period = period_of(run);
    if (!belongs_to(period, job, attempt)) continue;
    const EntityRef rank = source.rank >= 0 ? rank_of(job, source.rank, graph) : kNoEntity;
    if (source.host.empty()) continue;
    const EntityRef host = identities.host(source.host);
    auto& held = holdings[host];
    const auto index = source.gpu >= 0 ? std::optional(source.gpu) : std::nullopt;
    const auto gpu = identities.gpu(
        {host, index, normal_uuid(source.gpu_uuid), PciAddress::parse(source.pci_address), period});
    if (gpu) held.insert(*gpu);
    if (rank != kNoEntity)
      graph.relate({rank, RelationKind::kRunsOn, gpu.value_or(host), attempt.period});
  }
}

// Launchers number ranks host by host, in the scheduler's order.
void assume_rank_places(Job& job, const Attempt& attempt, const JobRecord& record,
                        Identities& identities) {
  if (record.hosts.empty() || !record.gpu_count) return;
  const auto hosts = static_cast<int>(record.hosts.size());
  const int world = job.steps.world_size();
  if (*record.gpu_count % hosts != 0 || (world != 0 && world != *record.gpu_count)) return;
  const int per_host = *record.gpu_count / hosts;
  Graph& graph = identities.graph();
  for (const auto& [number, rank] : job.ranks) {
    if (number >= *record.gpu_count) continue;
    const auto known = graph.from(rank, RelationKind::kRunsOn, attempt.period);
    if (!known.empty() && graph[known.back().target].kind == EntityKind::kGpu) continue;
    const EntityRef host =
        known.empty() ? identities.host(record.hosts[number / per_host]) : known.back().target;
    const auto gpus = graph.parts(host, EntityKind::kGpu, attempt.period);
    const EntityRef place = std::ssize(gpus) == per_host ? gpus[number % per_host] : host;
    graph.relate({rank, RelationKind::kRunsOn, place, attempt.period, true});
  }
}

// `by_index` has the hosts for which only the scheduler's numbers say which GPUs are meant.
void hold(const Attempt& attempt, const Holdings& holdings, const std::set<EntityRef>& by_index,
          std::optional<int> expected, bool assumed, Graph& graph) {
  std::ptrdiff_t named = 0;
  for (const auto& [host, gpus] : holdings) named += std::ssize(gpus);
  const bool all_named = named > 0 && named >= expected.value_or(0);
  const std::ptrdiff_t share = holdings.empty() ? 0 : expected.value_or(0) / std::ssize(holdings);
  for (const auto& [host, gpus] : holdings) {
    graph.relate({attempt.entity, RelationKind::kHolds, host, attempt.period, assumed});
    const auto installed = graph.parts(host, EntityKind::kGpu, attempt.period);
    const bool whole_host = !expected || share >= std::ssize(installed);
    const bool doubtful = by_index.contains(host) && gpus.size() < installed.size();
    for (const EntityRef gpu : installed) {
      if (!gpus.contains(gpu) && (all_named || expected == 0)) continue;
      graph.relate({attempt.entity, RelationKind::kHolds, gpu, attempt.period,
                    assumed || doubtful || !(whole_host || gpus.contains(gpu))});
    }
  }
}

// With no scheduler, the exporter's labels also say when the job ran.
void bound_by_labels(Attempt& attempt, std::span<const JobLabel> labels, const Snapshot& snapshot) {
  Interval seen = kNever;
  for (const JobLabel& label : labels) {
    seen.widen_to(label.seen);
  }
  if (seen.from > seen.to) return;
  const double interval = snapshot.signals.interval(labels.front().gpu);
  if (seen.from > snapshot.signals.period().from + 2 * interval)
    attempt.period.from = seen.from - interval;
  const bool read_without_it = std::ranges::all_of(labels, [&](const JobLabel& label) {
    return snapshot.signals.last_seen(label.gpu, kForever) >
           seen.to + kScrapesToUnlabelled * interval;
  });
  if (read_without_it || seen.to < snapshot.signals.period().to - kScrapesToLapsed * interval) {
    attempt.period.to = seen.to + interval / 2;
    attempt.state = JobState::kStopped;
  }
}

// An agent may take some looks to notice a process, so the job's own steps count too.
void bound_by_agents(Job& job, std::span<const JobLabel> labels) {
  Interval bounds = kNever;
  for (const JobLabel& label : labels) bounds.widen_to(label.bounds.value_or(label.seen));
  for (const auto& [source, run] : job.steps.runs()) bounds.widen_to(period_of(run));
  job.attempts.front().period = bounds;
  if (bounds.to != kForever) job.attempts.front().state = JobState::kStopped;
}

bool is_inside(std::string_view path, const std::string& mount) {
  return mount == "/" || path == mount || path.starts_with(mount + '/');
}

std::optional<EntityRef> volume_holding(std::string_view path, EntityRef host, const Graph& graph) {
  std::optional<EntityRef> best;
  for (const EntityRef volume : graph.parts(host, EntityKind::kVolume)) {
    const std::string& mount = graph[volume].name;
    if (is_inside(path, mount) && (!best || mount.size() > graph[*best].name.size())) best = volume;
  }
  return best;
}

// A job in a container has mounts of its own, over the host's.
std::optional<EntityRef> volume_seen_by_job(std::string_view path, EntityRef host,
                                            std::span<const JobLabel> labels, const Graph& graph) {
  std::optional<EntityRef> volume = volume_holding(path, host, graph);
  size_t longest = volume ? graph[*volume].name.size() : 0;
  for (const JobLabel& label : labels) {
    for (const auto& [inside, outside] : label.mounts) {
      if (inside.size() < longest || !is_inside(path, inside)) continue;
      longest = inside.size();
      volume = outside.empty() ? std::nullopt : volume_holding(outside, host, graph);
    }
  }
  return volume;
}

void add_checkpoints(const Job& job, std::span<const JobLabel> labels, Graph& graph) {
  std::map<EntityRef, std::vector<JobLabel>> containers;
  for (const JobLabel& label : labels) {
    auto& known = containers[graph.host_of(label.gpu)];
    if (known.empty() || known.back().mounts != label.mounts) known.push_back(label);
  }
  std::map<int64_t, std::string> paths = job.steps.checkpoint_paths();
  for (const JobEvent& event : job.events) {
    if (event.kind == JobEvent::Kind::kCheckpoint && event.step)
      paths.try_emplace(*event.step, event.text);
  }
  const auto holds = graph.from(job.attempts.back().entity, RelationKind::kHolds);
  for (const auto& [step, path] : paths) {
    const EntityRef checkpoint =
        graph.intern(EntityKind::kCheckpoint, std::to_string(step), job.entity);
    if (!path.starts_with('/')) continue;
    for (const Relation& held : holds) {
      if (graph[held.target].kind != EntityKind::kHost) continue;
      if (const auto volume =
              volume_seen_by_job(path, held.target, containers[held.target], graph)) {
        graph.relate({checkpoint, RelationKind::kSavedTo, *volume});
      }
    }
  }
}

}  // namespace

void place_job(Job& job, std::span<const JobRecord> records, std::span<const JobLabel> labels,
               Identities& identities, Snapshot& snapshot) {
  Graph& graph = snapshot.graph;
  const auto is_agents = [](const JobLabel& label) { return label.bounds.has_value(); };
  if (records.empty() && !labels.empty() && std::ranges::all_of(labels, is_agents)) {
    bound_by_agents(job, labels);
  } else if (records.empty()) {
    bound_by_labels(job.attempts.front(), labels, snapshot);
  }
  if (records.empty() && !labels.empty()) {
    job.last_label = std::ranges::max_element(labels, {}, [](const JobLabel& label) {
                       return label.seen.to;
                     })->series;
  }
  join_groups(job, graph);
  for (size_t i = 0; i < job.attempts.size(); ++i) {
    const Attempt& attempt = job.attempts[i];
    Holdings holdings;
    std::set<EntityRef> by_index;
    place_ranks(job, attempt, holdings, identities);
    for (const JobLabel& label : labels) {
      if (!belongs_to(label.seen, job, attempt)) continue;
      holdings[graph.host_of(label.gpu)].insert(label.gpu);
      if (label.instance != kNoEntity)
        graph.relate({attempt.entity, RelationKind::kHolds, label.instance, attempt.period});
    }
    if (!records.empty()) {
      for (const std::string& host : records[i].hosts) holdings.try_emplace(identities.host(host));
      for (const auto& [name, indices] : records[i].gpu_indices) {
        const EntityRef host = identities.host(name);
        // Slurm counts by device file, which need not be NVML's order, so any other source wins.
        if (!holdings[host].empty()) continue;
        by_index.insert(host);
        for (const int index : indices) {
          holdings[host].insert(*identities.gpu({host, index, "", {}, attempt.period}));
        }
      }
      assume_rank_places(job, attempt, records[i], identities);
    }
    // Where nothing says where the only job ran, the data is taken to be about it.
    const bool assumed = holdings.empty() && records.empty() && snapshot.jobs.size() == 1;
    if (assumed) {
      for (const EntityRef host : graph.all(EntityKind::kHost)) holdings.try_emplace(host);
    }
    const int world = job.steps.world_size();
    const auto expected = attempt.gpus || world == 0 ? attempt.gpus : std::optional(world);
    hold(attempt, holdings, by_index, expected, assumed, graph);
  }
  add_checkpoints(job, labels, graph);
}

}  // namespace yg
