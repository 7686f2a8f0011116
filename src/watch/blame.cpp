#include "watch/blame.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/shell_word.h"

namespace yg {
namespace {

// The newest, where a part was replaced.
EntityRef entity_named(const Graph& graph, const std::string& id) {
  for (EntityRef entity = graph.size(); entity-- > 0;) {
    if (graph[entity].id == id) return entity;
  }
  return kNoEntity;
}

// Empty where a shell would read more than a name into it.
std::string drain_command(const Blame& blame, const Job& job) {
  if (!is_plain_word(blame.host) || !is_plain_word(blame.kind)) return "";
  // A Slurm job has a number, and a Kubernetes job is <namespace>.<name>.
  if (job.id.find('.') != std::string::npos) return "kubectl cordon " + blame.host;
  return fmt::format("scontrol update NodeName={} State=DRAIN Reason=yieldgraph:{}", blame.host,
                     blame.kind);
}

}  // namespace

Blame blame_for(const Snapshot& snapshot, const Cause& cause, const Job& job, Time now) {
  const Graph& graph = snapshot.graph;
  Blame blame{.entity = cause.entity,
              .kind = cause.kind,
              .summary = cause.summary,
              .action = cause.action,
              .same = {cause.entity}};
  blame.jobs_own = snapshot.catalog->fault(cause.kind).family == Fault::Family::kJob ||
                   cause.kind == "application-error";
  const EntityRef entity = entity_named(graph, cause.entity);
  if (entity == kNoEntity) return blame;

  std::vector<EntityRef> ends = {entity};
  if (const auto far = graph.other_end(entity)) {
    ends.push_back(*far);
    blame.same.push_back(graph[*far].id);
  }
  for (const EntityRef end : ends) {
    if (graph[end].owner != kNoEntity) blame.above.push_back(graph[graph[end].owner].id);
    const EntityRef host = graph.host_of(end);
    if (host == kNoEntity || !blame.host.empty()) continue;
    blame.host = graph[host].name;
    for (const RelationKind kind : {RelationKind::kContains, RelationKind::kPowers}) {
      for (const Relation& rack : graph.to(host, kind))
        blame.above.push_back(graph[rack.source].id);
    }
  }
  for (const Relation& place : graph.from(entity, RelationKind::kRunsOn, {-kForever, now + 1})) {
    // A late rank and its GPU are one fault, before and after a counter shows it.
    const bool on_gpu = graph[place.target].kind == EntityKind::kGpu;
    (on_gpu ? blame.same : blame.above).push_back(graph[place.target].id);
    if (const EntityRef host = graph.host_of(place.target); host != kNoEntity)
      blame.host = graph[host].name;
  }
  if (cause.action.drain) blame.drain_command = drain_command(blame, job);
  return blame;
}

bool is_drained(const Snapshot& snapshot, const std::string& host, Time now) {
  // The scheduler's word may be a little newer than the samples.
  return std::ranges::any_of(snapshot.outages, [&](const Outage& outage) {
    return outage.state == NodeRecord::State::kDrained && outage.period.to > now &&
           snapshot.graph[outage.host].name == host;
  });
}

}  // namespace yg
