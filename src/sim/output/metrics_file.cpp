// The exporters' samples in Prometheus's text format, with timestamps.

#include <cmath>
#include <string>
#include <vector>

#include "sim/output/files.h"
#include "sim/output/metrics_output.h"
#include "sim/output/output_file.h"

namespace yg::sim {
namespace {

class MetricsText final : public MetricsOutput {
 public:
  explicit MetricsText(OutputFile& out) : out_(out) {}

  void begin_target(std::string_view instance, const Scrapes& scrapes) override {
    instance_ = instance;
    line_ends_.clear();
    for (int scrape = 0; scrape < scrapes.count; ++scrape) {
      line_ends_.push_back(fmt::format(" {}\n", std::llround(scrapes.time(scrape) * 1000)));
    }
  }

  void write(const SeriesValues& series) override {
    const std::string head =
        fmt::format(R"({}{{{}instance="{}"}} )", series.name, series.labels, instance_);
    for (size_t scrape = 0; scrape < series.values.size(); ++scrape) {
      if (std::isnan(series.values[scrape])) continue;
      out_.write(head);
      out_.write_number(series.values[scrape], series.decimals);
      out_.write(line_ends_[scrape]);
    }
  }

 private:
  OutputFile& out_;
  std::string instance_;
  std::vector<std::string> line_ends_;
};

}  // namespace

void write_metrics(const World& world, const Timeline& timeline, const Folder& folder) {
  OutputFile file(folder / "metrics.prom.gz");
  MetricsText text(file);
  write_exporters(world, timeline, text);
  file.close();
}

}  // namespace yg::sim
