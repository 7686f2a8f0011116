#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "ingest/snapshot.h"

namespace yg {

// Most samples change nothing in a join. This watches for the few that do: a new Xid, a word from
// an agent, and the end of the labels by which alone a job is known.
class JoinTriggers {
 public:
  // Before the join reads the series.
  JoinTriggers(const SeriesStore& series, const Catalog& catalog);
  // With its result.
  void note_jobs(const Snapshot& snapshot);

  [[nodiscard]] bool have_fired() const;
  // Of any series that gives a signal.
  [[nodiscard]] Time newest_sample() const;

 private:
  [[nodiscard]] uint64_t changes() const;

  std::vector<const Metric*> signals_;
  std::vector<const Metric*> telling_;
  uint64_t changes_ = 0;
  // Each with how far it had lapsed.
  std::vector<std::pair<const Series*, int>> labels_;
};

}  // namespace yg
