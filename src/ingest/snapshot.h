#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/flat_map.hpp>
#include <memory>
#include "catalog/catalog.h"
#include "graph/graph.h"
#include "ingest/signal_index.h"
#include "model/cluster_observations.h"
#include "model/observations.h"
#include "series/series_store.h"
#include "series/step_table.h"

namespace yg {

struct Attempt {
  EntityRef entity = kNoEntity;
  JobState state = JobState::kUnknown;
  std::string state_text;
  // Open at either end where no source says.
  Interval period;
  std::optional<int> gpus;
  // A scheduler gave the period.
  bool scheduled = false;
};

struct Job {
  EntityRef entity = kNoEntity;
  std::string id;
  std::vector<std::string> aliases;
  std::string name;
  std::string user;
  std::string account;
  // In order of time. Never empty.
  std::vector<Attempt> attempts;
  boost::container::flat_map<int, EntityRef> ranks;
  StepTable steps;
  // Its step records come from a profiler's trace, which ends while the job goes on.
  bool steps_are_traced = false;
  std::vector<JobEvent> events;
  std::vector<CollectiveDump> dumps;
  // In no set order.
  std::vector<CollectiveFact> collective_facts;
  // The names under which its steps and collective facts came.
  std::set<std::string> written_as;
  // Where only exporters' labels say when it ran: the series that said so last.
  const Series* last_label = nullptr;

  [[nodiscard]] Interval period() const {
    return {attempts.front().period.from, attempts.back().period.to};
  }
  // Of all that it and its scheduler have said, or -kForever.
  [[nodiscard]] Time newest_time() const;
};

// A time in which a scheduler gave a host no new jobs.
struct Outage {
  EntityRef host = kNoEntity;
  NodeRecord::State state = NodeRecord::State::kDown;
  Interval period;
  std::string reason;
};

struct DeviceEvent {
  // The host, where the device is not known.
  EntityRef entity = kNoEntity;
  const EventRule* rule = nullptr;
  std::optional<Time> time;
  std::optional<int> code;
  std::string pci_address;
  std::string text;
};

// All that is known, joined. Analysis only reads it. A copy shares the graph, samples and steps.
struct Snapshot {
  explicit Snapshot(const Catalog& known) : catalog(&known), signals(known) {}

  // The newest data of any kind.
  [[nodiscard]] std::optional<Time> newest_time() const;
  // Once the jobs are whole.
  void note_newest_of_jobs();
  // The latest of that id or alias that had started by `at`, else the first.
  [[nodiscard]] const Job* find_job(std::string_view id, Time at = kForever) const;

  const Catalog* catalog;
  Graph graph;
  std::shared_ptr<const SeriesStore> series;
  // What the joins made of the fabric's tools and of flow records.
  std::shared_ptr<const SeriesStore> derived;
  SignalIndex signals;
  std::vector<Job> jobs;
  // In order of time, and those with no time first.
  std::vector<DeviceEvent> events;
  std::vector<Outage> outages;
  // By host, as a scheduler counts them.
  std::map<EntityRef, int> installed_gpus;
  // The hosts whose kernel log was read.
  std::set<EntityRef> logged_hosts;
  // By host, in no set order.
  std::map<EntityRef, std::vector<Time>> boots;
  std::optional<Time> newest_log_line;
  Time newest_of_jobs = -kForever;
  // What was read and could not be tied to anything.
  std::set<std::string> unjoined;
};

}  // namespace yg
