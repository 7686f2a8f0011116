#include <array>
#include <utility>

#include "sim/output/exporter.h"

namespace yg::sim {

void write_ipmi_exporter(const World& world, int host, MetricsOutput& out) {
  static constexpr std::array<std::pair<std::string_view, Metric>, 3> kSensors = {{
      {R"(id="4",name="Inlet Temp",)",
       {.name = "ipmi_temperature_celsius",
        .sensor = Sensor::kInletTemperature,
        .sound = [](const Conditions& at) { return 23 + 1.2 * at.trait; },
        .noise = 0.015}},
      {R"(id="12",name="Fan1",)", {.name = "ipmi_fan_speed_state", .sensor = Sensor::kFanState}},
      {R"(id="61",name="PS1 Status",type="Power Supply",)",
       {.name = "ipmi_sensor_state", .sensor = Sensor::kPowerSupplyState}},
  }};
  Exporter exporter(world, out, world.cluster.hosts[host].name, 9290);
  exporter.set_gaps(gaps_of(world, Silence::Of::kNodeExporter, host));
  const std::vector<Load> loads(exporter.scrapes().count);
  for (const auto& [labels, metric] : kSensors) exporter.write({&metric, 1}, host, labels, loads);
}

}  // namespace yg::sim
