#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/period.h"
#include "ingest/snapshot.h"

namespace yg::query {

// A snapshot as one question sees it: over a period, and by public ids. The snapshot must outlive
// it.
class Dataset {
 public:
  Dataset(const Snapshot& data, Period asked);

  // Several, where a part was replaced or a job's number reused.
  [[nodiscard]] std::span<const EntityRef> named(std::string_view id) const;
  // The one that had this id at that time, or last before it. A job may go by its bare id.
  [[nodiscard]] std::optional<EntityRef> find(std::string_view id, Time at) const;
  // The job that it is or is part of, or null.
  [[nodiscard]] const Job* job_of(EntityRef entity) const;
  // Those that ran in the period; all, where none was chosen.
  [[nodiscard]] std::vector<const Job*> jobs() const;

  const Snapshot& snapshot;
  const Graph& graph;
  const Period period;
  // The period's end: the time asked for, or that of the newest data.
  const Time now;
  // It is open at an end that was not chosen.
  const Interval during;

 private:
  [[nodiscard]] Time first_time_of(EntityRef entity) const;

  // Only jobs, until another id is looked for.
  mutable std::unordered_map<std::string_view, std::vector<EntityRef>> by_id_;
  mutable bool has_all_ids_ = false;
  std::unordered_map<EntityRef, const Job*> jobs_;
};

// The shortest interval that holds a time.
Interval instant(Time time);

}  // namespace yg::query
