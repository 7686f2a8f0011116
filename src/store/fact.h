#pragma once

// An observation that is not a track, as a row of the store.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/sink.h"
#include "model/time.h"

namespace yg {

// When a fact holds, and for how long it is kept.
enum class Nature : uint8_t {
  // Holds until its source says otherwise.
  kWiring,
  // The same if it has a source. If not, it is what somebody saw once, at no known time.
  kState,
  // A job or a pod, from its start to its end. A later record ends an earlier one.
  kAllocation,
  // It has a time of its own, and is kept as long as the graph.
  kEvent,
  // It has a time of its own, and is kept as long as samples.
  kDetail,
  // It has no time. It holds for its job, and otherwise as a state does.
  kUndated,
};
std::string_view name_of(Nature nature);

struct Fact {
  std::string_view kind;
  Nature nature = Nature::kUndated;
  std::string job;
  // Of an allocation: what a later record must share to end it.
  std::string subject;
  // Where it has a time. Both ends are inside.
  Interval valid;
  std::string body;
};

// The kind whose body is a frame of rows with no time.
inline constexpr std::string_view kUndatedRows = "rows";

Fact fact_of(const JobRecord& job);
Fact fact_of(const JobEvent& event);
Fact fact_of(const HostEvent& event);
Fact fact_of(const Cable& cable);
Fact fact_of(const ClusterFact& fact);
Fact fact_of(const NodeTopology& topology);
Fact fact_of(const CollectiveDump& dump);
// Not for CollectiveTimings, which are a track.
Fact fact_of(const CollectiveFact& fact);

struct StoredFact {
  std::string_view kind;
  std::string_view job;
  std::string_view body;
  // When its source had it, as far as is known at the moment asked about. All of time for no
  // source.
  Interval seen;
  // Of a job or pod that was said to run: when that was no longer believed.
  std::optional<Time> lapsed;
};

// Throws StoreError for a fact that is damaged.
void replay_fact(const StoredFact& fact, Sink& sink);

}  // namespace yg
