#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ingest/device_names.h"
#include "ingest/joins.h"

namespace yg {
namespace {

EntityRef device_of(const HostEvent& event, EntityKind kind, EntityRef host,
                    Identities& identities) {
  Graph& graph = identities.graph();
  switch (kind) {
    case EntityKind::kHost:
      return host;
    case EntityKind::kCpu:
    case EntityKind::kMemory:
      return graph.intern(kind, std::string(graph[host].name), host);
    case EntityKind::kGpu: {
      const Time time = event.time.value_or(-kForever);
      const std::string uuid = event.device.starts_with("GPU-") ? normal_uuid(event.device) : "";
      return identities
          .find_gpu({host, {}, uuid, PciAddress::parse(event.pci_address), {time, time}})
          .value_or(host);
    }
    case EntityKind::kVolume:
      if (event.device.empty()) return host;
      if (const auto target = graph.find(entity_id(EntityKind::kFilesystem, {event.device})))
        return *target;
      // The line names a server, and the volume's source begins with it.
      for (const EntityRef volume : graph.parts(host, kind)) {
        if (graph[volume].serial.starts_with(event.device)) return volume;
      }
      return host;
    default:
      break;
  }
  const std::string name = device_name(kind, event.device);
  const auto placed = identities.find_pci(host, event.pci_address);
  // One adapter may have a name for each of its ports.
  if (!placed || kind == EntityKind::kNic) {
    for (const EntityRef part : graph.parts(host, kind)) {
      if (graph[part].name == name || graph[part].name == event.device) return part;
    }
  }
  if (placed && graph[*placed].kind == kind) return *placed;
  return name.empty() ? host : graph.intern(kind, name, host);
}

// A PCIe error's meaning depends on what is at the address. It is taken for a GPU's unless the GPUs
// are known to be elsewhere, or another device's driver reports it.
std::string refined_kind(const HostEvent& event, EntityRef host, const Identities& identities) {
  if (!event.kind.starts_with("pcie-")) return event.kind;
  const auto gpus = identities.gpu_addresses(host);
  if (std::ranges::count(gpus, PciAddress::parse(event.pci_address)) > 0) return event.kind;
  if (const auto device = identities.find_pci(host, event.pci_address)) {
    return fmt::format("{}-{}", name_of(identities.graph()[*device].kind), event.kind);
  }
  const bool other_driver = event.text.starts_with("mlx") || event.text.starts_with("nvme");
  return other_driver || !gpus.empty() ? "host-" + event.kind : event.kind;
}

// Every whole log starts with a boot. It is news only where it cut something short.
bool interrupted_work(const HostEvent& boot, const Snapshot& snapshot) {
  constexpr double kLongestRestart = 900;
  if (!boot.time) return false;
  const Interval before{*boot.time - kLongestRestart, *boot.time};
  return snapshot.signals.period().overlaps(before) ||
         std::ranges::any_of(snapshot.jobs,
                             [&](const Job& job) { return job.period().overlaps(before); });
}

// Reports call a code an Xid unless its kind is "sxid", so other kinds keep theirs in the text.
std::optional<int> shown_code(const EventRule& rule, std::optional<int> code) {
  return rule.kind == "sxid-non-fatal" ? std::nullopt : code;
}

// The gauge holds the last code for ever, so only a change is an event. With no Xid yet, some
// exporters publish no series at all, and a new code may start a new one.
void add_code_changes(EntityRef device, std::string_view signal, std::string_view kind,
                      Snapshot& snapshot) {
  std::vector<Sample> codes;
  Time watched_from = kForever;
  bool any_code = false;
  for (const auto& binding : snapshot.signals.bindings(device)) {
    watched_from = std::min(watched_from, binding.series->seen().from);
    any_code =
        any_code || (binding.rule->signal == signal && binding.series->summary().greatest > 0);
  }
  if (!any_code) return;
  for (const auto& binding : snapshot.signals.bindings(device)) {
    if (binding.rule->signal != signal) continue;
    const auto samples = binding.series->samples();
    for (size_t i = 0; i < samples.size(); ++i) {
      const bool changed = i == 0 || samples[i].value != samples[i - 1].value;
      if (changed && is_real_value(samples[i].value, *binding.rule)) codes.push_back(samples[i]);
    }
  }
  std::ranges::stable_sort(codes, {}, &Sample::time);
  const double interval = snapshot.signals.interval(device);
  double last = 0;
  for (const Sample& sample : codes) {
    const bool is_new = std::exchange(last, sample.value) != sample.value;
    if (!is_new || sample.value == 0 || sample.time <= watched_from + interval / 2) continue;
    if (sample.value > std::numeric_limits<int>::max()) continue;
    const int code = static_cast<int>(sample.value);
    const bool logged = std::ranges::any_of(snapshot.events, [&](const DeviceEvent& event) {
      return event.entity == device && event.code == code && event.time &&
             std::abs(*event.time - sample.time) <= 3 * interval;
    });
    const EventRule* rule = snapshot.catalog->find_event(kind, code);
    if (logged || rule == nullptr) continue;
    snapshot.events.push_back(
        {device, rule, sample.time - interval / 2, shown_code(*rule, code), "",
         fmt::format("the exporter's last {} became {}", kind == "xid" ? "Xid" : "SXid", code)});
  }
}

}  // namespace

void join_events(std::span<const HostEvent> events, Identities& identities, Snapshot& snapshot) {
  // The kernel and Fabric Manager number NVSwitches in their own ways, and agree on the address.
  for (const HostEvent& event : events) {
    const auto address = PciAddress::parse(event.pci_address);
    if (!address || !event.device.starts_with("nvidia-nvswitch")) continue;
    const EntityRef host = identities.host(event.host);
    identities.remember_pci(
        host, *address,
        snapshot.graph.intern(EntityKind::kNvswitch,
                              device_name(EntityKind::kNvswitch, event.device), host));
  }
  for (const HostEvent& event : events) {
    const EntityRef host = identities.host(event.host);
    if (event.kind == "log-seen") snapshot.logged_hosts.insert(host);
    if (event.kind == "boot" && event.time) snapshot.boots[host].push_back(*event.time);
    snapshot.newest_log_line = std::max(snapshot.newest_log_line, event.time);
    const EventRule* rule =
        snapshot.catalog->find_event(refined_kind(event, host, identities), event.code);
    if (rule == nullptr || (event.kind == "boot" && !interrupted_work(event, snapshot))) continue;
    if (event.host.empty()) snapshot.unjoined.insert("a kernel log names no host");
    snapshot.events.push_back({device_of(event, rule->entity, host, identities), rule, event.time,
                               shown_code(*rule, event.code), event.pci_address, event.text});
  }
  for (const EntityRef gpu : snapshot.graph.all(EntityKind::kGpu))
    add_code_changes(gpu, "xid", "xid", snapshot);
  for (const EntityRef nvswitch : snapshot.graph.all(EntityKind::kNvswitch)) {
    add_code_changes(nvswitch, "sxid", "sxid", snapshot);
    add_code_changes(nvswitch, "sxid_non_fatal", "sxid-non-fatal", snapshot);
  }
  std::ranges::stable_sort(snapshot.events, {}, &DeviceEvent::time);
}

}  // namespace yg
