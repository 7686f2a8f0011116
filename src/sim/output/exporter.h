#pragma once

#include <fmt/format.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/output/metrics_output.h"
#include "sim/world/load.h"
#include "sim/world/world.h"

namespace yg::sim {

// What a sound reading depends on.
struct Conditions {
  const World& world;
  const Load& load;
  double trait;  // this component's place among its peers, in standard deviations
};

// One row of an exporter's table.
struct Metric {
  std::string_view name;
  Sensor sensor = Sensor::kNone;
  // A gauge's value or a counter's rate, with nothing wrong. None means zero.
  double (*sound)(const Conditions&) = nullptr;
  bool counter = false;
  bool by_default = true;
  double noise = 0;  // coefficient of variation, from scrape to scrape
  int decimals = 0;
  double most = kForever;        // of a gauge's value or a counter's rate
  double saturation = kForever;  // where a narrow counter sticks
  double scale = 1;              // from the sensor's unit to the metric's
  bool omit_zero = false;
  std::string_view renamed;  // its name since DCGM 4.6
};

// One scrape target, writing series after series.
class Exporter {
 public:
  Exporter(const World& world, MetricsOutput& out, const std::string& host, int port);

  [[nodiscard]] const Scrapes& scrapes() const { return scrapes_; }
  // The times without samples, for the series written from now on.
  void set_gaps(std::vector<Interval> gaps) { gaps_ = std::move(gaps); }
  // Prometheus's own record of which scrapes succeeded.
  void write_up();
  // `labels` is empty or ends in a comma. `loads` has one entry for each scrape.
  void write(std::span<const Metric> metrics, int component, std::string_view labels,
             std::span<const Load> loads);
  // A counter that grows by these amounts, one for each scrape.
  void write_total(std::string_view name, std::string_view labels,
                   std::span<const double> increases, int decimals = 0);

 private:
  void write_series(const Metric& metric, int component, std::string_view labels,
                    std::span<const Load> loads);
  [[nodiscard]] bool in_gap(int scrape) const;

  const World& world_;
  MetricsOutput& out_;
  std::string instance_;
  Random random_;
  Scrapes scrapes_;
  std::vector<double> values_;
  std::vector<Interval> gaps_;
};

std::vector<Interval> gaps_of(const World& world, Silence::Of of, int component);

void write_dcgm_exporter(const World& world, const Timeline& timeline, int host,
                         MetricsOutput& out);
void write_node_exporter(const World& world, const Timeline& timeline, int host,
                         MetricsOutput& out);
void write_ipmi_exporter(const World& world, int host, MetricsOutput& out);
void write_store_exporters(const World& world, const Timeline& timeline, MetricsOutput& out);
// The adapters' part of node_exporter.
void write_nic_metrics(const World& world, int host, std::span<const Load> loads,
                       Exporter& exporter);
void write_infiniband_exporter(const World& world, const Timeline& timeline, MetricsOutput& out);

}  // namespace yg::sim
