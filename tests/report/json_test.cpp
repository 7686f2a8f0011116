#include "report/json.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "report/hot_gpu.h"

namespace yg {
namespace {

using nlohmann::json;

TEST(Json, WritesEveryKeyOfADiagnosis) {
  EXPECT_EQ(json::parse(to_json(testing::hot_gpu())), json::parse(R"({
    "job": "48213", "name": "llama", "user": "user001", "verdict": "degraded",
    "summary": "Steps take 9.1 s, against 7.2 s before.", "basis": "rank-steps",
    "period": {"from": 1783306302, "to": 1783308702}, "onset": 1783307502, "until": null,
    "phase": "compute", "gpus": 72, "throughput_loss": 0.208791, "lost_gpu_hours": 5.01099,
    "causes": [{
      "entity": "gpu/gpu-07/3", "kind": "thermal-throttle", "confidence": 0.97,
      "summary": "88 °C and 1,425 MHz; its 71 peers hold 1,980 MHz",
      "path": ["job/48213", "rank/48213/51", "gpu/gpu-07/3"],
      "evidence": [{"entity": "gpu/gpu-07/3", "signal": "sm_clock", "observed": 1425,
                    "expected": 1980, "unit": "MHz", "since": 1783307502, "detail": null}],
      "action": {"drain": true, "advice": "Have its cooling checked.",
                 "confirm_with": "nvidia-smi -i 3 -q"}}],
    "observations": [{"entity": "nic/gpu-02/mlx5_1", "kind": "link-errors",
                      "summary": "12 symbol errors", "reason": "before the job"}],
    "blind_spots": [{"kind": "fabric", "summary": "No switch counters.",
                     "remedy": "Run infiniband_exporter."}],
    "warnings": []})"));
}

TEST(Json, WhatIsNotKnownIsNull) {
  const json document = json::parse(
      to_json(Diagnosis{.job = "1", .throughput_loss = kNoValue, .lost_gpu_hours = kForever}));
  EXPECT_EQ(document.at("verdict"), "unknown");
  for (const char* key : {"onset", "until", "phase", "period", "basis", "gpus", "throughput_loss",
                          "lost_gpu_hours"}) {
    EXPECT_TRUE(document.at(key).is_null()) << key;
  }
  EXPECT_EQ(document.at("causes"), json::array());
}

TEST(Json, TimesKeepTheirMillisecondsAndWholeOnesAreIntegers) {
  const json document = json::parse(to_json(Diagnosis{.onset = 1783307502.3324, .until = 2e9}));
  EXPECT_EQ(document.at("onset").dump(), "1783307502.332");
  EXPECT_EQ(document.at("until").dump(), "2000000000");
}

TEST(Json, BytesThatAreNotUtf8AreReplaced) {
  EXPECT_EQ(json::parse(to_json(Diagnosis{.name = "a\xff\x1b"})).at("name"), "a\uFFFD\x1b");
}

TEST(Json, AClusterHasJobsAndUnhealthyComponents) {
  EXPECT_EQ(json::parse(to_json(ClusterDiagnosis{})),
            json::parse(R"({"jobs":[],"unhealthy":[],"components_seen":0})"));
  const Diagnosis job = testing::hot_gpu();
  const json cluster = json::parse(to_json(ClusterDiagnosis{{job}, job.causes}));
  EXPECT_EQ(cluster.at("jobs").at(0), json::parse(to_json(job)));
  EXPECT_EQ(cluster.at("unhealthy"), cluster.at("jobs").at(0).at("causes"));
}

TEST(Json, AFileHasOnlyTheCountsThatItTells) {
  const std::vector<FileReport> files = {{"a", "sacct", {.hosts = 2, .jobs = 0}, {}},
                                         {.path = "b", .warnings = {"the file is empty"}}};
  EXPECT_EQ(json::parse(to_json(files)), json::parse(R"({"files": [
    {"path": "a", "format": "sacct", "counts": {"hosts": 2, "jobs": 0}, "warnings": []},
    {"path": "b", "format": "unknown", "counts": {}, "warnings": ["the file is empty"]}]})"));
}

}  // namespace
}  // namespace yg
