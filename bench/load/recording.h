#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "sim/faults/injection.h"
#include "sim/world/load.h"

namespace yg::load {

inline constexpr double kScrapeSeconds = 30;
inline constexpr double kStepSeconds = 6;

struct Scenario {
  int gpus = 0;
  uint64_t seed = 0;
  // Or "none". It strikes within the last half hour.
  std::string fault;
  Interval period;
  int job = 0;
  // Whether the scheduler's record has every job end with the period.
  bool ended = false;
};

// One scrape target and all of its samples, in 8 bytes each but for series that never change.
struct Target {
  static constexpr int32_t kConstant = -1;

  struct Series {
    uint16_t metric = 0;
    uint8_t decimals = 0;
    uint32_t labels = 0;
    int32_t column = kConstant;
    double constant = 0;
  };

  std::string instance;
  sim::Scrapes scrapes;
  // As sim::SeriesValues has them.
  std::vector<std::string> label_sets;
  // By metric, as an exporter prints them.
  std::vector<Series> series;
  // Scrape after scrape.
  std::vector<double> values;
  size_t columns = 0;

  // NaN where there is no sample.
  [[nodiscard]] double value(const Series& of, int scrape) const {
    return of.column == kConstant ? of.constant : values[scrape * columns + of.column];
  }
};

// A simulated cluster with one job that spans it, worked out once so that sending it costs little.
class Recording {
 public:
  // Throws InputError.
  explicit Recording(const Scenario& scenario);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  // The wiring, the scheduler's record and the kernels' log.
  void write_files(const std::filesystem::path& folder) const;

  [[nodiscard]] const sim::World& world() const { return world_; }
  [[nodiscard]] const std::vector<sim::Planted>& faults() const { return faults_; }
  [[nodiscard]] const sim::Timeline& timeline() const { return timeline_; }
  [[nodiscard]] const std::vector<std::string>& metrics() const { return metrics_; }
  // In the order in which they are scraped.
  [[nodiscard]] const std::vector<Target>& targets() const { return targets_; }

 private:
  bool ended_;
  std::vector<sim::Planted> faults_;
  sim::World world_;
  sim::Timeline timeline_;
  std::vector<std::string> metrics_;
  std::vector<Target> targets_;
};

}  // namespace yg::load
