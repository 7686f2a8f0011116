#include "analysis/incident.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/coverage.h"
#include "ingest/collector.h"
#include "support/read_text.h"

namespace yg::testing {
namespace {

constexpr int kScrapeSeconds = 30;

int64_t millis_at(double time) { return static_cast<int64_t>((kStart + time) * 1000); }
std::string stamp_at(double time) { return TimeZone().format(kStart + time, "%Y-%m-%dT%H:%M:%S"); }

}  // namespace

const Catalog& Incident::built_in() {
  static const Catalog kCatalog = Catalog::built_in();
  return kCatalog;
}

double Incident::noise(double share) {
  // Written out, since the standard leaves its distributions to each library.
  return 1 +
         share * std::sqrt(3.0) * (2 * static_cast<double>(random_()) / std::mt19937::max() - 1);
}

Incident& Incident::file(std::string path, std::string text) {
  files.emplace_back(std::move(path), std::move(text));
  return *this;
}

Incident& Incident::scheduled(std::string_view state, double end) {
  return file(
      "sacct.txt",
      fmt::format("JobID|State|Start|End|NodeList|AllocTRES\n7|{}|{}|{}|n[0-{}]|gres/gpu={}\n",
                  state, stamp_at(-3600), end > 0 ? stamp_at(end) : "Unknown", hosts_ - 1,
                  hosts_ * kGpusPerHost));
}

Incident& Incident::gpu_metric(std::string_view name, const GpuCurve& value) {
  std::string text;
  for (int host = 0; host < hosts_; ++host) {
    for (int gpu = 0; gpu < kGpusPerHost; ++gpu) {
      for (int time = 0; time <= kLength; time += kScrapeSeconds) {
        const double sample = value(host, gpu, time);
        if (std::isnan(sample)) continue;
        text += fmt::format(
            R"(DCGM_FI_{0}{{gpu="{2}",UUID="GPU-{1}{2}a",pci_bus_id="00000000:1{2}:00.0",Hostname="n{1}"}} {3} {4})"
            "\n",
            name, host, gpu, sample, millis_at(time));
      }
    }
  }
  return file("dcgm.prom", std::move(text));
}

Incident& Incident::host_gauge(std::string_view name, std::string_view labels,
                               const HostCurve& value) {
  std::string text;
  for (int host = 0; host < hosts_; ++host) {
    for (int time = 0; time <= kLength; time += kScrapeSeconds) {
      const double sample = value(host, time);
      if (std::isnan(sample)) continue;
      text += fmt::format("{}{{{}instance=\"n{}.example:9100\"}} {} {}\n", name, labels, host,
                          sample, millis_at(time));
    }
  }
  return file("node.prom", std::move(text));
}

Incident& Incident::host_counter(std::string_view name, std::string_view labels,
                                 const HostCurve& rate) {
  double total = 0;
  return host_gauge(name, labels, [&](int host, double time) {
    return total = time == 0 ? 1000 : total + kScrapeSeconds * rate(host, time - 1);
  });
}

Incident& Incident::tensor_activity(const std::function<double(double)>& pace) {
  return gpu_metric("PROF_PIPE_TENSOR_ACTIVE",
                    [&](int, int, double time) { return 0.5 * pace(time - 1) * noise(0.01); });
}

Incident& Incident::steps(const StepCurve& parts, double until) {
  const int ranks = hosts_ * kGpusPerHost;
  std::string text;
  double time = 0;
  for (int step = 0;; ++step) {
    std::vector<StepParts> all;
    double arrival = 0;
    double rest = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      StepParts& own = all.emplace_back(parts(rank, step, time));
      own.compute *= noise(0.01);
      arrival = std::max(arrival, own.compute + own.data);
      rest = std::max(rest, own.transfer + own.checkpoint);
    }
    time += arrival + rest;
    if (time > until) return file("steps.jsonl", std::move(text));
    for (int rank = 0; rank < ranks; ++rank) {
      const StepParts& own = all[rank];
      text += fmt::format(
          R"({{"job":"7","host":"n{}","gpu":{},"rank":{},"world_size":{},"step":{},"time":{:.3f},"step_s":{:.3f},)"
          R"("compute_s":{:.3f},"data_s":{},"comm_s":{:.3f},"checkpoint_s":{},"tokens":{},"stage":{}}})"
          "\n",
          rank / kGpusPerHost, rank % kGpusPerHost, rank, ranks, step, kStart + time,
          arrival + rest, own.compute, own.data,
          arrival + rest - own.compute - own.data - own.checkpoint, own.checkpoint, own.tokens,
          own.stage);
    }
  }
}

Incident& Incident::kernel_line(int host, double time, std::string_view message) {
  return file("kernel.log", fmt::format("{}+0000 n{} kernel: {}\n", stamp_at(time), host, message));
}

Incident& Incident::xid(int host, int gpu, double time, int code) {
  return kernel_line(
      host, time,
      fmt::format("NVRM: Xid (PCI:0000:1{}:00): {}, pid=1, name=python, text", gpu, code));
}

Incident& Incident::one_switch() {
  std::string text = "Switch\t40 \"S-00000000000000aa\"\t\t# \"leaf\" base port 0 lid 1 lmc 0\n";
  std::string adapters;
  for (int host = 0; host < hosts_; ++host) {
    text += fmt::format(
        "[{1}]\t\"H-000000000000001{0}\"[1](1{0}) \t\t# \"n{0} mlx5_0\" lid 1{0} 4xNDR\n", host,
        host + 1);
    adapters += fmt::format(
        "\nCa\t1 \"H-000000000000001{0}\"\t\t# \"n{0} mlx5_0\"\n"
        "[1](1{0}) \t\"S-00000000000000aa\"[{1}]\t\t# lid 1{0} lmc 0 \"leaf\" lid 1 4xNDR\n",
        host, host + 1);
  }
  return file("ibnetdiscover.txt", text + adapters);
}

Snapshot Incident::snapshot(std::string_view job) const {
  Collector collector(catalog);
  for (const auto& [path, text] : files) read_text(path, text, collector);
  return std::move(collector).finish(job);
}

Diagnosis Incident::diagnose(std::string_view job, const Period& period) const {
  return yg::diagnose(snapshot(job), job, period);
}

ClusterDiagnosis Incident::diagnose_all() const { return yg::diagnose_all(snapshot(""), {}); }

Coverage Incident::coverage() const { return measure_coverage(snapshot(""), {}); }

std::vector<std::string> entities_of(const std::vector<Cause>& causes) {
  std::vector<std::string> entities(causes.size());
  std::ranges::transform(causes, entities.begin(), &Cause::entity);
  return entities;
}

std::vector<std::string> kinds_of(const std::vector<BlindSpot>& spots) {
  std::vector<std::string> kinds(spots.size());
  std::ranges::transform(spots, kinds.begin(), &BlindSpot::kind);
  return kinds;
}

}  // namespace yg::testing
