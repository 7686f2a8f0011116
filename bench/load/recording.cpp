#include "load/recording.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "sim/faults/decoys.h"
#include "sim/output/files.h"
#include "sim/output/metrics_output.h"
#include "sim/plan.h"

namespace yg::load {
namespace {

constexpr double kHalfHour = 1800;

sim::World world_of(const Scenario& scenario, std::vector<sim::Planted>& faults) {
  const bool healthy = scenario.fault == "none";
  sim::Plan plan = sim::make_plan({.seed = scenario.seed,
                                   .gpus = scenario.gpus,
                                   .minutes = scenario.period.length() / 60,
                                   .fault = scenario.fault,
                                   .shape = healthy ? "random" : "sudden",
                                   .evidence = "steps",
                                   .fabric = "infiniband"});
  plan.setup.start = scenario.period.from;
  plan.setup.scrape_s = kScrapeSeconds;
  plan.setup.step_s = kStepSeconds;
  sim::World world = sim::build_world(plan.setup, scenario.seed);
  const int renumbered = scenario.job - world.job.allocation.id;
  for (sim::Allocation* each : {&world.job.allocation, &world.neighbour, &world.previous})
    each->id += renumbered;
  sim::plant_decoys(world, healthy);
  // A fault's start is chosen within the period.
  world.period.from = std::max(scenario.period.from, scenario.period.to - kHalfHour);
  faults = sim::plant_faults(world, plan.faults, plan.shape);
  world.period = scenario.period;
  return world;
}

class Recorder final : public sim::MetricsOutput {
 public:
  Recorder(std::vector<std::string>& metrics, std::vector<Target>& targets)
      : metrics_(metrics), targets_(targets) {}

  void begin_target(std::string_view instance, const sim::Scrapes& scrapes) override {
    finish_target();
    targets_.push_back({std::string(instance), scrapes});
  }

  void write(const sim::SeriesValues& given) override {
    Target& target = targets_.back();
    if (target.label_sets.empty() || target.label_sets.back() != given.labels)
      target.label_sets.emplace_back(given.labels);
    Target::Series& series = target.series.emplace_back(
        Target::Series{.metric = number_of(given.name),
                       .decimals = static_cast<uint8_t>(given.decimals),
                       .labels = static_cast<uint32_t>(target.label_sets.size() - 1)});
    const double unit = std::pow(10.0, given.decimals);
    const size_t start = by_series_.size();
    for (const double value : given.values) by_series_.push_back(std::rint(value * unit) / unit);
    const auto values = std::span(by_series_).subspan(start);
    if (std::ranges::count(values, values.front()) < std::ssize(values)) {
      series.column = static_cast<int32_t>(target.columns++);
      return;
    }
    series.constant = values.front();
    by_series_.resize(start);
  }

  void finish_target() {
    if (targets_.empty()) return;
    Target& target = targets_.back();
    std::ranges::stable_sort(target.series, {}, &Target::Series::metric);
    target.series.shrink_to_fit();
    const size_t scrapes = target.scrapes.count;
    target.values.resize(by_series_.size());
    int32_t column = 0;
    for (Target::Series& series : target.series) {
      if (series.column == Target::kConstant) continue;
      for (size_t scrape = 0; scrape < scrapes; ++scrape) {
        target.values[scrape * target.columns + column] =
            by_series_[series.column * scrapes + scrape];
      }
      series.column = column++;
    }
    by_series_.clear();
  }

 private:
  uint16_t number_of(std::string_view metric) {
    if (const auto known = numbers_.find(metric); known != numbers_.end()) return known->second;
    metrics_.emplace_back(metric);
    return numbers_[metrics_.back()] = static_cast<uint16_t>(metrics_.size() - 1);
  }

  std::vector<std::string>& metrics_;
  std::vector<Target>& targets_;
  std::map<std::string, uint16_t, std::less<>> numbers_;
  // The values of the last target, series after series.
  std::vector<double> by_series_;
};

}  // namespace

Recording::Recording(const Scenario& scenario)
    : ended_(scenario.ended),
      world_(world_of(scenario, faults_)),
      timeline_(world_.job, world_.period.to, world_.random.named("steps")) {
  Recorder recorder(metrics_, targets_);
  sim::write_exporters(world_, timeline_, recorder);
  recorder.finish_target();
  std::ranges::sort(targets_, {}, [](const Target& target) { return target.scrapes.first; });
}

void Recording::write_files(const std::filesystem::path& folder) const {
  sim::World world = world_;
  for (sim::Allocation* each : {&world.job.allocation, &world.neighbour}) {
    if (ended_ && each->held.to > world.period.to)
      *each = {each->id, {each->held.from, world.period.to}, "COMPLETED"};
  }
  sim::write_sacct(world, folder);
  sim::write_kernel_log(world, folder);
  sim::write_node_topology(world, folder);
  sim::write_ibnetdiscover(world, folder);
  sim::write_inventory(world, folder);
}

}  // namespace yg::load
