#include "ingest/join_collectives.h"

#include <algorithm>
#include <map>
#include <set>

#include "ingest/join_heartbeats.h"
#include "ingest/matched_collectives.h"
#include "ingest/reported_waits.h"

namespace yg {
namespace {

void add_traced_steps(Job& job) {
  const bool recorded = std::ranges::any_of(
      job.steps.runs(), [](const auto& run) { return !run.first.from_log && !run.second.empty(); });
  for (const TracedSteps* traced : facts_of<TracedSteps>(job)) {
    if (traced->rank) job.steps.place({*traced->rank, traced->world_size, traced->host});
    if (recorded) continue;
    job.steps_are_traced = true;
    for (const TracedSteps::Step& step : traced->steps) {
      // What is left counts as compute, so that a rank that its CPU holds up is late too.
      job.steps.append({.host = traced->host,
                        .rank = traced->rank,
                        .step = step.step,
                        .time = step.end,
                        .step_s = step.step_s,
                        .comm_s = step.comm_s.value_or(kNoValue),
                        .data_s = step.comm_s ? step.data_s : kNoValue});
    }
  }
  job.steps.seal();
}

void place_timed_processes(Job& job) {
  const TimedProcesses processes(job);
  for (const CollectiveTimings* timings : facts_of<CollectiveTimings>(job)) {
    const auto rank = processes.rank_of(*timings);
    job.steps.place(
        {rank.value_or(-1), rank ? processes.world_size() : std::nullopt, timings->host});
  }
}

// Launchers give the ranks of a host its GPUs in order.
void assume_gpus(const Job& job, Graph& graph) {
  std::map<EntityRef, std::vector<EntityRef>> ranks_by_place;
  for (const auto& [number, rank] : job.ranks) {
    ranks_by_place[place_of_rank(graph, rank)].push_back(rank);
  }
  ranks_by_place.erase(kNoEntity);
  const Interval period = job.attempts.back().period;
  for (const auto& [place, ranks] : ranks_by_place) {
    const auto gpus = graph.parts(place, EntityKind::kGpu, period);
    for (size_t i = 0; gpus.size() == ranks.size() && i < gpus.size(); ++i) {
      graph.relate({ranks[i], RelationKind::kRunsOn, gpus[i], period, true});
    }
  }
}

class TimingSummary {
 public:
  void add(double seconds, double shortest, double bus_bytes) {
    seconds_.push_back(seconds);
    total_ += seconds;
    waited_ += seconds - shortest;
    bus_bytes_ += bus_bytes;
  }

  Attributes attributes() {
    std::ranges::sort(seconds_);
    const auto count = static_cast<double>(seconds_.size());
    return {{"count", count},
            {"p50_s", seconds_[seconds_.size() / 2]},
            {"p99_s", seconds_[seconds_.size() * 99 / 100]},
            {"wait_s", waited_ / count},
            {"bus_bandwidth", bus_bytes_ / total_}};
  }

 private:
  std::vector<double> seconds_;
  double total_ = 0;
  double waited_ = 0;
  double bus_bytes_ = 0;
};

void relate_timings(const Job& job, Graph& graph) {
  const std::vector<CollectiveSeries> all = match_collectives(job);
  if (all.empty()) return;
  assume_gpus(job, graph);
  std::map<std::pair<std::string_view, int>, TimingSummary> in_groups;
  std::map<int, TimingSummary> between_hosts;
  for (const CollectiveSeries& series : all) {
    for (const CollectiveSeries::Call& call : series.calls) {
      const double bus_bytes = call.bytes * bus_factor(series.function, series.size);
      for (const auto& [seconds, member] : call.times) {
        const std::optional<int> rank = series.members[member].rank;
        if (!rank) continue;
        in_groups[{series.communicator, *rank}].add(seconds, call.shortest(), bus_bytes);
        if (series.hosts > 1) between_hosts[*rank].add(seconds, call.shortest(), bus_bytes);
      }
    }
  }
  for (auto& [key, summary] : in_groups) {
    graph.relate({graph.intern(EntityKind::kGroup, key.first, job.entity), RelationKind::kHasMember,
                  job.ranks.at(key.second), Interval(), false, summary.attributes()});
  }
  for (auto& [number, summary] : between_hosts) {
    const EntityRef rank = job.ranks.at(number);
    for (const EntityRef nic : nics_of_rank(graph, rank)) {
      graph.relate(
          {rank, RelationKind::kSendsThrough, nic, job.period(), true, summary.attributes()});
    }
  }
}

}  // namespace

EntityRef rank_of(Job& job, int rank, Graph& graph) {
  const auto [place, added] = job.ranks.try_emplace(rank);
  if (added) place->second = graph.intern(EntityKind::kRank, std::to_string(rank), job.entity);
  return place->second;
}

void join_groups(Job& job, Graph& graph) {
  add_traced_steps(job);
  place_timed_processes(job);
  join_heartbeats(job);
  std::map<std::string, std::set<int>> groups;
  std::set<int> ranks;
  for (const ProcessGroup* group : facts_of<ProcessGroup>(job)) {
    groups[group->name].insert(group->ranks.begin(), group->ranks.end());
    ranks.insert(group->ranks.begin(), group->ranks.end());
  }
  for (const CollectiveDump& dump : job.dumps) {
    if (dump.rank) ranks.insert(*dump.rank);
    for (const auto& group : dump.groups) {
      groups[group.name].insert(group.ranks.begin(), group.ranks.end());
      ranks.insert(group.ranks.begin(), group.ranks.end());
    }
  }
  for (const JobEvent& event : job.events) {
    if (event.rank) ranks.insert(*event.rank);
  }
  for (const int rank : ranks) rank_of(job, rank, graph);
  for (const auto& [name, members] : groups) {
    const EntityRef group = graph.intern(EntityKind::kGroup, name, job.entity);
    for (const int rank : members) graph.relate({group, RelationKind::kHasMember, job.ranks[rank]});
  }
  // Their groups are guesses, and so stay out of the graph.
  if (!job.dumps.empty()) return;
  job.dumps = dumps_of_reported_waits(job);
  for (const CollectiveDump& dump : job.dumps) {
    rank_of(job, *dump.rank, graph);
    for (const auto& group : dump.groups) {
      for (const int rank : group.ranks) rank_of(job, rank, graph);
    }
  }
}

void join_collective_timings(Snapshot& snapshot) {
  for (const Job& job : snapshot.jobs) relate_timings(job, snapshot.graph);
}

EntityRef place_of_rank(const Graph& graph, EntityRef rank) {
  EntityRef place = kNoEntity;
  for (const Relation& relation : graph.from(rank, RelationKind::kRunsOn)) {
    if (relation.target != graph.host_of(place)) place = relation.target;
  }
  return place;
}

std::vector<EntityRef> nics_of_rank(const Graph& graph, EntityRef rank) {
  const EntityRef place = place_of_rank(graph, rank);
  if (place == kNoEntity) return {};
  std::vector<EntityRef> nics;
  for (const Relation& nearest : graph.from(place, RelationKind::kNearest)) {
    nics.push_back(nearest.target);
  }
  if (!nics.empty()) return nics;
  nics = graph.parts(graph.host_of(place), EntityKind::kNic);
  if (nics.size() > 1) nics.clear();
  return nics;
}

}  // namespace yg
