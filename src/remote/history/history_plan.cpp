#include "remote/history/history_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/subgraph.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"
#include "ingest/host_names.h"
#include "ingest/series_labels.h"
#include "model/agent_series.h"

namespace yg::remote {
namespace {

constexpr size_t kMostNeighbourHosts = 1024;

using NameSet = std::set<std::string>;

NameSet host_names_in(const Subgraph& subgraph, const Graph& graph) {
  NameSet names;
  for (const EntityRef host : subgraph.of(EntityKind::kHost)) names.insert(graph[host].name);
  return names;
}

std::optional<uint64_t> guid_in(std::string_view value) {
  text::take(value, "0x");
  return text::to_integer<uint64_t>(value, 16);
}

// What is known, and the server's list of hosts and GPUs.
Observed list_devices(QueryApi& api, const Catalog& catalog, const Observed& known,
                      const MetricKinds& kinds, Interval period) {
  Collector collector(catalog, known);
  std::vector<std::string> metrics = kinds.gpu_rolls;
  metrics.emplace_back(kUnameMetric);
  if (std::ranges::count(kinds.of_hosts, agent_series::kGpuProcesses) > 0)
    metrics.emplace_back(agent_series::kGpuProcesses);
  for (const std::string& metric : metrics) {
    const auto list = [&](const Selection& selection) {
      api.each_series(selection.selectors().front(), period, [&](const text::Json& labels) {
        const SeriesId id = announce_series(labels, collector);
        // An agent's word on who holds a GPU counts only with a time.
        if (metric == agent_series::kGpuProcesses)
          collector.sample(id, std::llround(1000 * period.to), 1);
      });
    };
    try {
      list({{metric}});
    } catch (const QueryTooLarge&) {
      std::vector<Subject> targets = {{{"instance", ""}}};
      for (const std::string& instance : api.label_values("instance", period, metric))
        targets.push_back({{"instance", instance}});
      std::vector<Selection> pending = select(catalog, {&metric, 1}, targets);
      while (!pending.empty()) {
        const Selection next = std::move(pending.back());
        pending.pop_back();
        try {
          list(next);
        } catch (const QueryTooLarge&) {
          const auto halves = next.halves();
          if (!halves) throw;
          pending.insert(pending.end(), {halves->first, halves->second});
        }
      }
    }
  }
  return collector.observed();
}

std::vector<Subject> subjects_among(const std::map<std::string, Subject>& subjects,
                                    const NameSet& names) {
  std::vector<Subject> chosen;
  for (const std::string& name : names) {
    if (const auto found = subjects.find(name); found != subjects.end())
      chosen.push_back(found->second);
  }
  return chosen;
}

}  // namespace

struct Survey::Footprint {
  Names hosts;
  std::set<EntityRef> switches;
  // Some job's switches are not known, so any other may share them.
  bool anywhere = false;
};

Survey::Survey(QueryApi& api, const Catalog& catalog, const Observed& known, Interval period,
               std::string_view default_job)
    : catalog_(catalog),
      period_(period),
      kinds_(MetricKinds::on(api, catalog, period)),
      snapshot_(catalog) {
  const Observed surveyed = list_devices(api, catalog, known, kinds_, period);
  const HostNames names(surveyed, catalog);
  snapshot_ = Collector(catalog, surveyed).finish(default_job);
  find_hosts(api, names);
  find_fabric(api, names, surveyed);
}

NameSet Survey::labels_of(std::span<const std::string> metrics, LabelRole role) const {
  NameSet labels;
  for (const std::string& metric : metrics) {
    if (catalog_.rules_for(metric).empty()) continue;
    const auto& own = labels_in_role(exporter_of_metric(catalog_, metric), role);
    labels.insert(own.begin(), own.end());
  }
  return labels;
}

void Survey::find_hosts(QueryApi& api, const HostNames& names) {
  if (kinds_.of_hosts.empty()) return;
  NameSet labels = labels_of(kinds_.of_hosts, LabelRole::kHost);
  for (const std::string_view label : kHostLabels) labels.emplace(label);
  // Of files that a server of ours has forwarded.
  labels.insert({"__file__", "__folder__"});
  for (const std::string& label : labels) {
    for (const std::string& value : api.label_values(label, period_))
      hosts_[names.resolve(value)].emplace_back(label, value);
  }
}

void Survey::find_fabric(QueryApi& api, const HostNames& names, const Observed& surveyed) {
  std::map<uint64_t, std::string> owners;
  for (const EntityRef one : snapshot_.graph.all(EntityKind::kSwitch)) {
    const Entity& entity = snapshot_.graph[one];
    if (const auto guid = guid_in(entity.serial)) owners[*guid] = entity.name;
  }
  for (const Cable& cable : surveyed.cables) {
    for (const CableEnd* end : {&cable.a, &cable.b}) {
      if (end->kind != CableEnd::Kind::kNic) continue;
      owners[end->guid] = owners[end->port_guid] = names.resolve(end->name);
    }
  }
  owners.erase(0);
  for (const std::string& label : labels_of(kinds_.of_fabric, LabelRole::kGuid)) {
    for (const std::string& value : api.label_values(label, period_)) {
      const auto owner = owners.find(guid_in(value).value_or(0));
      if (owner != owners.end()) fabric_[owner->second].emplace_back(label, value);
    }
  }
  for (const std::string& label : labels_of(kinds_.of_fabric, LabelRole::kSwitch)) {
    for (const std::string& value : api.label_values(label, period_))
      fabric_[value].emplace_back(label, value);
  }
}

std::vector<Selection> Survey::plan(std::span<const Job* const> jobs, const Warn& warn) const {
  if (jobs.empty()) return {};
  Footprint ours;
  for (const Job* const job : jobs) {
    const Subgraph subgraph = Subgraph::of_job(snapshot_.graph, *job, period_);
    const auto switches = subgraph.of(EntityKind::kSwitch);
    ours.hosts.merge(host_names_in(subgraph, snapshot_.graph));
    ours.switches.insert(switches.begin(), switches.end());
    ours.anywhere = ours.anywhere || switches.empty();
  }
  NameSet on_fabric = ours.hosts;
  for (const EntityRef one : ours.switches) on_fabric.insert(snapshot_.graph[one].name);

  std::vector<Selection> plan;
  const auto add = [&](std::span<const std::string> metrics, std::span<const Subject> subjects) {
    if (!subjects.empty())
      std::ranges::move(select(catalog_, metrics, subjects), std::back_inserter(plan));
  };
  add(kinds_.of_hosts, subjects_among(hosts_, ours.hosts));
  add(kinds_.of_fabric, subjects_among(fabric_, on_fabric));
  add(traffic_metrics(), subjects_among(hosts_, neighbours_of(jobs, ours, warn)));
  std::ranges::move(select(catalog_, kinds_.shared, {}), std::back_inserter(plan));
  return plan;
}

NameSet Survey::neighbours_of(std::span<const Job* const> jobs, const Footprint& ours,
                              const Warn& warn) const {
  const std::set<const Job*> own(jobs.begin(), jobs.end());
  NameSet hosts;
  for (const Job& other : snapshot_.jobs) {
    if (own.contains(&other) || !other.period().overlaps(period_)) continue;
    const Subgraph theirs = Subgraph::of_job(snapshot_.graph, other, period_);
    const auto shared = [&](EntityRef one) { return ours.switches.contains(one); };
    if (ours.anywhere || std::ranges::any_of(theirs.of(EntityKind::kSwitch), shared))
      hosts.merge(host_names_in(theirs, snapshot_.graph));
  }
  std::erase_if(hosts, [&](const std::string& host) { return ours.hosts.contains(host); });
  if (hosts.size() <= kMostNeighbourHosts) return hosts;
  if (warn) {
    warn(fmt::format(
        "other jobs on its fabric have {} hosts, which is over {}: their traffic is not read, so "
        "none of them can be named as a cause",
        hosts.size(), kMostNeighbourHosts));
  }
  return {};
}

// What a neighbour sends, and the series that say whose its hosts are.
std::vector<std::string> Survey::traffic_metrics() const {
  std::vector<std::string> metrics = kinds_.gpu_rolls;
  for (const std::string& metric : kinds_.of_hosts) {
    if (metric == kUnameMetric || metric == agent_series::kGpuProcesses ||
        std::ranges::count(catalog_.rules_for(metric), "transmitted", &MetricRule::signal) > 0)
      metrics.push_back(metric);
  }
  return metrics;
}

std::vector<Selection> plan_for_cluster(QueryApi& api, const Catalog& catalog, Interval period) {
  // The names go into a URL, which proxies keep short.
  constexpr size_t kBytesInUrl = 2000;
  const std::vector<std::string> metrics = MetricKinds::on(api, catalog, period).all();
  // Target by target, so that no one query asks for the whole cluster.
  NameSet instances = {""};
  try {
    for (std::vector<std::string>& run : in_short_runs(metrics, kBytesInUrl)) {
      const std::string among = Selection{std::move(run)}.selectors().front();
      for (std::string& instance : api.label_values("instance", period, among))
        instances.insert(std::move(instance));
    }
  } catch (const QueryTooLarge&) {
    for (std::string& instance : api.label_values("instance", period))
      instances.insert(std::move(instance));
  }
  std::vector<Subject> targets;
  targets.reserve(instances.size());
  for (const std::string& instance : instances) targets.push_back({{"instance", instance}});
  return select(catalog, metrics, targets);
}

std::vector<Selection> plan_for_job(QueryApi& api, const Catalog& catalog, const Observed& known,
                                    const HistoryRequest& request, Interval period) {
  const Survey survey(api, catalog, known, period, request.job);
  const Job* const job = survey.snapshot().find_job(request.job, period.to);
  if (job == nullptr) {
    throw InputError(fmt::format(
        "no series in {} is labelled with job {}. Give its record or its steps with --from.",
        api.name(), request.job));
  }
  const Subgraph subgraph = Subgraph::of_job(survey.snapshot().graph, *job, period);
  const auto held = subgraph.of(EntityKind::kHost);
  if (!held.empty() && !subgraph.find(held.front())->assumed)
    return survey.plan({&job, 1}, request.warn);
  request.warn(fmt::format(
      "nothing says where job {} ran, so all of {} is read; give its record with --from",
      request.job, api.name()));
  return plan_for_cluster(api, catalog, period);
}

}  // namespace yg::remote
