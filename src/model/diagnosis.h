#pragma once

// The answer, as plain values. Entities are named by their public ids.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/observations.h"
#include "model/phase.h"
#include "model/time.h"

namespace yg {

// Worst first.
enum class Verdict : uint8_t { kFailed, kHung, kDegraded, kUnknown, kHealthy };

// The best evidence of the job's pace that was at hand.
enum class Basis : uint8_t {
  kNone,
  kExporters,
  kJobLog,
  kRankSteps,
  kCollectiveDumps,
  kCollectiveTimings
};

// Values at even times across `period`, for a sparkline. NaN marks a gap.
struct Trend {
  Interval period;
  std::vector<double> values;
  // The median of its peers at the same times. Empty where it has none.
  std::vector<double> peers;
};

struct Evidence {
  std::string entity;
  std::string signal;
  double observed = kNoValue;
  double expected = kNoValue;
  std::string unit;
  std::optional<Time> since;
  // A log line or a remark, where numbers do not say it all.
  std::string detail;
  Trend trend;
};

struct Action {
  bool drain = false;
  std::string advice;
  std::string confirm_with;
};

struct Cause {
  std::string entity;
  std::string kind;
  // From 0 to 1. It ranks causes; it is not a calibrated probability.
  double confidence = 0;
  std::string summary;
  std::vector<std::string> path;
  std::vector<Evidence> evidence;
  Action action;
};

// An anomaly in the job's subgraph that explains no loss.
struct Observation {
  std::string entity;
  std::string kind;
  std::string summary;
  std::string reason;
};

struct BlindSpot {
  std::string kind;
  // What could not be checked.
  std::string summary;
  // The setting or file that would reveal it.
  std::string remedy;
};

struct Diagnosis {
  std::string job;
  std::string name;
  std::string user;
  Verdict verdict = Verdict::kUnknown;
  // The symptom in one sentence: "steps take 9.1 s, against 7.2 s before".
  std::string summary;
  Basis basis = Basis::kNone;
  // Empty where the data has no times.
  std::optional<Interval> period;
  std::optional<Time> onset;
  std::optional<Time> until;
  std::optional<Phase> phase;
  std::optional<int> gpus;
  // The share of its healthy throughput that the job lost while the trouble lasted.
  std::optional<double> throughput_loss;
  std::optional<double> lost_gpu_hours;
  // Throughput as a share of the healthy pace.
  Trend throughput;
  std::vector<Cause> causes;
  std::vector<Observation> observations;
  std::vector<BlindSpot> blind_spots;
  // Doubts about the input that the user should see on standard error too, such as a time zone.
  std::vector<std::string> warnings;
};

// Every job, worst first, and the components that are faulty whether or not a job uses them.
struct ClusterDiagnosis {
  std::vector<Diagnosis> jobs;
  std::vector<Cause> unhealthy;
  // Those with a reading or a kernel log. With none, an empty `unhealthy` says nothing.
  size_t components_seen = 0;
};

}  // namespace yg
