#include "formats/facility/redfish.h"

#include <algorithm>

#include "formats/metrics/readings.h"
#include "formats/text/host_documents.h"
#include "formats/text/json.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

// Nothing for an empty bay, and where the BMC does not say.
std::optional<double> redfish_failed(const text::Json& part) {
  const std::string_view state = part["Status"]["State"].text();
  const std::string_view health = part["Status"]["Health"].text();
  if (state == "Absent" || state == "Disabled") return std::nullopt;
  if (state == "UnavailableOffline" || health == "Critical" || health == "Warning") return 1;
  return health.empty() ? std::nullopt : std::optional(0.0);
}

class RedfishReader {
 public:
  RedfishReader(Readings& readings, std::string_view host) : readings_(readings), host_(host) {}

  void read(const text::Json& resource) {
    for (const auto& sensor : resource["Temperatures"].items()) {
      read_temperature(sensor, sensor["ReadingCelsius"], sensor["UpperThresholdCritical"]);
    }
    for (const auto& fan : resource["Fans"].items()) add(fan, "fan_failed", redfish_failed(fan));
    for (const auto& supply : resource["PowerSupplies"].items()) {
      add(supply, "power_supply_failed", redfish_failed(supply));
    }
    for (const auto& control : resource["PowerControl"].items()) {
      add(control, "power_watts", control["PowerConsumedWatts"].number());
    }

    // Since 2020.4, each of these is a resource of its own, in a collection.
    const std::string_view type = resource["@odata.type"].text();
    if (type.starts_with("#Fan.")) add(resource, "fan_failed", redfish_failed(resource));
    if (type.starts_with("#PowerSupply."))
      add(resource, "power_supply_failed", redfish_failed(resource));
    if (resource["ReadingType"].text() == "Temperature") {
      read_temperature(resource, resource["Reading"],
                       resource["Thresholds"]["UpperCritical"]["Reading"]);
    }
    for (const auto& member : resource["Members"].items()) read(member);
  }

  [[nodiscard]] bool found_any() const { return found_any_; }

 private:
  void read_temperature(const text::Json& sensor, const text::Json& reading,
                        const text::Json& critical) {
    const auto celsius = reading.number();
    const std::string_view state = sensor["Status"]["State"].text();
    if (!celsius || state == "Absent" || state == "Disabled") return;
    const std::string name = text::lower(sensor["Name"].text());
    // Power supplies and boards have inlets too, which are warmer.
    const bool of_part =
        std::ranges::any_of(std::initializer_list<std::string_view>{"ps", "p/s", "gpu", "cpu"},
                            [&](auto part) { return text::contains(name, part); });
    const bool inlet = sensor["PhysicalContext"].text() == "Intake" ||
                       text::contains(name, "inlet") || text::contains(name, "ambient");
    if (inlet && !of_part) add(sensor, "inlet_celsius", celsius);
    if (const auto limit = critical.number(); limit > 0) {
      add(sensor, "temperature_critical", *celsius >= *limit ? 1 : 0);
    }
  }

  void add(const text::Json& part, std::string_view name, std::optional<double> value) {
    found_any_ = found_any_ || value;
    readings_.add({host_, {{"name", part["Name"].text()}, {"id", part["MemberId"].text()}}},
                  "redfish_" + std::string(name), value);
  }

  Readings& readings_;
  std::string_view host_;
  bool found_any_ = false;
};

}  // namespace

int sniff_redfish(const Head& head) {
  const bool fits = text::opens_document(head, "{") && text::contains(head.bytes, "\"@odata.") &&
                    text::contains(head.bytes, "redfish");
  return fits ? score::kCertain : score::kNo;
}

void read_redfish(ByteStream& stream, ReadContext& context) {
  Readings readings(context);
  const auto read = [&](std::string_view host, std::string json) {
    const text::JsonDocument document(std::move(json));
    RedfishReader reader(readings, host);
    for (const text::Json& root : document.roots()) {
      for (const text::Json& resource : root.items()) reader.read(resource);
    }
    if (!reader.found_any()) context.warn("it has no readings; fetch a chassis' Thermal or Power");
  };
  text::each_host_document(stream, context, text::JsonDocument::kMaxBytes, read);
  readings.finish();
}

}  // namespace yg
