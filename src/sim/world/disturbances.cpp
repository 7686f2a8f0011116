#include "sim/world/disturbances.h"

#include <algorithm>

namespace yg::sim {

double Disturbance::applied_to(double value, double level) const {
  if (level <= 0) return value;
  switch (change) {
    case Change::kAdd:
      return value + amount * level;
    case Change::kMultiply:
      return value * (1 + (amount - 1) * level);
    case Change::kDivide:
      return value / (1 + (amount - 1) * level);
    case Change::kToward:
      return value + (amount - value) * level;
    case Change::kSet:
      return amount;
    case Change::kSetBits:
      return static_cast<unsigned>(value) | static_cast<unsigned>(amount);
    case Change::kJump:
    case Change::kReset:
      break;
  }
  return value;
}

std::span<const Disturbance> Disturbances::of(Sensor sensor, int component) const {
  const auto found = by_sensor_.find({sensor, component});
  if (found == by_sensor_.end()) return {};
  return found->second;
}

void Disturbances::mend(const Interval& began) {
  for (auto& [place, all] : by_sensor_) {
    for (Disturbance& each : all) {
      if (began.contains(each.course.start)) each.course.end = std::min(each.course.end, began.to);
    }
  }
}

double Disturbances::reading(Sensor sensor, int component, Time time, double sound) const {
  for (const Disturbance& each : of(sensor, component)) {
    sound = each.applied_to(sound, each.course.level(time));
  }
  return sound;
}

}  // namespace yg::sim
