#pragma once

// Small incidents, written as the real tools' text and taken through the whole pipeline.

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/diagnose.h"
#include "model/coverage.h"

namespace yg::testing {

// 2026-07-06 00:00 UTC.
inline constexpr Time kStart = 1783296000;
inline constexpr double kLength = 2400;
inline constexpr double kOnset = 1200;

// The times that these functions take count from kStart. NaN leaves a sample out.
using GpuCurve = std::function<double(int host, int gpu, double time)>;
using HostCurve = std::function<double(int host, double time)>;

struct StepParts {
  double compute = 4;
  double data = 0.05;
  double transfer = 1;
  double checkpoint = 0;
  double tokens = 4096;
  int stage = 0;
};
using StepCurve = std::function<StepParts(int rank, int step, double time)>;

// Job 7 on the hosts n0, n1, ..., with four GPUs each, scraped every 30 s.
class Incident {
 public:
  static constexpr int kGpusPerHost = 4;
  explicit Incident(int hosts = 4) : hosts_(hosts) {}

  Incident& file(std::string path, std::string text);
  // `end` counts from kStart.
  Incident& scheduled(std::string_view state = "RUNNING", double end = 0);
  // `name` is without "DCGM_FI_".
  Incident& gpu_metric(std::string_view name, const GpuCurve& value);
  // `labels` ends in a comma. A counter's curve gives its rate.
  Incident& host_gauge(std::string_view name, std::string_view labels, const HostCurve& value);
  Incident& host_counter(std::string_view name, std::string_view labels, const HostCurve& rate);
  // Tensor activity that follows `pace`, which is 1 for a healthy job.
  Incident& tensor_activity(const std::function<double(double time)>& pace);
  // A synchronous job with 1% of noise.
  Incident& steps(const StepCurve& parts, double until = kLength);
  Incident& kernel_line(int host, double time, std::string_view message);
  Incident& xid(int host, int gpu, double time, int code);
  // Each host's mlx5_0 on a port of "leaf".
  Incident& one_switch();

  [[nodiscard]] Snapshot snapshot(std::string_view job = "7") const;
  [[nodiscard]] Diagnosis diagnose(std::string_view job = "7", const Period& period = {}) const;
  [[nodiscard]] ClusterDiagnosis diagnose_all() const;
  [[nodiscard]] Coverage coverage() const;

  std::vector<std::pair<std::string, std::string>> files;
  Catalog catalog = built_in();

 private:
  static const Catalog& built_in();
  double noise(double share);

  int hosts_;
  std::mt19937 random_{1};
};

inline double steady(double /*time*/) { return 1; }
inline double slows_down(double time) { return time < kOnset ? 1 : 0.8; }
inline double hangs(double time) { return time < kOnset ? 1 : 0; }

std::vector<std::string> entities_of(const std::vector<Cause>& causes);
std::vector<std::string> kinds_of(const std::vector<BlindSpot>& spots);

}  // namespace yg::testing
