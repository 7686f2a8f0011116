#include "store/fact.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "store/frame.h"
#include "store/json_fields.h"
#include "store/observation_fields.h"
#include "store/track.h"

namespace yg {
namespace {

// The stored name of each type.
template <typename Type>
constexpr const char* kKindOf = nullptr;
// clang-format off
template <> constexpr const char* kKindOf<JobRecord> = "job";
template <> constexpr const char* kKindOf<JobEvent> = "job-event";
template <> constexpr const char* kKindOf<HostEvent> = "host-event";
template <> constexpr const char* kKindOf<Cable> = "cable";
template <> constexpr const char* kKindOf<NodeTopology> = "node-topology";
template <> constexpr const char* kKindOf<CollectiveDump> = "collective-dump";
template <> constexpr const char* kKindOf<PortReading> = "port-reading";
template <> constexpr const char* kKindOf<ForwardingTable> = "forwarding-table";
template <> constexpr const char* kKindOf<FlowRecord> = "flow";
template <> constexpr const char* kKindOf<HostGroup> = "host-group";
template <> constexpr const char* kKindOf<NodeRecord> = "node";
template <> constexpr const char* kKindOf<PodRecord> = "pod";
template <> constexpr const char* kKindOf<InventoryEntry> = "inventory";
template <> constexpr const char* kKindOf<VolumeLayout> = "volume";
template <> constexpr const char* kKindOf<RankPlacement> = "placement";
template <> constexpr const char* kKindOf<BandwidthTest> = "bandwidth-test";
template <> constexpr const char* kKindOf<WatchdogReport> = "watchdog";
template <> constexpr const char* kKindOf<RasReport> = "ras";
template <> constexpr const char* kKindOf<TracedSteps> = "traced-steps";
template <> constexpr const char* kKindOf<Heartbeat> = "heartbeat";
template <> constexpr const char* kKindOf<ProcessGroup> = "process-group";
// clang-format on

// Widens a fact's time, which makes one that had none a detail.
void date(Fact& fact, std::optional<Time> time, Nature nature = Nature::kDetail) {
  if (!time || !std::isfinite(*time)) return;
  if (fact.nature == Nature::kUndated) fact.valid = {*time, *time};
  fact.nature = nature;
  fact.valid.widen_to(*time);
}

void allocate(Fact& fact, JobState state, std::optional<Time> asked, std::optional<Time> start,
              std::optional<Time> end) {
  fact.nature = Nature::kAllocation;
  // A waiting job's start, and a running one's end, are only the scheduler's plans.
  if (state == JobState::kPending) start.reset();
  if (state == JobState::kPending || state == JobState::kRunning) end.reset();
  fact.valid = {start.value_or(asked.value_or(-kForever)), end.value_or(kForever)};
}

void place(Fact& fact, const JobRecord& job) {
  fact.job = job.id;
  fact.subject = "job/" + job.id;
  allocate(fact, job.state, job.submit, job.start, job.end);
}
void place(Fact& fact, const PodRecord& pod) {
  if (!pod.owner.empty()) fact.job = pod.name_space + '.' + pod.owner;
  fact.subject = "pod/" + pod.name_space + '/' + pod.name;
  allocate(fact, pod.state, pod.created, pod.start, pod.end);
}
void place(Fact& fact, const NodeRecord& node) {
  date(fact, node.until, Nature::kEvent);
  if (node.until) {
    fact.valid.from = node.since.value_or(-kForever);
  } else {
    fact.nature = Nature::kState;
  }
}
void place(Fact& fact, const CollectiveDump& dump) {
  fact.job = dump.job;
  for (const CollectiveDump::Call& call : dump.calls) date(fact, call.created);
}
void place(Fact& fact, const JobEvent& event) {
  fact.job = event.job;
  date(fact, event.time, Nature::kEvent);
}
void place(Fact& fact, const FlowRecord& flow) {
  for (const auto& time : {flow.start, flow.end}) date(fact, time);
}
void place(Fact& fact, const TracedSteps& trace) {
  for (const TracedSteps::Step& step : trace.steps) date(fact, step.end);
}
void place(Fact& fact, const HostEvent& event) { date(fact, event.time, Nature::kEvent); }
void place(Fact& fact, const WatchdogReport& report) { date(fact, report.call.created); }
void place(Fact& fact, const RasReport& report) { date(fact, report.time); }
void place(Fact& fact, const Heartbeat& beat) { date(fact, beat.time); }
void place(Fact& fact, const PortReading& /*reading*/) { fact.nature = Nature::kState; }
void place(Fact& /*fact*/, const RankPlacement& /*placement*/) {}
void place(Fact& /*fact*/, const ProcessGroup& /*group*/) {}
// All the rest says how the cluster is built.
void place(Fact& fact, const auto& /*wiring*/) { fact.nature = Nature::kWiring; }

template <typename Type>
Fact make_fact(const Type& observation, const std::string& job = {}) {
  if constexpr (std::is_same_v<Type, CollectiveTimings>) {
    throw std::logic_error("collective timings are a track");
  } else {
    static_assert(kKindOf<Type> != nullptr,
                  "a new observation needs a stored name, and a line in replay_fact");
    Fact fact{.kind = kKindOf<Type>, .job = job, .body = stored::to_text(observation)};
    place(fact, observation);
    return fact;
  }
}

template <typename Type>
void replay_as(const StoredFact& fact, Sink& sink) {
  auto observation = stored::from_text<Type>(fact.body);
  if constexpr (std::is_same_v<Type, Cable>) observation.valid = fact.seen;
  if constexpr (std::is_same_v<Type, NodeRecord>) {
    if (!observation.since && std::isfinite(fact.seen.from)) observation.since = fact.seen.from;
    if (std::isfinite(fact.seen.to)) observation.until = fact.seen.to;
  }
  if constexpr (std::is_same_v<Type, JobRecord> || std::is_same_v<Type, PodRecord>) {
    if (fact.lapsed && observation.state == JobState::kRunning) {
      observation.state = JobState::kStopped;
      observation.state_text = "UNHEARD";
      observation.end = fact.lapsed;
    }
  }
  if constexpr (std::is_constructible_v<decltype(ClusterFact::what), Type>) {
    sink.add(ClusterFact{std::move(observation)});
  } else if constexpr (std::is_constructible_v<decltype(CollectiveFact::what), Type>) {
    sink.add(CollectiveFact{std::string(fact.job), std::move(observation)});
  } else {
    sink.add(observation);
  }
}

void replay_rows(const StoredFact& fact, Sink& sink) {
  unpack_frame(fact.body, [&](const TrackPiece& piece) {
    replay_track({std::string(piece.key), {piece.numbers.begin(), piece.numbers.end()}}, sink);
  });
}

template <typename... Types>
std::map<std::string_view, void (*)(const StoredFact&, Sink&)> replayers_of() {
  return {{kUndatedRows, replay_rows}, {kKindOf<Types>, replay_as<Types>}...};
}

}  // namespace

std::string_view name_of(Nature nature) {
  constexpr std::array<std::string_view, 6> kNames = {"wiring", "state",  "allocation",
                                                      "event",  "detail", "undated"};
  return kNames.at(static_cast<size_t>(nature));
}

Fact fact_of(const JobRecord& job) { return make_fact(job); }
Fact fact_of(const JobEvent& event) { return make_fact(event); }
Fact fact_of(const HostEvent& event) { return make_fact(event); }
Fact fact_of(const Cable& cable) { return make_fact(cable); }
Fact fact_of(const NodeTopology& topology) { return make_fact(topology); }
Fact fact_of(const CollectiveDump& dump) { return make_fact(dump); }

Fact fact_of(const ClusterFact& fact) {
  return std::visit([](const auto& what) { return make_fact(what); }, fact.what);
}

Fact fact_of(const CollectiveFact& fact) {
  return std::visit([&](const auto& what) { return make_fact(what, fact.job); }, fact.what);
}

void replay_fact(const StoredFact& fact, Sink& sink) {
  static const auto kReplayers =
      replayers_of<JobRecord, JobEvent, HostEvent, Cable, NodeTopology, CollectiveDump, PortReading,
                   ForwardingTable, FlowRecord, HostGroup, NodeRecord, PodRecord, InventoryEntry,
                   VolumeLayout, RankPlacement, BandwidthTest, WatchdogReport, RasReport,
                   TracedSteps, Heartbeat, ProcessGroup>();
  const auto replayer = kReplayers.find(fact.kind);
  if (replayer == kReplayers.end()) throw StoreError("it is of no known kind");
  replayer->second(fact, sink);
}

}  // namespace yg
