#include "query/reach.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <set>

#include "analysis/subgraph.h"

namespace yg::query {
namespace {

// Followed from source to target. Flows between NICs are traffic, not dependence.
constexpr std::array kDownwards = {
    RelationKind::kContains, RelationKind::kRunsOn,       RelationKind::kNearest,
    RelationKind::kCabled,   RelationKind::kBackedBy,     RelationKind::kHasMember,
    RelationKind::kSavedTo,  RelationKind::kSendsThrough, RelationKind::kPowers};

}  // namespace

Reach::Reach(const Dataset& dataset, EntityRef start, Time at) : graph_(&dataset.graph) {
  add({start});
  const EntityKind kind = dataset.graph[start].kind;
  const Job* const job = dataset.job_of(start);
  if (job == nullptr || (kind != EntityKind::kJob && kind != EntityKind::kAttempt)) {
    walk_parts(instant(at));
  } else if (const Attempt* const attempt = attempt_at(*job, at)) {
    if (kind == EntityKind::kAttempt && attempt->entity != start) return;
    add({attempt->entity, start});
    walk_job(*job, start, instant(at));
  }
}

const Reach::Step* Reach::find(EntityRef entity) const {
  for (size_t place = places_.size(); place < steps_.size(); ++place)
    places_.emplace(steps_[place].entity, place);
  const auto found = places_.find(entity);
  return found == places_.end() ? nullptr : &steps_[found->second];
}

std::vector<std::string_view> Reach::path_to(EntityRef entity) const {
  std::vector<std::string_view> path;
  for (const Step* step = find(entity); step != nullptr; step = find(step->via))
    path.push_back((*graph_)[step->entity].id);
  std::ranges::reverse(path);
  return path;
}

bool Reach::add(const Step& step) {
  const bool added = find(step.entity) == nullptr;
  if (added) steps_.push_back(step);
  return added;
}

// What diagnosis walks, so that the two agree on every path, and what has no signals besides.
void Reach::walk_job(const Job& job, EntityRef start, Interval moment) {
  const Graph& graph = *graph_;
  Subgraph subgraph = Subgraph::of_job(graph, job, moment);
  for (const EntityKind kind : {EntityKind::kGroup, EntityKind::kCheckpoint}) {
    for (const EntityRef part : graph.parts(job.entity, kind, moment))
      subgraph.add(part, kind, {.via = job.entity});
  }
  for (const EntityKind kind : {EntityKind::kNic, EntityKind::kSwitch}) {
    for (const EntityRef member : subgraph.of(kind)) {
      graph.each_to(member, RelationKind::kContains, moment, [&](const Graph::Edge& whole) {
        if (whole.other_kind == EntityKind::kNetwork)
          subgraph.add(whole.other, whole.other_kind,
                       {.via = member, .assumed = subgraph.find(member)->assumed});
      });
    }
  }
  steps_.reserve(steps_.size() + subgraph.all().size());
  for (size_t place = 0; place < subgraph.all().size(); ++place) {
    const EntityRef entity = subgraph.all()[place];
    const Subgraph::Member& member = subgraph.members()[place];
    if (entity != job.entity && !member.beside)
      steps_.push_back({entity, member.via == job.entity ? start : member.via, member.assumed});
  }
}

// Breadth first. What is reached from one of its parts is not opened again, or every walk would
// cover the cluster: a GPU leads to its host and rack, but not to the host's other GPUs.
void Reach::walk_parts(Interval moment) {
  const Graph& graph = *graph_;
  std::set<EntityRef> opened = {steps_.front().entity};
  std::deque<std::pair<Step, bool>> pending = {{steps_.front(), true}};
  for (; !pending.empty(); pending.pop_front()) {
    const Step from = pending.front().first;
    const auto follow = [&](EntityRef entity, const Relation& relation, bool open) {
      const Step step{entity, from.entity, from.assumed || relation.assumed};
      const bool added = add(step);
      if (open ? opened.insert(entity).second : added) pending.emplace_back(step, open);
    };
    if (pending.front().second) {
      for (const RelationKind kind : kDownwards) {
        for (const Relation& relation : graph.from(from.entity, kind, moment))
          follow(relation.target, relation, true);
      }
      for (const Relation& cable : graph.to(from.entity, RelationKind::kCabled, moment))
        follow(cable.source, cable, true);
    }
    for (const Relation& above : graph.from(from.entity, RelationKind::kHangsFrom, moment))
      follow(above.target, above, false);
    for (const RelationKind kind : {RelationKind::kContains, RelationKind::kPowers}) {
      for (const Relation& whole : graph.to(from.entity, kind, moment)) {
        if (graph[whole.source].kind != EntityKind::kJob) follow(whole.source, whole, false);
      }
    }
  }
}

const Attempt* attempt_at(const Job& job, Time at) {
  const auto found = std::ranges::find_if(job.attempts, [&](const Attempt& attempt) {
    return attempt.state != JobState::kPending && attempt.period.contains(at);
  });
  return found == job.attempts.end() ? nullptr : &*found;
}

Time usual_time_for(const Dataset& dataset, EntityRef start) {
  Time time = dataset.now;
  const Job* const job = dataset.job_of(start);
  if (job == nullptr) return time;
  const bool one_attempt = dataset.graph[start].kind == EntityKind::kAttempt;
  for (const Attempt& attempt : job->attempts) {
    const bool ran = attempt.state != JobState::kPending && !attempt.period.empty() &&
                     attempt.period.from <= dataset.now;
    if (!ran || (one_attempt && attempt.entity != start)) continue;
    constexpr double kMillisecond = 1e-3;
    time = attempt.period.contains(dataset.now)
               ? dataset.now
               : std::max(attempt.period.from, attempt.period.to - kMillisecond);
  }
  return time;
}

}  // namespace yg::query
