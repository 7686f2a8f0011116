#include <array>

#include "sim/output/exporter.h"
#include "sim/world/storage.h"

namespace yg::sim {
namespace {

// Real hosts have a hundred or more, which would be most of the file and tell no more.
constexpr int kCpus = 4;
constexpr double kMemoryBytes = 2164168339456;
constexpr double kRequestBytes = 524288;

constexpr Metric rate(std::string_view name, Sensor sensor, double (*sound)(const Conditions&),
                      double noise, double most = kForever) {
  return {.name = name,
          .sensor = sensor,
          .sound = sound,
          .counter = true,
          .noise = noise,
          .decimals = 3,
          .most = most};
}

constexpr Metric count(std::string_view name, double (*sound)(const Conditions&),
                       double scale = 1) {
  return {.name = name, .sound = sound, .counter = true, .scale = scale};
}

constexpr Metric off_by_default(Metric metric) {
  metric.by_default = false;
  return metric;
}

double cpu_user(const Conditions& at) { return 0.01 + 0.2 * at.load.held + 0.14 * at.load.input; }
double cpu_system(const Conditions& at) { return 0.005 + 0.035 * at.load.held; }
double cpu_idle(const Conditions& at) { return 1 - cpu_user(at) - cpu_system(at); }

// Requests each second, with a trickle that is not the job's.
double reads(const Conditions& at) {
  return 0.5 + at.load.input * kInputBytesPerSecond / kRequestBytes;
}
double writes(const Conditions& at) {
  return 2 + at.load.saving * at.world.job.checkpoint_s * 2.5e9 / kRequestBytes;
}

double drive_seconds(const Conditions& at) { return 0.0004 * (1 + 0.07 * at.trait); }
double drive_read_time(const Conditions& at) { return reads(at) * drive_seconds(at); }
double drive_write_time(const Conditions& at) { return writes(at) * drive_seconds(at) * 2; }
double drive_busy(const Conditions& at) { return (drive_read_time(at) + drive_write_time(at)) / 6; }
double server_read_time(const Conditions& at) { return reads(at) * 0.0018 * (1 + 0.07 * at.trait); }
double server_write_time(const Conditions& at) {
  return writes(at) * 0.004 * (1 + 0.07 * at.trait);
}

constexpr std::array kHostMetrics = {
    rate(
        "node_pressure_cpu_waiting_seconds_total", Sensor::kCpuPressure,
        [](const Conditions& at) { return 0.001 + 0.01 * cpu_user(at) * (3.6 + at.trait); }, 0.2,
        1),
    rate("node_pressure_memory_waiting_seconds_total", Sensor::kMemoryPressure, nullptr, 0.15, 1),
    Metric{.name = "node_load1",
           .sensor = Sensor::kLoadAverage,
           .sound = [](const Conditions& at) { return kCpus * (1 - cpu_idle(at)); },
           .noise = 0.1,
           .decimals = 2},
    Metric{.name = "node_memory_MemTotal_bytes",
           .sound = [](const Conditions&) { return kMemoryBytes; }},
    Metric{.name = "node_memory_MemAvailable_bytes",
           .sensor = Sensor::kMemoryAvailable,
           .sound =
               [](const Conditions& at) {
                 return kMemoryBytes * (0.95 - at.load.held * (0.35 + 0.02 * at.trait));
               },
           .noise = 0.003},
    Metric{.name = "node_vmstat_pgmajfault",
           .sensor = Sensor::kMajorFaults,
           .sound = [](const Conditions& at) { return 0.2 + at.load.input; },
           .counter = true,
           .noise = 0.28},
    Metric{.name = "node_vmstat_oom_kill", .sensor = Sensor::kOomKills, .counter = true},
};

constexpr std::array kIoPressure = {rate(
    "node_pressure_io_waiting_seconds_total", Sensor::kIoPressure,
    [](const Conditions& at) { return 0.002 + 0.15 * drive_busy(at); }, 0.15, 1)};

constexpr std::array kCpuTemperature = {
    Metric{.name = "node_hwmon_temp_celsius",
           .sensor = Sensor::kCpuTemperature,
           .sound = [](const Conditions& at) { return 42 + 40 * cpu_user(at) + 3 * at.trait; },
           .noise = 0.015}};

constexpr std::array kDriveMetrics = {
    count("node_disk_reads_completed_total", reads),
    count("node_disk_read_bytes_total", reads, kRequestBytes),
    rate("node_disk_read_time_seconds_total", Sensor::kDriveTime, drive_read_time, 0.08),
    count("node_disk_writes_completed_total", writes),
    count("node_disk_written_bytes_total", writes, kRequestBytes),
    rate("node_disk_write_time_seconds_total", Sensor::kDriveTime, drive_write_time, 0.08),
    rate("node_disk_io_time_seconds_total", Sensor::kDriveBusy, drive_busy, 0.05, 1),
};

constexpr std::string_view kNfsRequests = "node_mountstats_nfs_operations_requests_total";
constexpr std::string_view kNfsTime = "node_mountstats_nfs_operations_response_time_seconds_total";
constexpr std::array kNfsReads = {
    off_by_default(count(kNfsRequests, reads)),
    off_by_default(rate(kNfsTime, Sensor::kNfsReadTime, server_read_time, 0.1))};
constexpr std::array kNfsWrites = {
    off_by_default(count(kNfsRequests, writes)),
    off_by_default(rate(kNfsTime, Sensor::kNfsWriteTime, server_write_time, 0.1))};

constexpr std::array kFilesystemSize = {
    Metric{.name = "node_filesystem_size_bytes",
           .sound = [](const Conditions&) { return 3839999606784.0; }}};

// The part of a host's input and checkpoints that one device carries.
std::vector<Load> share_of_io(std::span<const Load> loads, double input, double saving) {
  std::vector<Load> shares(loads.begin(), loads.end());
  for (Load& load : shares) {
    load.input *= input;
    load.saving *= saving;
  }
  return shares;
}

void write_cpus(int host, std::span<const Load> loads, Exporter& exporter) {
  constexpr std::string_view kName = "node_cpu_seconds_total";
  constexpr std::array<std::pair<std::string_view, Metric>, 3> kModes = {{
      {"idle", rate(kName, Sensor::kCpuIdle, cpu_idle, 0.02, 1)},
      {"system", rate(kName, Sensor::kNone, cpu_system, 0.05, 1)},
      {"user", rate(kName, Sensor::kCpuUser, cpu_user, 0.02, 1)},
  }};
  for (int cpu = 0; cpu < kCpus; ++cpu) {
    for (const auto& [mode, metric] : kModes) {
      exporter.write({&metric, 1}, host, fmt::format(R"(cpu="{}",mode="{}",)", cpu, mode), loads);
    }
  }
  exporter.write(kCpuTemperature, host, R"(chip="platform_coretemp_0",sensor="temp1",)", loads);
}

void write_storage(const World& world, int host, std::span<const Load> loads, Exporter& exporter) {
  const int drives = world.cluster.scratch_drives;
  const double local_input = world.job.local_data ? 1 : 0;
  const double local_saving = world.job.local_checkpoints ? 1 : 0;
  const auto mount = [&](std::string_view device, std::string_view type, std::string_view point) {
    exporter.write(kFilesystemSize, host,
                   fmt::format(R"(device="{}",fstype="{}",mountpoint="{}",)", device, type, point),
                   loads);
  };
  mount("/dev/nvme0n1p2", "ext4", "/");
  mount(drives == 1 ? "/dev/nvme1n1" : "/dev/md0", "xfs", "/raid");
  const DataStore store = world.site.data_store;
  if (store == DataStore::kNfs) mount(kDatasetExport, "nfs4", "/datasets");
  if (store == DataStore::kLustre) mount(kLustreSource, "lustre", "/datasets");
  mount(kCheckpointExport, "nfs4", "/checkpoints");

  exporter.write(kIoPressure, host, "", share_of_io(loads, local_input, local_saving));
  for (int drive = 0; drive <= drives; ++drive) {
    const double stripe = drive == 0 ? 0 : 1.0 / drives;
    exporter.write(kDriveMetrics, host * kGpusPerHost + drive,
                   fmt::format(R"(device="nvme{}n1",)", drive),
                   share_of_io(loads, local_input * stripe, local_saving * stripe));
  }

  const std::vector<Load> remote = share_of_io(loads, 1 - local_input, 1 - local_saving);
  const auto nfs_labels = [](std::string_view source, int address, std::string_view operation) {
    return fmt::format(R"(export="{}",mountaddr="192.0.2.{}",operation="{}",protocol="tcp",)",
                       source, address, operation);
  };
  if (store == DataStore::kNfs) {
    exporter.write(kNfsReads, host, nfs_labels(kDatasetExport, 21, "READ"), remote);
  }
  exporter.write(kNfsWrites, host, nfs_labels(kCheckpointExport, 22, "WRITE"), remote);
}

}  // namespace

void write_node_exporter(const World& world, const Timeline& timeline, int host,
                         MetricsOutput& out) {
  Exporter exporter(world, out, world.cluster.hosts[host].name, 9100);
  const std::vector<Load> loads =
      load_of_gpu(world, timeline, host * kGpusPerHost, exporter.scrapes());
  exporter.set_gaps(gaps_of(world, Silence::Of::kNodeExporter, host));
  exporter.write_up();
  exporter.write(kHostMetrics, host, "", loads);
  write_cpus(host, loads, exporter);
  write_storage(world, host, loads, exporter);
  write_nic_metrics(world, host, loads, exporter);
}

}  // namespace yg::sim
