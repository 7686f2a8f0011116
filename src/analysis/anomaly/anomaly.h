#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/scope.h"
#include "model/diagnosis.h"

namespace yg {

// One signal or logged event of one entity that is out of order. It may be a cause, an effect or a
// bystander.
struct Anomaly {
  EntityRef entity = kNoEntity;
  const Fault* fault = nullptr;
  double strength = 0;
  // One of the two, or neither for a silence.
  const Check* check = nullptr;
  const DeviceEvent* event = nullptr;
  // For each bin, how far out of order it was: 0 where it was not, NaN where nothing was seen.
  Values excess;
  // When each spell of it began.
  std::vector<Time> starts;
  // It is wrong by its peers or a limit from the start and nearly all the time, not just by its own
  // past.
  bool standing = false;
  // Its load rose enough to explain it.
  bool busier = false;
  // "SM clock 1,425 MHz against 1,980 MHz".
  std::string summary;
  Evidence evidence;

  [[nodiscard]] bool rare() const { return check == nullptr || check->rare; }
  // The usual excess where there is one.
  [[nodiscard]] double size() const;
};

// Both find the same. With none, every series is read.
enum class Pruning : uint8_t { kByBounds, kNone };

// Runs the catalogue's checks over the scope, and gathers its logged events. Each entity is judged
// against its own values in the `calm` bins, against its peers, and against fixed limits.
std::vector<Anomaly> find_anomalies(const Scope& scope, const Mask& calm,
                                    Pruning pruning = Pruning::kByBounds);

}  // namespace yg
