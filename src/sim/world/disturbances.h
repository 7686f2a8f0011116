#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "sim/world/course.h"

namespace yg::sim {

// A quantity that can be disturbed, whichever exporters report it and under whatever names.
enum class Sensor : uint8_t {
  kNone,
  // Of a GPU: host * 8 + index.
  kSmClock,
  kClockEvents,
  kGpuTemperature,
  kGpuPower,
  kPowerLimit,
  kPowerViolation,
  kThermalViolation,
  kPcieWidth,
  kPcieGeneration,
  kPcieReplays,
  kNvlinkReplays,
  kNvlinkCrcErrors,
  kNvlinkRecoveries,
  kSingleBitErrors,
  kDoubleBitErrors,
  kCorrectableRemaps,
  kUncorrectableRemaps,
  kXid,
  // Of a host.
  kCpuIdle,
  kCpuUser,
  kCpuPressure,
  kLoadAverage,
  kCpuTemperature,
  kMemoryAvailable,
  kMemoryPressure,
  kMajorFaults,
  kOomKills,
  kIoPressure,
  kNfsReadTime,
  kNfsWriteTime,
  kInletTemperature,
  kFanState,
  kPowerSupplyState,
  // Of an NVSwitch: host * 4 + index.
  kNvswitchLinkErrors,
  kFatalSxid,
  kNonFatalSxid,
  // Of a Lustre target, or of the object store as number 0.
  kStoreLatency,
  // Of a drive: host * 8 + number.
  kDriveTime,
  kDriveBusy,
  // Of a port, be it a NIC or a switch's.
  kTraffic,
  kBackPressure,
  kSymbolErrors,
  kReceiveErrors,
  kDiscards,
  kLinkRecoveries,
  kLinkDowns,
  kLinkState,
  kLinkRate,
  kRetransmits,
  kCongestionMarks,
  kPausesSent,
  kStorageTraffic,
};

// The first six act on a gauge's value or a counter's rate, as far as the course has come.
enum class Change : uint8_t {
  kAdd,
  kMultiply,
  kDivide,
  kToward,
  kSet,
  kSetBits,
  kJump,   // a counter's total, once, at the start
  kReset,  // likewise, to zero
};

struct Disturbance {
  Change change = Change::kAdd;
  double amount = 0;
  Course course;

  [[nodiscard]] double applied_to(double value, double level) const;
};

// Every departure of a sensor from what its component's load would give.
class Disturbances {
 public:
  void add(Sensor sensor, int component, const Disturbance& disturbance) {
    by_sensor_[{sensor, component}].push_back(disturbance);
  }
  [[nodiscard]] std::span<const Disturbance> of(Sensor sensor, int component) const;
  // A gauge that would otherwise read `sound`.
  [[nodiscard]] double reading(Sensor sensor, int component, Time time, double sound) const;
  // Ends all that began within `began`, at its end.
  void mend(const Interval& began);

 private:
  std::map<std::pair<Sensor, int>, std::vector<Disturbance>> by_sensor_;
};

}  // namespace yg::sim
