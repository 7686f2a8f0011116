#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ingest/collector.h"
#include "ingest/host_names.h"
#include "remote/history/history.h"
#include "remote/history/metric_kinds.h"
#include "remote/history/selection.h"

namespace yg::remote {

// What a server has, joined with what is known besides, but with no samples. It gives a job's
// subgraph by the same rules that the diagnosis will use.
class Survey {
 public:
  using Warn = std::function<void(const std::string&)>;

  // `default_job` is as for Collector::finish.
  Survey(QueryApi& api, const Catalog& catalog, const Observed& known, Interval period,
         std::string_view default_job);

  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  // The series of these jobs' subgraphs, of shared storage, and the traffic of the jobs that share
  // their switches.
  [[nodiscard]] std::vector<Selection> plan(std::span<const Job* const> jobs,
                                            const Warn& warn = {}) const;

 private:
  using Names = std::set<std::string>;
  using SubjectsByName = std::map<std::string, Subject>;
  struct Footprint;

  [[nodiscard]] Names labels_of(std::span<const std::string> metrics, LabelRole role) const;
  void find_hosts(QueryApi& api, const HostNames& names);
  void find_fabric(QueryApi& api, const HostNames& names, const Observed& surveyed);
  [[nodiscard]] Names neighbours_of(std::span<const Job* const> jobs, const Footprint& ours,
                                    const Warn& warn) const;
  [[nodiscard]] std::vector<std::string> traffic_metrics() const;

  const Catalog& catalog_;
  Interval period_;
  MetricKinds kinds_;
  Snapshot snapshot_;
  // For each host, every value of a label that stands for it.
  SubjectsByName hosts_;
  // The same for switches, and for hosts' adapters as the fabric sees them.
  SubjectsByName fabric_;
};

// Every series that the catalogue knows.
std::vector<Selection> plan_for_cluster(QueryApi& api, const Catalog& catalog, Interval period);

// The survey's plan for one job, or all series where nothing says where it ran. `known` is what the
// files say. Throws InputError for a job that nothing knows.
std::vector<Selection> plan_for_job(QueryApi& api, const Catalog& catalog, const Observed& known,
                                    const HistoryRequest& request, Interval period);

}  // namespace yg::remote
