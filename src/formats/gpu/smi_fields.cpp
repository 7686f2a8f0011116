#include "formats/gpu/smi_fields.h"

#include <fmt/core.h>

#include <array>

#include "formats/text/gathered_output.h"
#include "formats/text/host_names.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg {

struct SmiField {
  std::string_view metric;
  // The endings of its paths, with spaces between. "dmon/" is for the columns of either dmon.
  std::string_view paths;
  double scale = 1;
};

namespace {

constexpr auto kSmiFields = std::to_array<SmiField>({
    {"index", "index dmon/gpu"},
    {"uuid", "uuid gpuuuid"},
    {"pci", "pci/busid pcibusid gpubusid"},
    {"utilization_gpu_ratio", "utilization/gpu utilization/gpuutil dmon/sm dmon/gputl", 0.01},
    {"sm_active_ratio", "dmon/smact"},
    {"tensor_active_ratio", "dmon/tenso"},
    {"memory_used_bytes", "fbmemoryusage/used memory/used dmon/fb dmon/fbusd", 1 << 20},
    {"clocks_current_sm_clock_hz",
     "clocks/sm clocks/smclock clocks/current/sm dmon/pclk dmon/smclk", 1e6},
    {"temperature_gpu",
     "temperature/gpucurrenttemp temperature/gputemp temperature/gpu dmon/gtemp dmon/temp "
     "dmon/tmptr"},
    {"temperature_memory",
     "temperature/memorycurrenttemp temperature/memorytemp temperature/memory dmon/mtemp "
     "dmon/mmtmp"},
    {"power_draw_watts",
     "powerreadings/powerdraw gpupowerreadings/powerdraw gpupowerreadings/averagepowerdraw "
     "power/draw dmon/pwr dmon/power"},
    {"enforced_power_limit_watts",
     "powerreadings/enforcedpowerlimit gpupowerreadings/currentpowerlimit enforced/power/limit"},
    {"power_limit_watts", "power/limit"},
    {"clocks_event_reasons_active", "clockseventreasons/active dmon/dvcctr"},
    {"clocks_event_reasons_applications_clocks_setting",
     "clockseventreasons/applicationsclockssetting clockseventreasonapplicationsclockssetting"},
    {"clocks_event_reasons_sw_power_cap",
     "clockseventreasons/swpowercap clockseventreasonswpowercap"},
    {"clocks_event_reasons_hw_slowdown",
     "clockseventreasons/hwslowdown clockseventreasonhwslowdown"},
    {"clocks_event_reasons_hw_thermal_slowdown",
     "clockseventreasons/hwthermalslowdown clockseventreasonhwthermalslowdown"},
    {"clocks_event_reasons_sw_thermal_slowdown",
     "clockseventreasons/swthermalslowdown clockseventreasonswthermalslowdown"},
    {"clocks_event_reasons_hw_power_brake_slowdown",
     "clockseventreasons/hwpowerbrakeslowdown clockseventreasonhwpowerbrakeslowdown"},
    {"pcie_link_gen_current",
     "pciegeneration/current currentlinkgen pcie/link/gen/current pcie/link/gen/gpucurrent"},
    {"pcie_link_width_current", "linkwidth/current currentlinkwidth pcie/link/width/current"},
    {"pcie_link_width_max", "linkwidth/max maxlinkwidth pcie/link/width/max"},
    {"pcie_replays", "replayssincereset replaycounter dmon/pci"},
    {"ecc_errors_corrected_volatile_total",
     "volatile/singlebit/total corrected/volatile/total dmon/sbecc"},
    {"ecc_errors_corrected_volatile_dram", "volatile/dramcorrectable"},
    {"ecc_errors_corrected_volatile_sram", "volatile/sramcorrectable"},
    {"ecc_errors_uncorrected_volatile_total",
     "volatile/doublebit/total uncorrected/volatile/total dmon/dbecc"},
    {"ecc_errors_uncorrected_volatile_dram", "volatile/dramuncorrectable"},
    {"ecc_errors_uncorrected_volatile_sram", "volatile/sramuncorrectable"},
    {"ecc_errors_uncorrected_volatile_sram_parity", "volatile/sramuncorrectableparity"},
    {"ecc_errors_uncorrected_volatile_sram_secded", "volatile/sramuncorrectablesecded"},
    {"ecc_errors_uncorrected_aggregate_sram_threshold_exceeded",
     "sramthresholdexceeded sram/thresholdexceeded"},
    {"remapped_rows_failure", "remappingfailureoccurred remappedrowfailure remappedrows/failure"},
    {"remapped_rows_pending", "remappedrows/pending remappedrowpending"},
    {"retired_pages_pending",
     "retiredpages/pending pendingpageblacklist retiredpages/pendingretirement"},
    {"reset_status_reset_required", "resetrequired"},
    {"gpu_recovery_action", "gpurecoveryaction"},
});

std::optional<double> smi_value(std::string_view text) {
  const std::string word = text::lower(text);
  if (word == "not active" || word == "no" || word == "none" || word == "false") return 0;
  if (word == "active" || word == "yes" || word == "true") return 1;
  // A recovery action.
  if (word.ends_with("reset") || word.ends_with("reboot") || word.starts_with("drain")) return 1;
  if (text::take(text, "0x")) return text::to_integer<uint32_t>(text, 16);
  return text::take_number(text);
}

}  // namespace

