#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/diagnosis.h"

namespace yg {

// What an incident is put down to. All is empty where nothing explains the loss.
struct Blame {
  std::string entity;
  std::string kind;
  std::string summary;
  // The host that it is or is part of.
  std::string host;
  Action action;
  // Given where a drain is advised. It is never run.
  std::string drain_command;
  // The job's own code or its split of the work is at fault.
  bool jobs_own = false;
  // Ids that stand for the same fault: the entity, and its cable's other end.
  std::vector<std::string> same;
  // The ids of what it is part of.
  std::vector<std::string> above;

  // One fault, seen from two jobs or at two levels.
  [[nodiscard]] bool is_akin(const Blame& other) const;
};

// A job that an incident has hit.
struct Victim {
  std::string job;
  std::string name;
  std::string user;
  Verdict verdict = Verdict::kDegraded;
  std::string summary;
  std::optional<Time> onset;
  std::optional<int> gpus;
  std::optional<double> throughput_loss;
  std::optional<double> lost_gpu_hours;
  // The last moment at which it was known or taken to suffer.
  Time seen = 0;
  // Why it suffers no more: "recovered", "ended", "unseen" or "merged". Empty while it does.
  std::string outcome;
  // The document of `diagnose --json`, which outlives the samples.
  std::string diagnosis;

  // Nothing where its GPUs or its loss are not known.
  [[nodiscard]] std::optional<double> gpu_hours_per_hour() const;
};

using AlertLabels = std::map<std::string, std::string>;

// Its times are the data's, not the clock's.
struct Incident {
  int64_t id = 0;
  Time opened = 0;
  Time updated = 0;
  std::optional<Time> closed;
  Blame blame;
  // Never empty.
  std::vector<Victim> victims;
  // Why it pages nobody. Empty where it does.
  std::string quiet;
  // It is quiet because its data was too old to be news.
  bool from_old_data = false;
  // It had closed, and its fault came back.
  bool reopened = false;
  // Of its alert, whether or not that fires.
  AlertLabels labels;
  bool firing = false;
  // Since the labels were set, the blame has gone to something unrelated.
  bool blame_moved = false;

  // The one that suffers most, among those that still do if there are any.
  [[nodiscard]] const Victim& worst() const;
  [[nodiscard]] std::optional<Time> onset() const;
  [[nodiscard]] std::optional<double> lost_gpu_hours() const;
  [[nodiscard]] std::optional<double> gpu_hours_per_hour() const;
  // "critical" once a job has hung or failed, else "warning".
  [[nodiscard]] std::string severity() const;
  // "operator" or "job-owner".
  [[nodiscard]] std::string owner() const;
  // "gpu/gpu-07/3 (thermal-throttle) slows job 48213".
  [[nodiscard]] std::string title() const;
};

}  // namespace yg
