#pragma once

#include <string_view>
#include <utility>

#include "catalog/catalog.h"
#include "ingest/observed.h"
#include "ingest/snapshot.h"
#include "model/sink.h"

namespace yg {

// Whether a series gives a signal or a name. All others are dropped.
bool is_wanted(const Catalog& catalog, std::string_view name, std::span<const Label> labels);

// Gathers what readers find, and joins it once all of it is there. `catalog` must outlive both the
// collector and its snapshot.
class Collector final : public Sink {
 public:
  explicit Collector(const Catalog& catalog, Observed known = {})
      : catalog_(catalog), observed_(std::move(known)) {}

  SeriesId series(std::string_view name, std::span<const Label> labels) override;
  void sample(SeriesId series, int64_t unix_millis, double value) override {
    observed_.series.append(series, unix_millis, value);
  }
  void add(const StepRecord& step) override;
  void add(const CollectiveFact& fact) override;
  void add(const JobRecord& job) override { observed_.jobs.push_back(job); }
  void add(const JobEvent& event) override { observed_.job_events.push_back(event); }
  void add(const HostEvent& event) override { observed_.host_events.push_back(event); }
  void add(const Cable& cable) override { observed_.cables.push_back(cable); }
  void add(const ClusterFact& fact) override { observed_.add(fact); }
  void add(const NodeTopology& topology) override { observed_.topologies.push_back(topology); }
  void add(const CollectiveDump& dump) override { observed_.dumps.push_back(dump); }

  void add_steps(const std::string& job, const StepTable& steps) {
    observed_.steps[job].merge(steps);
  }

  [[nodiscard]] const Observed& observed() const { return observed_; }
  // For steps, and series that are wanted, which come in bulk.
  [[nodiscard]] SeriesStore& series_store() { return observed_.series; }
  [[nodiscard]] StepTables& step_tables() { return observed_.steps; }
  // Data that names no job goes to `default_job`, which may be empty.
  Snapshot finish(std::string_view default_job) &&;
  // With these series in place of its own. `lapsed` is as for SeriesStore::list.
  Snapshot finish(std::string_view default_job, std::shared_ptr<const SeriesStore> store,
                  bool lapsed) &&;

 private:
  const Catalog& catalog_;
  Observed observed_;
};

}  // namespace yg