std::string smi_key(std::string_view name) {
  std::string key;
  for (const char c : text::lower(text::before(name, "["))) {
    if (text::is_letter(c) || text::is_digit(c)) key += c;
    if (c == '.') key += '/';
  }
  // Renamed in driver 535.
  constexpr std::string_view kOldWord = "throttle";
  if (const size_t at = key.find(kOldWord); at != std::string::npos) {
    key.replace(at, kOldWord.size(), "event");
  }
  return key;
}

const SmiField* find_smi_field(std::string_view path) {
  static const auto kByEnding = [] {
    std::map<std::string_view, const SmiField*> fields;
    for (const SmiField& field : kSmiFields) {
      for (const std::string_view ending : text::words(field.paths)) fields[ending] = &field;
    }
    return fields;
  }();
  // A Grace module's power is not its GPU's, and a MIG instance has an index and a memory too.
  if (path.starts_with("module") || path.starts_with("migdevice")) return nullptr;
  for (; !path.empty(); path = text::after(path, "/")) {
    if (const auto found = kByEnding.find(path); found != kByEnding.end()) return found->second;
  }
  return nullptr;
}

void SmiGpu::set(const SmiField& field, std::string_view text) {
  text = text::trim(text);
  if (text::contains(text, "GPU is lost")) {
    lost = text;
  } else if (text::contains(text, "Unknown Error")) {
    ++unknown_errors;
  } else if (text::contains(text, "GPU requires reset")) {
    values["reset_status_reset_required"] = 1;
  } else if (field.metric == "index") {
    if (text::all_digits(text)) index = text;
  } else if (field.metric == "uuid") {
    if (text.starts_with("GPU-")) uuid = text;
  } else if (field.metric == "pci") {
    if (text::contains(text, ":")) pci = text;
  } else if (const auto value = smi_value(text)) {
    values[field.metric] = *value * field.scale;
  }
}

void SmiOutput::add(std::string_view host, const SmiGpu& gpu) {
  Readings::Device device{host,
                          {{"index", gpu.index}, {"uuid", gpu.uuid}, {"pci_bus_id", gpu.pci}}};
  const std::string name = gpu.pci.empty() ? gpu.index + ' ' + gpu.uuid : gpu.pci;
  const std::string key = text::host_key(host) + '/' + name;
  if (gpus_.insert(key).second) readings_.add(device, "nvidia_smi_gpu_info", 1);
  check_for_other_hosts(host, gpu);
  device.time = gpu.time;
  for (const auto& [metric, value] : gpu.values) {
    readings_.add(device, fmt::format("nvidia_smi_{}", metric), value);
  }
  // A sound GPU may give that error for one sensor.
  const bool answers_nothing = gpu.unknown_errors > 1 && gpu.values.empty();
  if ((!gpu.lost.empty() || answers_nothing) && lost_.insert(key).second)
    add_event("gpu-lost", host, gpu);
}

void SmiOutput::check_for_other_hosts(std::string_view host, const SmiGpu& gpu) {
  const std::string& place = gpu.pci.empty() ? gpu.index : gpu.pci;
  if (place.empty() || gpu.uuid.empty() || merged_) return;
  merged_ =
      uuids_.try_emplace(text::host_key(host) + '/' + place, gpu.uuid).first->second != gpu.uuid;
  if (merged_) context_.warn(text::describe_merged_hosts("GPU " + text::excerpt(place), "UUID"));
}

void SmiOutput::add_event(std::string_view kind, std::string_view host, const SmiGpu& gpu) {
  context_.sink().add(HostEvent{
      .kind = std::string(kind),
      .host = host.empty() ? PathHost::of(context_.path()).best() : std::string(host),
      .line = static_cast<int64_t>(lost_.size()),
      .pci_address = gpu.pci,
      .device = gpu.uuid,
      .text = gpu.lost.empty() ? "every value is an Unknown Error" : text::excerpt(gpu.lost, 200)});
}

bool is_smi_failure(std::string_view line) {
  line = text::trim_left(line);
  return line.starts_with("NVIDIA-SMI has failed") || line.starts_with("No devices were found") ||
         line.starts_with("Failed to initialize NVML");
}

// "... for GPU0000:3B:00.0: Unknown Error", "... for GPU3: 0000:3B:00.0: GPU is lost."
bool SmiOutput::take_complaint(std::string_view host, std::string_view line) {
  if (is_smi_failure(line)) {
    if (lost_.insert(text::host_key(host)).second)
      add_event("gpus-unlisted", host, {.lost = std::string(text::trim(line))});
    return true;
  }
  std::string_view rest = text::after(line, kSmiLostGpu);
  if (!text::take(rest, "GPU") && !text::take(rest, "gpu")) return false;
  SmiGpu gpu{.lost = std::string(line)};
  std::string_view word = text::take_word(rest);
  if (!text::contains(word, ".")) {
    gpu.index = text::take_while(word, text::is_digit);
    word = text::take_word(rest);
  }
  if (text::contains(word, ".") && word.ends_with(':')) gpu.pci = word.substr(0, word.size() - 1);
  add(host, gpu);
  return true;
}

void SmiOutput::finish() {
  readings_.finish();
  context_.counts().gpus = gpus_.size();
}

}  // namespace yg
