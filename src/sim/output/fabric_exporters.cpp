#include <array>

#include "sim/output/exporter.h"

namespace yg::sim {
namespace {

double bytes_sent(const Conditions& at) {
  return 2e3 + at.load.traffic * at.world.site.nic_bytes_per_second;
}
// Sound ports wait too, and differ several times over in how much.
double wait_ticks(const Conditions& at) { return at.load.traffic * 2e4 * (1 + 0.25 * at.trait); }
double ecn_marks(const Conditions& at) { return at.load.traffic * 60 * (1 + 0.25 * at.trait); }
double line_rate(const Conditions&) { return kLinkBytesPerSecond; }

constexpr Metric traffic(std::string_view name) {
  return {.name = name,
          .sensor = Sensor::kTraffic,
          .sound = bytes_sent,
          .counter = true,
          .noise = 0.015,
          .most = kLinkBytesPerSecond * 0.97};
}

constexpr Metric pressure(std::string_view name, Sensor sensor, double scale = 1,
                          bool by_default = true) {
  return {.name = name,
          .sensor = sensor,
          .sound = sensor == Sensor::kBackPressure ? wait_ticks : ecn_marks,
          .counter = true,
          .by_default = by_default,
          .noise = 0.2,
          .scale = scale};
}

constexpr Metric errors(std::string_view name, Sensor sensor, double saturation = kForever,
                        bool by_default = true) {
  return {.name = name,
          .sensor = sensor,
          .counter = true,
          .by_default = by_default,
          .noise = 0.25,
          .saturation = saturation};
}

constexpr Metric link_rate(std::string_view name) {
  return {.name = name, .sensor = Sensor::kLinkRate, .sound = line_rate};
}

constexpr std::array kRdmaMetrics = {
    traffic("node_infiniband_port_data_transmitted_bytes_total"),
    traffic("node_infiniband_port_data_received_bytes_total"),
    link_rate("node_infiniband_rate_bytes_per_second"),
    Metric{.name = "node_infiniband_state_id",
           .sensor = Sensor::kLinkState,
           .sound = [](const Conditions&) { return 4.0; }},
};

constexpr std::array kInfiniBandMetrics = {
    pressure("node_infiniband_port_transmit_wait_total", Sensor::kBackPressure),
    errors("node_infiniband_symbol_error_total", Sensor::kSymbolErrors, 65535),
    errors("node_infiniband_port_errors_received_total", Sensor::kReceiveErrors, 65535),
    errors("node_infiniband_link_error_recovery_total", Sensor::kLinkRecoveries, 255),
    errors("node_infiniband_link_downed_total", Sensor::kLinkDowns, 255),
};

constexpr std::array kRoceMetrics = {
    pressure("node_infiniband_np_ecn_marked_roce_packets_received_total", Sensor::kCongestionMarks),
    pressure("node_infiniband_rp_cnp_packets_handled_total", Sensor::kCongestionMarks, 0.6),
    errors("node_infiniband_packet_sequence_errors_total", Sensor::kRetransmits),
    errors("node_infiniband_out_of_sequence_packets_received_total", Sensor::kRetransmits),
};

constexpr std::array kInterfaceMetrics = {
    errors("node_network_receive_errs_total", Sensor::kReceiveErrors),
    errors("node_network_carrier_down_changes_total", Sensor::kLinkDowns),
    link_rate("node_network_speed_bytes"),
    errors("node_ethtool_received_pcs_symbol_err_phy", Sensor::kSymbolErrors, kForever, false),
    pressure("node_ethtool_received_prio3_pause", Sensor::kBackPressure, 1 / kTicksPerPause, false),
    Metric{.name = "node_ethtool_transmitted_prio3_pause",
           .sensor = Sensor::kPausesSent,
           .sound = [](const Conditions& at) { return 0.3 * wait_ticks(at) / kTicksPerPause; },
           .counter = true,
           .by_default = false,
           .noise = 0.2},
};

constexpr std::array kSwitchMetrics = {
    traffic("infiniband_switch_port_transmit_data_bytes_total"),
    pressure("infiniband_switch_port_transmit_wait_total", Sensor::kBackPressure),
    errors("infiniband_switch_port_symbol_error_total", Sensor::kSymbolErrors, 65535),
    errors("infiniband_switch_port_receive_errors_total", Sensor::kReceiveErrors, 65535),
    errors("infiniband_switch_port_transmit_discards_total", Sensor::kDiscards, 65535),
    errors("infiniband_switch_port_link_downed_total", Sensor::kLinkDowns, 255),
    link_rate("infiniband_switch_port_rate_bytes_per_second"),
};

}  // namespace

void write_nic_metrics(const World& world, int host, std::span<const Load> loads,
                       Exporter& exporter) {
  for (int index = 0; index < kGpusPerHost; ++index) {
    const int nic = host * kGpusPerHost + index;
    const std::string labels =
        fmt::format(R"(device="{}",port="1",)", world.cluster.rdma_devices[index]);
    exporter.write(kRdmaMetrics, nic, labels, loads);
    if (world.setup.fabric == Fabric::kInfiniBand) {
      exporter.write(kInfiniBandMetrics, nic, labels, loads);
      continue;
    }
    exporter.write(kRoceMetrics, nic, labels, loads);
    exporter.write(kInterfaceMetrics, nic,
                   fmt::format(R"(device="{}",)", world.cluster.net_devices[index]), loads);
  }
}

void write_infiniband_exporter(const World& world, const Timeline& timeline, MetricsOutput& out) {
  const Cluster& cluster = world.cluster;
  Exporter exporter(world, out, "fabric-manager", 9315);
  const auto load_of = [&](Tenant tenant) {
    const int gpu = cluster.hosts_of(tenant).front() * kGpusPerHost;
    return load_of_gpu(world, timeline, gpu, exporter.scrapes());
  };
  const std::vector<Load> job = load_of(Tenant::kJob);
  const std::vector<Load> neighbour = load_of(Tenant::kNeighbour);
  std::vector<Load> loads(job.size());
  for (int index = cluster.host_count() * kGpusPerHost;
       index < static_cast<int>(cluster.ports.size()); ++index) {
    const Port& port = cluster.ports[index];
    for (size_t scrape = 0; scrape < loads.size(); ++scrape) {
      loads[scrape].traffic =
          job[scrape].traffic * port.job_flows + neighbour[scrape].traffic * port.neighbour_flows;
    }
    exporter.write(
        kSwitchMetrics, index,
        fmt::format(R"(guid="0x{:016x}",port="{}",)", switch_guid(port.owner), port.number), loads);
  }
}

}  // namespace yg::sim
