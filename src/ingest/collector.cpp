#include "ingest/collector.h"

#include <algorithm>
#include <utility>

#include "ingest/host_names.h"
#include "ingest/identities.h"
#include "ingest/join_collectives.h"
#include "ingest/join_heartbeats.h"
#include "ingest/joins.h"
#include "ingest/series_labels.h"
#include "model/agent_series.h"

namespace yg {

bool is_wanted(const Catalog& catalog, std::string_view name, std::span<const Label> labels) {
  const auto value_of = [&](std::string_view label) {
    const auto found = std::ranges::find(labels, label, &Label::name);
    return found == labels.end() ? std::string_view() : found->value;
  };
  return name == kUnameMetric || name.starts_with(agent_series::kPrefix) ||
         std::ranges::any_of(catalog.rules_for(name),
                             [&](const auto& rule) { return passes_filters(rule, value_of); });
}

SeriesId Collector::series(std::string_view name, std::span<const Label> labels) {
  return is_wanted(catalog_, name, labels) ? observed_.series.intern(name, labels)
                                           : kUnwantedSeries;
}

void Collector::add(const StepRecord& step) {
  auto table = observed_.steps.find(step.job);
  if (table == observed_.steps.end())
    table = observed_.steps.try_emplace(std::string(step.job)).first;
  table->second.append(step);
}

void Collector::add(const CollectiveFact& fact) {
  if (const auto* placement = std::get_if<RankPlacement>(&fact.what)) {
    observed_.steps[fact.job].place(*placement);
  } else if (!observed_.collective_facts.empty() &&
             supersedes(fact, observed_.collective_facts.back())) {
    observed_.collective_facts.back() = fact;
  } else {
    observed_.collective_facts.push_back(fact);
  }
}

Snapshot Collector::finish(std::string_view default_job) && {
  observed_.series.seal();
  return std::move(*this).finish(default_job,
                                 std::make_shared<SeriesStore>(std::move(observed_.series)), true);
}

Snapshot Collector::finish(std::string_view default_job, std::shared_ptr<const SeriesStore> store,
                           bool lapsed) && {
  name_adapters_by_guid(observed_);
  observed_.seal();
  const KnownSeries series(store->list(lapsed), catalog_);
  const HostNames names(observed_, series);
  Snapshot snapshot(catalog_);
  snapshot.series = std::move(store);
  Identities identities(snapshot.graph, names);
  FabricEnds ends(observed_.cables, identities);
  DerivedSeries derived(snapshot);

  join_adapter_names(observed_.inventory, series, identities);
  join_cables(observed_.cables, ends, snapshot.graph);

  join_link_rates(observed_.cables, ends, snapshot.graph, derived);
  join_port_readings(observed_.port_readings, ends, derived, snapshot);
  join_routes(observed_.forwarding_tables, ends, identities, snapshot);
  std::vector<JobLabel> job_labels = join_series(series, observed_.volumes, identities, snapshot);
  join_vanished_cables(derived, snapshot);
  join_listed_gpus(observed_.topologies, identities);
  join_agents(series, job_labels, identities, snapshot);
  join_volumes(observed_.volumes, identities);
  join_jobs(observed_, job_labels, default_job, identities, snapshot);
  join_topologies(observed_.topologies, identities);
  join_inventory(observed_.inventory, identities, snapshot);
  join_host_groups(observed_.host_groups, identities);
  join_flows(observed_, identities, derived, snapshot);
  std::move(derived).bind();
  note_unpaired_adapters(snapshot);
  join_nodes(observed_.nodes, identities, snapshot);
  note_unlisted_gpus(snapshot);
  join_events(observed_.host_events, identities, snapshot);
  join_collective_timings(snapshot);
  snapshot.graph.pack();
  snapshot.note_newest_of_jobs();
  return snapshot;
}

}  // namespace yg
