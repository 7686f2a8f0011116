#include "remote/history/metric_kinds.h"

#include <map>

#include "ingest/series_labels.h"
#include "model/agent_series.h"

namespace yg::remote {
namespace {

// Every GPU has a temperature, under MIG and at an exporter's default settings too.
int fitness_as_roll(const MetricRule& rule) {
  if (rule.signal == "temperature") return 3;
  return rule.signal == "gpu_util" ? 2 : 1;
}

}  // namespace

const Exporter& exporter_of_metric(const Catalog& catalog, std::string_view metric) {
  return catalog.exporter_of(catalog.rules_for(metric).front());
}

const std::vector<std::string>& labels_in_role(const Exporter& exporter, LabelRole role) {
  return exporter.labels.at(static_cast<size_t>(role));
}

MetricKinds MetricKinds::on(QueryApi& api, const Catalog& catalog, Interval period) {
  MetricKinds kinds;
  // By exporter and the start of the name, since a site may run two versions of one exporter.
  std::map<std::string, std::pair<int, std::string>> rolls;
  for (const std::string& metric : api.label_values("__name__", period)) {
    const bool names_things = metric == kUnameMetric || metric.starts_with(agent_series::kPrefix);
    if (names_things) kinds.of_hosts.push_back(metric);
    if (names_things || catalog.rules_for(metric).empty()) continue;
    const Exporter& exporter = exporter_of_metric(catalog, metric);
    switch (exporter.entity) {
      case EntityKind::kPort:
        kinds.of_fabric.push_back(metric);
        break;
      case EntityKind::kFilesystem:
      case EntityKind::kBucket:
      case EntityKind::kRack:
      case EntityKind::kSwitch:
        kinds.shared.push_back(metric);
        break;
      case EntityKind::kGpu: {
        auto& best = rolls[exporter.name + metric.front()];
        best = std::max(best, {fitness_as_roll(catalog.rules_for(metric).front()), metric});
        [[fallthrough]];
      }
      default:
        kinds.of_hosts.push_back(metric);
    }
  }
  for (const auto& [exporter, best] : rolls) kinds.gpu_rolls.push_back(best.second);
  return kinds;
}

std::vector<std::string> MetricKinds::all() const {
  std::vector<std::string> names = of_hosts;
  names.insert(names.end(), of_fabric.begin(), of_fabric.end());
  names.insert(names.end(), shared.begin(), shared.end());
  return names;
}

}  // namespace yg::remote
