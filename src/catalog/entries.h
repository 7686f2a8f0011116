#pragma once

// The kinds of entry in the catalogue. docs/catalogue.md describes each key of their TOML form.

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "model/entity.h"
#include "model/phase.h"

namespace yg {

// A signal's place in `Catalog::signals()`.
using SignalId = uint32_t;

// A quantity, whichever exporter reports it.
struct Signal {
  // How several series of one entity become one.
  enum class Combine : uint8_t { kMax, kMin, kSum, kMean };

  std::string name;
  std::string title;
  std::string unit;
  Combine combine = Combine::kMax;
  // A derived signal is scale * numerator / denominator, such as I/O time over requests.
  std::string numerator;
  std::string denominator;
  double scale = 1;
  SignalId id = 0;
  SignalId numerator_id = 0;
  SignalId denominator_id = 0;

  [[nodiscard]] bool is_ratio() const { return !numerator.empty(); }
};

// What a label can say about the entity that a series describes.
enum class LabelRole : uint8_t {
  kHost,
  kDevice,
  kIndex,
  kUuid,
  kPci,
  kGuid,
  kSwitch,
  kPort,
  kSource,
  kMount,
  kPod,
  kNamespace,
  // A MIG instance.
  kInstance,
  // A Lustre target, or a client's mount: the filesystem's name, a dash, and more.
  kTarget,
  kJob,
};
inline constexpr size_t kLabelRoleCount = static_cast<size_t>(LabelRole::kJob) + 1;

struct Exporter {
  std::string name;
  EntityKind entity = EntityKind::kHost;
  // For each role, the labels that may hold it, best first.
  std::array<std::vector<std::string>, kLabelRoleCount> labels;
};

// How one exporter metric gives one signal.
struct MetricRule {
  struct Filter {
    std::string label;
    // A final '*' stands for any ending.
    std::vector<std::string> values;
    bool exclude = false;
  };

  size_t exporter = 0;
  std::string signal;
  SignalId signal_id = 0;
  bool counter = false;
  double scale = 1;
  // If not 0, the signal is 1 while any of these bits is set.
  uint64_t bits = 0;
  // If given, the signal is 1 while the value is anything else.
  std::optional<double> unless_equal;
  // Values from here up mean "not available".
  double blank = std::numeric_limits<double>::infinity();
  // Under MIG it describes the instance. Other values are the whole GPU's, repeated.
  bool per_instance = false;
  // It holds only for a series that was seen once: a counter's total, where it has no rate.
  bool seen_once = false;
  // If given, the series are a histogram's buckets and the signal is this quantile, times `scale`.
  std::optional<double> quantile;
  // The label with a bucket's upper bound, and whether a bucket counts those below it too.
  std::string bound = "le";
  bool cumulative = true;
  std::vector<Filter> filters;
};

// A way in which something goes wrong, and what to do about it.
struct Fault {
  // Faults of one family on one entity are one finding, and each family folds in its own way.
  enum class Family : uint8_t { kGpu, kHost, kLink, kCongestion, kStorage, kJob };

  std::string name;
  Family family = Family::kJob;
  // The phases that it can slow, the usual one first.
  std::vector<Phase> phases;
  bool drain = false;
  // It can hang or crash a job.
  bool stops = false;
  // Often the effect of another fault nearby, so it is named only where none is found.
  bool fallback = false;
  // The fault to name where most devices of a host, or hosts of a rack, have this one.
  std::string widespread;
  std::string advice;
  // {host}, {device}, {switch}, {guid}, {port}, {job} and {rank} are filled in, quoted for a shell.
  std::string confirm_with;
  // Used instead for a switch or one of its ports.
  std::string confirm_at_switch;
};

// When a signal is evidence of a fault.
struct Check {
  std::string signal;
  std::string fault;
  // Low values are the bad ones.
  bool low = false;
  // A change from the entity's own past counts when it is this many times, and `floor` apart.
  double ratio = 1;
  double floor = 0;
  // Only the change beyond the one that its peers share counts.
  bool beyond_peers = false;
  // With no change to see, a state counts when it is this many times its peers' median...
  std::optional<double> peer_ratio;
  // ...and past this value, whichever are given.
  std::optional<double> limit;
  // Such a state alone shows that the job is slowed.
  bool plainly_wrong = false;
  // How much it says on its own, from 0 to 1.
  double strength = 0.9;
  // It counts only beside an anomaly of this signal on the same entity, if that signal is watched.
  std::string needs;
  // One occurrence matters.
  bool rare = false;
  // An idle GPU says nothing.
  bool under_load = false;
  // It can cost no more than its own relative size.
  bool proportional = false;
  // It says less when this signal, the load, has risen as well.
  std::string unless_busier;
  // Narrows the fault's phases.
  std::optional<Phase> phase;
};

// What a logged event means.
struct EventRule {
  std::string kind;
  // Empty for every code that no other rule lists.
  std::vector<int> codes;
  EntityKind entity = EntityKind::kHost;
  std::string title;
  // Empty for an event that is no fault by itself.
  std::string fault;
  double strength = 0.9;
  // Clean-up after some other error.
  bool follow_up = false;
};

struct GpuModel {
  // It applies to each model whose name contains this.
  std::string name;
  // Dense, in the precision that MFU is measured against.
  double peak_tflops = 0;
};

// Something that cannot be checked unless one of the signals is there.
struct Requirement {
  std::string name;
  std::string layer;
  std::vector<std::string> signals;
  std::vector<Phase> phases;
  // The faults that go unnoticed without it.
  std::string hides;
  std::string remedy;
  // The job's own code is blamed for a loss of unknown phase only where these are all met.
  bool essential = false;
};

}  // namespace yg
