#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/incident.h"
#include "model/error.h"
namespace yg::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<std::string> ids_of(const Snapshot& snapshot, EntityKind kind) {
  std::vector<std::string> ids;
  for (const EntityRef entity : snapshot.graph.all(kind)) ids.push_back(snapshot.graph[entity].id);
  return ids;
}

void extend(Catalog& catalog, std::string_view text) {
  const CatalogFile file{"site.toml", text};
  catalog.extend({&file, 1});
}

TEST(Identity, AHostHasOneNameWhateverASourceCallsIt) {
  Incident incident;
  incident.file("sacct.txt", "JobID|State|Start|NodeList\n7|RUNNING|2026-07-05T23:00:00|gpu-07\n");
  incident.file(
      "a.prom",
      R"(DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="GPU-07.train.example",instance="192.0.2.7:9400"} 9
node_memory_MemTotal_bytes{instance="192.0.2.7:9100"} 9
node_memory_MemTotal_bytes{instance="192.0.2.8:9100"} 9
)");
  EXPECT_THAT(ids_of(incident.snapshot(), EntityKind::kHost),
              ElementsAre("host/gpu-07", "host/192.0.2.8"));
}

TEST(Identity, ADomainStaysWhereTwoHostsWouldCollide) {
  Incident incident;
  incident.file("a.prom",
                "node_boot_time_seconds{instance=\"n1.east.example:9100\"} "
                "9\nnode_boot_time_seconds{instance=\"n1.west.example:9100\"} 9\n");
  EXPECT_THAT(ids_of(incident.snapshot(), EntityKind::kHost),
              ElementsAre("host/n1.east.example", "host/n1.west.example"));
}

TEST(Identity, AReplacedGpuIsANewGpu) {
  Incident incident;
  incident.file("a.prom",
                R"(DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-b1",Hostname="n0"} 9 1783296000000
DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a2",Hostname="n0"} 9 1783297000000
)");
  const Snapshot snapshot = incident.snapshot();
  const auto serial_at = [&](Time time) {
    const auto gpus = snapshot.graph.parts(snapshot.graph.all(EntityKind::kHost).at(0),
                                           EntityKind::kGpu, {time, time + 1});
    return gpus.size() == 1 ? snapshot.graph[gpus[0]].serial : "";
  };
  EXPECT_EQ(serial_at(kStart + 500), "b1");
  EXPECT_EQ(serial_at(kStart + 1500), "a2");
}

TEST(Identity, ARequeueIsAnAttemptAndAReusedNumberANewJob) {
  Incident incident;
  incident.file("sacct.txt",
                "JobID|State|Submit|Start|End|NodeList\n"
                "7|COMPLETED|2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-01T01:00:00|n0\n"
                "7|NODE_FAIL|2026-07-05T20:00:00|2026-07-05T20:00:00|2026-07-05T22:00:00|n1\n"
                "7|RUNNING|2026-07-05T22:00:00|2026-07-05T22:05:00|Unknown|n2\n");
  const Snapshot snapshot = incident.snapshot();
  EXPECT_EQ(snapshot.jobs.size(), 2);
  EXPECT_EQ(snapshot.find_job("7")->attempts.size(), 2);
  EXPECT_EQ(snapshot.find_job("7", kStart - 1e7)->attempts.size(), 1);
}

TEST(Counters, AResetIsAGapAndASaturatedCounterIsNotQuiet) {
  const Grid grid{0, 10, 3};
  const std::vector<Sample> reset = {{0, 100}, {10, 200}, {20, 5}, {30, 55}};
  EXPECT_THAT(resample_counter(reset, grid), ElementsAre(10, ::testing::IsNan(), 5));
  const std::vector<Sample> saturated = {{0, 65000}, {10, 65500}, {20, 65535}, {30, 65535}};
  EXPECT_THAT(resample_counter(saturated, grid), ElementsAre(50, 50, 50));
}

TEST(UserCatalogue, AddsAnExporterAndChangesALimit) {
  Incident incident;
  incident.scheduled().tensor_activity(slows_down);
  incident.host_gauge("site_coolant_litres", "",
                      [](int host, double time) { return host == 1 && time > kOnset ? 2 : 9; });
  EXPECT_THAT(incident.diagnose().causes, IsEmpty());
  extend(incident.catalog, R"(
signal.coolant = { title = "coolant flow", unit = "l/min" }
check = [{ signal = "coolant", fault = "host-cooling", low = true, ratio = 2 }]
[[exporter]]
name = "site"
entity = "host"
metrics = [{ names = ["site_coolant_litres"], signal = "coolant" }]
)");
  EXPECT_THAT(incident.diagnose().causes.at(0).summary,
              HasSubstr("coolant flow 2 l/min against 9 l/min"));
  extend(incident.catalog, "check = [{ signal = \"coolant\", ratio = 5 }]");
  EXPECT_THAT(incident.diagnose().causes, IsEmpty());
}

TEST(UserCatalogue, AMistakeNamesItsFileAndLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"[[check]]\nsignal = \"sm_clock\"\nflor = 3", "site.toml:3: unknown key 'flor'"},
           {"[signal.reads]\nnumerator = \"read_latency\"\ndenominator = \"writes\"",
            "site.toml:2: the signal 'reads' is a ratio of itself"},
           {"[[check]]\nsignal = \"clock\"", "site.toml:2: no signal is named 'clock'"},
           {"[[check]]\nsignal = \"sm_clock\"\nratio = \"2\"",
            "site.toml:3: 'ratio' must be a number"},
           {"[[event]]\nkind = \"xid\"\ncodes = [79, 1.5]",
            "site.toml:3: 'codes' must be a whole number"},
           {"[[event]]\nkind = \"xid\"\ncodes = [79, 1e308]",
            "site.toml:3: 'codes' is out of range"},
           {"\n[check", "site.toml:2: "}}) {
    Incident incident;
    const std::string_view file = text;
    EXPECT_THAT([&] { extend(incident.catalog, file); },
                ::testing::ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

TEST(CoverageOfHosts, NamesWhereASignalIsMissingAndWhatMendsIt) {
  Incident incident(2);
  incident.scheduled().tensor_activity(steady).gpu_metric(
      "DEV_PCIE_LINK_WIDTH", [](int host, int, double) { return host == 0 ? 16 : kNoValue; });
  const Coverage coverage = incident.coverage();
  const auto check = std::ranges::find(coverage.checks, "pcie-link", &Coverage::Check::name);
  ASSERT_NE(check, coverage.checks.end());
  EXPECT_THAT(check->seen, ElementsAre("host/n0"));
  EXPECT_THAT(check->missing, ElementsAre("host/n1"));
  EXPECT_THAT(check->remedy, HasSubstr("DCGM_FI_DEV_PCIE_LINK_WIDTH"));
  EXPECT_THAT(coverage.hosts.at(1).missing, Contains("pcie-link"));
}

}  // namespace
}  // namespace yg::testing
