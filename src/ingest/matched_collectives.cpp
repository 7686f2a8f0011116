#include "ingest/matched_collectives.h"

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "model/in_job.h"

namespace yg {
namespace {

Interval period_of_timings(const CollectiveTimings& timings) {
  Interval period = kNever;
  for (const CollectiveTimings::Call& call : timings.calls) {
    period.widen_to({call.time, call.time + call.seconds});
  }
  return period;
}

std::vector<const CollectiveTimings*> timings_in_order(const Job& job) {
  auto all = facts_of<CollectiveTimings>(job);
  std::ranges::sort(all, {}, [](const CollectiveTimings* one) {
    return std::tie(one->communicator, one->function, one->rank, one->host, one->pid, one->size);
  });
  return all;
}

// `all` are of one communicator and function, in order of rank.
CollectiveSeries series_of_timings(std::span<const CollectiveTimings* const> all,
                                   const TimedProcesses& processes) {
  CollectiveSeries series{all.front()->communicator, all.front()->function};
  std::map<int64_t, CollectiveSeries::Call> calls;
  std::set<std::string_view> hosts;
  int rank = -1;
  for (const CollectiveTimings* timings : all) {
    if (std::exchange(rank, timings->rank) != timings->rank) {
      series.members.push_back({processes.rank_of(*timings), timings->host, timings->pid});
    }
    hosts.insert(timings->host);
    series.size = std::max(series.size, timings->size);
    series.hosts = std::max({series.hosts, timings->hosts, static_cast<int>(hosts.size())});
    const size_t member = series.members.size() - 1;
    for (const CollectiveTimings::Call& one : timings->calls) {
      auto& call = calls.try_emplace(one.sequence, CollectiveSeries::Call{one.sequence, one.time})
                       .first->second;
      call.time = std::min(call.time, one.time);
      call.bytes = std::max(call.bytes, one.bytes);
      if (call.times.empty() || call.times.back().second != member) {
        call.times.emplace_back(one.seconds, member);
      }
    }
  }
  for (auto& [sequence, call] : calls) {
    std::ranges::sort(call.times);
    series.calls.push_back(std::move(call));
  }
  return series;
}

}  // namespace

TimedProcesses::TimedProcesses(const Job& job) {
  const auto all = timings_in_order(job);
  int world = job.steps.world_size();
  for (const CollectiveTimings* timings : all) world = std::max(world, timings->size);
  std::map<int, std::vector<Interval>> holders;
  for (const CollectiveTimings* timings : all) {
    if (timings->size != world || rank_of_process(timings->pid)) continue;
    if (!in_world_.try_emplace({timings->host, timings->pid}, timings).second) continue;
    // After a restart another process has the rank; two at once are in two communicators.
    const Interval period = period_of_timings(*timings);
    auto& others = holders[timings->rank];
    if (std::ranges::any_of(others, [&](Interval other) { return other.overlaps(period); })) {
      in_world_.clear();
      return;
    }
    others.push_back(period);
  }
  if (!in_world_.empty()) world_size_ = world;
}

std::optional<int> TimedProcesses::rank_of(const CollectiveTimings& timings) const {
  if (const auto stated = rank_of_process(timings.pid)) return stated;
  const auto found = in_world_.find({timings.host, timings.pid});
  if (found == in_world_.end()) return std::nullopt;
  // One process may drive several GPUs.
  const bool same = found->second->communicator == timings.communicator;
  return same ? timings.rank : found->second->rank;
}

std::vector<CollectiveSeries> match_collectives(const Job& job) {
  const auto all = timings_in_order(job);
  const TimedProcesses processes(job);
  std::vector<CollectiveSeries> matched;
  for (auto first = all.begin(); first != all.end();) {
    const auto end = std::find_if(first, all.end(), [&](const CollectiveTimings* one) {
      return one->communicator != (*first)->communicator || one->function != (*first)->function;
    });
    matched.push_back(series_of_timings({first, end}, processes));
    first = end;
  }
  return matched;
}

Interval period_of_collectives(const Job& job) {
  Interval period = kNever;
  for (const CollectiveTimings* timings : facts_of<CollectiveTimings>(job)) {
    period.widen_to(period_of_timings(*timings));
  }
  return period;
}

}  // namespace yg
