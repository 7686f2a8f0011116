#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "model/cluster_observations.h"
#include "model/observations.h"

namespace yg {

struct Label {
  std::string_view name;
  std::string_view value;
};

using SeriesId = uint32_t;
inline constexpr SeriesId kUnwantedSeries = std::numeric_limits<SeriesId>::max();

// The time of a sample in a scrape that was saved without timestamps.
inline constexpr int64_t kNoTimestamp = std::numeric_limits<int64_t>::min();

// A hash of the bytes by which a source names a series. See model/spelling.h.
struct Spelling {
  uint64_t low = 0;
  uint64_t high = 0;
};

// Where readers put what they find. Calls come from one thread, in any order, and may repeat what
// another file said. Views last only for the call. By default everything is dropped.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  // The same name and labels, in any order, give the same id. Readers call this once for each
  // series of a file, and pass no samples for kUnwantedSeries.
  virtual SeriesId series(std::string_view /*name*/, std::span<const Label> /*labels*/) {
    return kUnwantedSeries;
  }
  virtual void sample(SeriesId /*series*/, int64_t /*unix_millis*/, double /*value*/) {}

  // A short cut past the reading of labels. True where the sink knows the spelling from an earlier
  // reading, and has taken the sample or has no use for it. If not, go the long way.
  virtual bool recall(Spelling /*spelling*/, int64_t /*unix_millis*/, double /*value*/) {
    return false;
  }
  // Straight after `series`, with its result, even if that is kUnwantedSeries.
  virtual void remember(Spelling /*spelling*/, SeriesId /*series*/) {}

  virtual void add(const JobRecord& /*job*/) {}
  virtual void add(const StepRecord& /*step*/) {}
  virtual void add(const JobEvent& /*event*/) {}
  virtual void add(const HostEvent& /*event*/) {}
  virtual void add(const Cable& /*cable*/) {}
  virtual void add(const ClusterFact& /*fact*/) {}
  virtual void add(const NodeTopology& /*topology*/) {}
  virtual void add(const CollectiveDump& /*dump*/) {}
  virtual void add(const CollectiveFact& /*fact*/) {}
};

}  // namespace yg
