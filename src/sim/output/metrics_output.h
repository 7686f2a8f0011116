#pragma once

#include <span>
#include <string_view>

#include "sim/world/load.h"

namespace yg::sim {

struct SeriesValues {
  std::string_view name;
  // In Prometheus's text format, without `instance`. Empty, or with a final comma.
  std::string_view labels;
  // One for each scrape, not yet rounded; NaN where there is no sample.
  std::span<const double> values;
  int decimals = 0;
};

// Where the exporters' samples go: target after target, and series after series.
class MetricsOutput {
 public:
  MetricsOutput() = default;
  MetricsOutput(const MetricsOutput&) = delete;
  MetricsOutput& operator=(const MetricsOutput&) = delete;
  virtual ~MetricsOutput() = default;

  // `instance` is HOST:PORT.
  virtual void begin_target(std::string_view instance, const Scrapes& scrapes) = 0;
  virtual void write(const SeriesValues& series) = 0;
};

void write_exporters(const World& world, const Timeline& timeline, MetricsOutput& out);

}  // namespace yg::sim
