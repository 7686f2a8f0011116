#include "query/dataset.h"

#include <cmath>
#include <limits>
#include <utility>

namespace yg::query {
namespace {

// With no time in the data, "now" is after all that it says.
Time end_of(const Snapshot& snapshot, const Period& period) {
  if (period.at) return *period.at;
  return snapshot.newest_time().value_or(std::numeric_limits<Time>::max());
}

}  // namespace

Dataset::Dataset(const Snapshot& data, Period asked)
    : snapshot(data),
      graph(data.graph),
      period(std::move(asked)),
      now(end_of(data, period)),
      during{period.window ? now - *period.window : -kForever,
             period.at ? instant(now).to : kForever} {
  for (const Job& job : snapshot.jobs) {
    jobs_[job.entity] = &job;
    by_id_[graph[job.entity].id].push_back(job.entity);
  }
}

std::span<const EntityRef> Dataset::named(std::string_view id) const {
  if (!id.starts_with("job/") && !std::exchange(has_all_ids_, true)) {
    for (EntityRef entity = 0; entity < graph.size(); ++entity) {
      if (graph.kind_of(entity) != EntityKind::kJob) by_id_[graph[entity].id].push_back(entity);
    }
  }
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return {};
  return found->second;
}

std::optional<EntityRef> Dataset::find(std::string_view id, Time at) const {
  std::optional<EntityRef> best;
  Time best_start = 0;
  for (const EntityRef entity : named(id)) {
    const Time start = first_time_of(entity);
    const bool better = best_start > at ? start < best_start : start >= best_start && start <= at;
    if (best && !better) continue;
    best = entity;
    best_start = start;
  }
  if (best) return best;
  const Job* const job = snapshot.find_job(id.starts_with("job/") ? id.substr(4) : id, at);
  return job == nullptr ? std::nullopt : std::optional(job->entity);
}

const Job* Dataset::job_of(EntityRef entity) const {
  const EntityRef owner = graph[entity].owner;
  const auto found = jobs_.find(owner == kNoEntity ? entity : owner);
  return found == jobs_.end() ? nullptr : found->second;
}

std::vector<const Job*> Dataset::jobs() const {
  std::vector<const Job*> chosen;
  for (const Job& job : snapshot.jobs) {
    if (during == Interval() || job.period().overlaps(during)) chosen.push_back(&job);
  }
  return chosen;
}

Time Dataset::first_time_of(EntityRef entity) const {
  if (const Job* const job = job_of(entity)) return job->period().from;
  for (const Relation& part : graph.to(entity, RelationKind::kContains)) {
    if (part.source == graph[entity].owner) return part.valid.from;
  }
  return -kForever;
}

Interval instant(Time time) { return {time, std::nextafter(time, kForever)}; }

}  // namespace yg::query
