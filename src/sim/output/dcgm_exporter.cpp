#include <algorithm>
#include <array>

#include "sim/output/exporter.h"

namespace yg::sim {
namespace {

// The figures are an H100's.

double busy(const Conditions& at) { return at.load.computing + at.load.waiting; }
double effort(const Conditions& at) { return 0.9 * at.load.tensor + 0.1 * at.load.computing; }
bool at_power_cap(const Conditions& at) { return at.world.site.power_capped() && effort(at) > 0.3; }

double utilisation(const Conditions& at) { return 100 * busy(at); }
double sm_active(const Conditions& at) { return 0.93 * at.load.computing + 0.12 * at.load.waiting; }
double tensor_active(const Conditions& at) {
  return 0.58 * at.load.tensor * (1 + 0.004 * at.trait);
}
double memory_used(const Conditions& at) { return at.load.held > 0.5 ? 71400 + 300 * at.trait : 4; }
double pcie_bytes(const Conditions& at) { return 2e6 + 7e8 * at.load.input; }
double power_limit(const Conditions& at) { return at.world.site.power_limit_w; }
double time_at_power_cap(const Conditions& at) { return at_power_cap(at) ? 0.7e9 * effort(at) : 0; }

double sm_clock(const Conditions& at) {
  if (at.load.held < 0.5) return 345;
  return at_power_cap(at) ? 1710 * (1 + 0.017 * at.trait) : 1980;
}

double clock_events(const Conditions& at) {
  if (busy(at) < 0.05) return 0x1;
  return at_power_cap(at) ? 0x4 : 0;
}

double power(const Conditions& at) {
  const double drawn = 72 + 55 * busy(at) + 620 * effort(at) * (1 + 0.02 * at.trait);
  return std::min(drawn, at.world.site.power_limit_w - 4);
}

double temperature(const Conditions& at) {
  return 31 + 4 * busy(at) + effort(at) * (36 + 7 * std::clamp(at.trait, -2.0, 2.0));
}

constexpr Metric error_count(std::string_view name, std::string_view renamed, Sensor sensor,
                             bool by_default) {
  return {.name = name,
          .sensor = sensor,
          .counter = true,
          .by_default = by_default,
          .noise = 0.2,
          .renamed = renamed};
}

constexpr std::array kGpuMetrics = {
    Metric{.name = "DCGM_FI_DEV_GPU_UTIL",
           .sound = utilisation,
           .noise = 0.005,
           .most = 100,
           .renamed = "DCGM_FI_DEV_GPU_UTIL_RATIO"},
    Metric{.name = "DCGM_FI_DEV_SM_CLOCK", .sensor = Sensor::kSmClock, .sound = sm_clock},
    Metric{.name = "DCGM_FI_DEV_GPU_TEMP",
           .sensor = Sensor::kGpuTemperature,
           .sound = temperature,
           .noise = 0.01,
           .renamed = "DCGM_FI_DEV_GPU_TEMP_CELSIUS"},
    Metric{.name = "DCGM_FI_DEV_MEMORY_TEMP",
           .sensor = Sensor::kGpuTemperature,
           .sound = temperature,
           .noise = 0.01,
           .scale = 1.05,
           .renamed = "DCGM_FI_DEV_MEMORY_TEMP_CELSIUS"},
    Metric{.name = "DCGM_FI_DEV_POWER_USAGE",
           .sensor = Sensor::kGpuPower,
           .sound = power,
           .noise = 0.02,
           .decimals = 3,
           .renamed = "DCGM_FI_DEV_BOARD_POWER_WATTS"},
    Metric{.name = "DCGM_FI_DEV_FB_USED", .sound = memory_used},
    Metric{.name = "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE",
           .sound = tensor_active,
           .noise = 0.015,
           .decimals = 6,
           .renamed = "DCGM_FI_PROF_TENSOR_UTIL_RATIO"},
    Metric{.name = "DCGM_FI_PROF_PCIE_RX_BYTES", .sound = pcie_bytes, .noise = 0.04},
    Metric{.name = "DCGM_FI_DEV_XID_ERRORS",
           .sensor = Sensor::kXid,
           .omit_zero = true,
           .renamed = "DCGM_FI_DEV_XID_ERROR"},
    error_count("DCGM_FI_DEV_PCIE_REPLAY_COUNTER", "DCGM_FI_DEV_PCIE_REPLAY_TOTAL",
                Sensor::kPcieReplays, true),
    error_count("DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", "DCGM_FI_DEV_ROW_REMAP_CORRECTABLE_TOTAL",
                Sensor::kCorrectableRemaps, true),
    error_count("DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS",
                "DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL", Sensor::kUncorrectableRemaps, true),

    Metric{.name = "DCGM_FI_PROF_SM_ACTIVE",
           .sound = sm_active,
           .by_default = false,
           .noise = 0.012,
           .decimals = 6,
           .most = 1,
           .renamed = "DCGM_FI_PROF_SM_UTIL_RATIO"},
    Metric{.name = "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS",
           .sensor = Sensor::kClockEvents,
           .sound = clock_events,
           .by_default = false,
           .renamed = "DCGM_FI_DEV_CLOCKS_EVENT_REASONS"},
    Metric{.name = "DCGM_FI_DEV_ENFORCED_POWER_LIMIT",
           .sensor = Sensor::kPowerLimit,
           .sound = power_limit,
           .by_default = false,
           .renamed = "DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS"},
    Metric{.name = "DCGM_FI_DEV_POWER_VIOLATION",
           .sensor = Sensor::kPowerViolation,
           .sound = time_at_power_cap,
           .counter = true,
           .by_default = false,
           .noise = 0.05,
           .most = 1e9},
    Metric{.name = "DCGM_FI_DEV_THERMAL_VIOLATION",
           .sensor = Sensor::kThermalViolation,
           .counter = true,
           .by_default = false,
           .noise = 0.05,
           .most = 1e9},
    Metric{.name = "DCGM_FI_DEV_PCIE_LINK_WIDTH",
           .sensor = Sensor::kPcieWidth,
           .sound = [](const Conditions&) { return 16.0; },
           .by_default = false},
    // An idle GPU saves power on its link.
    Metric{.name = "DCGM_FI_DEV_PCIE_LINK_GEN",
           .sensor = Sensor::kPcieGeneration,
           .sound = [](const Conditions& at) { return at.load.held > 0 ? 5.0 : 1.0; },
           .by_default = false},
    error_count("DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL",
                "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_TOTAL", Sensor::kNvlinkReplays, false),
    error_count("DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL",
                "DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_TOTAL", Sensor::kNvlinkRecoveries, false),
    error_count("DCGM_FI_DEV_NVLINK_ERROR_DL_CRC", "DCGM_FI_DEV_NVLINK_CRC_ERROR_TOTAL",
                Sensor::kNvlinkCrcErrors, false),
    error_count("DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", "", Sensor::kSingleBitErrors, false),
    error_count("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", "", Sensor::kDoubleBitErrors, false),
};

constexpr std::array kNvswitchMetrics = {
    Metric{.name = "DCGM_FI_DEV_NVSWITCH_FATAL_ERRORS",
           .sensor = Sensor::kFatalSxid,
           .renamed = "DCGM_FI_DEV_SXID_FATAL_ERROR"},
    Metric{.name = "DCGM_FI_DEV_NVSWITCH_NON_FATAL_ERRORS",
           .sensor = Sensor::kNonFatalSxid,
           .renamed = "DCGM_FI_DEV_SXID_NON_FATAL_ERROR"},
};

constexpr std::array kNvswitchLinkMetrics = {
    error_count("DCGM_FI_DEV_NVSWITCH_LINK_REPLAY_ERRORS", "", Sensor::kNvswitchLinkErrors, false)};

std::string host_label(const World& world, int host) {
  return fmt::format(R"({}="{}",)", world.site.dcgm_46_names ? "hostname" : "Hostname",
                     world.cluster.hosts[host].name);
}

// Two links stand for all of a switch's.
void write_nvswitches(const World& world, int host, Exporter& exporter) {
  const std::vector<Load> loads(exporter.scrapes().count);
  const std::string owner = host_label(world, host);
  for (int index = 0; index < kNvswitchesPerHost; ++index) {
    const int nvswitch = host * kNvswitchesPerHost + index;
    exporter.write(kNvswitchMetrics, nvswitch, fmt::format(R"(nvswitch="{}",{})", index, owner),
                   loads);
    for (const int link : {32, 33}) {
      exporter.write(kNvswitchLinkMetrics, nvswitch,
                     fmt::format(R"(nvlink="{}",nvswitch="nvswitch{}",{})", link, index, owner),
                     loads);
    }
  }
}

std::string gpu_labels(const World& world, int gpu) {
  Random random = world.random.named("uuid").at(gpu);
  const uint64_t first_half = random.bits();
  const std::string id = fmt::format("{:016x}{:016x}", first_half, random.bits());
  return fmt::format(
      R"(gpu="{0}",UUID="GPU-{1}-{2}-{3}-{4}-{5}",pci_bus_id="00000000:{6:02X}:00.0",)"
      R"(device="nvidia{0}",modelName="NVIDIA H100 80GB HBM3",{7})",
      gpu % kGpusPerHost, id.substr(0, 8), id.substr(8, 4), id.substr(12, 4), id.substr(16, 4),
      id.substr(20), gpu_pci_bus(gpu), host_label(world, gpu / kGpusPerHost));
}

}  // namespace

void write_dcgm_exporter(const World& world, const Timeline& timeline, int host,
                         MetricsOutput& out) {
  Exporter exporter(world, out, world.cluster.hosts[host].name, 9400);
  const std::vector<Interval> unreachable = gaps_of(world, Silence::Of::kGpuExporter, host);
  exporter.set_gaps(unreachable);
  exporter.write_up();
  if (world.site.nvswitch_metrics) write_nvswitches(world, host, exporter);
  for (int gpu = host * kGpusPerHost; gpu < (host + 1) * kGpusPerHost; ++gpu) {
    std::vector<Interval> gaps = gaps_of(world, Silence::Of::kGpu, gpu);
    gaps.insert(gaps.end(), unreachable.begin(), unreachable.end());
    exporter.set_gaps(std::move(gaps));
    exporter.write(kGpuMetrics, gpu, gpu_labels(world, gpu),
                   load_of_gpu(world, timeline, gpu, exporter.scrapes()));
  }
}

}  // namespace yg::sim
