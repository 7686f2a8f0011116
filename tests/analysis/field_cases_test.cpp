// Cases that have tripped operators in the field.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "analysis/incident.h"

namespace yg::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::string_view kAdapter = R"(device="mlx5_0",port="1",)";

GpuCurve one_gpu_from(double start, double odd, double usual) {
  return [=](int host, int gpu, double time) {
    return host == 1 && gpu == 2 && time > start ? odd : usual;
  };
}

std::string blocked_in(std::string_view operation) {
  return R"({"version":"2.4","pg_config":{"0":{"name":"0","ranks":"[0, 1, 2, 3]"}},"entries":[{)"
         R"("process_group":["0","default_pg"],"pg_id":0,"collective_seq_id":9,"state":"scheduled",)"
         R"("time_created_ns":1783297200000000000,"timeout_ms":600000,"profiling_name":"nccl:)" +
         std::string(operation) + R"("}]})";
}

TEST(FieldCase, AnXidThatWasAlreadySetIsHistory) {
  Incident incident;
  incident.scheduled().tensor_activity(hangs).gpu_metric("DEV_XID_ERRORS", one_gpu_from(-1, 31, 0));
  EXPECT_THAT(incident.diagnose().causes, IsEmpty());
  EXPECT_THAT(entities_of(incident.xid(1, 2, kOnset, 31).diagnose().causes),
              ElementsAre("gpu/n1/2"));
  EXPECT_FALSE(incident.diagnose().causes.at(0).action.drain);
}

TEST(FieldCase, TheFirstXidRanksAndItsCleanUpFolds) {
  Incident incident;
  incident.scheduled("FAILED", kOnset + 20).tensor_activity(hangs).xid(1, 0, kOnset + 5, 45);
  const Cause alone = incident.diagnose().causes.at(0);
  EXPECT_THAT(alone.summary, HasSubstr("the error that came first is not in the data"));
  EXPECT_FALSE(alone.action.drain);

  const Diagnosis diagnosis =
      incident.xid(1, 2, kOnset, 62).xid(1, 1, kOnset + 5, 45).xid(1, 3, kOnset + 5, 45).diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::kFailed);
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("gpu/n1/2"));
  EXPECT_EQ(diagnosis.onset, kStart + kOnset);
}

TEST(FieldCase, AnXidSeriesThatAppearsIsAnEventAndALostSignalIsReported) {
  Incident incident;
  incident.scheduled().tensor_activity(hangs).gpu_metric("DEV_XID_ERRORS",
                                                         one_gpu_from(kOnset, 79, kNoValue));
  EXPECT_THAT(entities_of(incident.diagnose().causes), ElementsAre("gpu/n1/2"));
  incident.gpu_metric("DEV_SM_CLOCK",
                      [](int, int, double time) { return time < 600 ? 1980 : kNoValue; });
  EXPECT_THAT(incident.coverage().lost, ElementsAre(HasSubstr("sm_clock of 16 devices")));
}

TEST(FieldCase, OneSilentGpuIsToldFromASilentHostAndASilentExporter) {
  const auto cause = [](bool whole_host, bool node_exporter_too) {
    Incident incident;
    incident.scheduled().gpu_metric("PROF_PIPE_TENSOR_ACTIVE", [=](int host, int gpu, double time) {
      if (time <= kOnset) return 0.5;
      return host == 1 && (whole_host || gpu == 2) ? kNoValue : 0;
    });
    incident.host_gauge("node_memory_MemTotal_bytes", "", [=](int host, double time) {
      return node_exporter_too && host == 1 && time > kOnset ? kNoValue : 1e12;
    });
    const Cause first = incident.diagnose().causes.at(0);
    return first.entity + ' ' + first.kind + (first.action.drain ? " drain" : "");
  };
  EXPECT_EQ(cause(false, false), "gpu/n1/2 gpu-lost drain");
  EXPECT_EQ(cause(true, true), "host/n1 dead-host drain");
  EXPECT_EQ(cause(true, false), "host/n1 silent-gpus");
}

TEST(FieldCase, ASentinelIsNoValue) {
  Incident incident;
  incident.scheduled().tensor_activity(slows_down);
  const Diagnosis diagnosis =
      incident
          .gpu_metric("DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL",
                      [](int, int, double) { return 9223372036854775794.0; })
          .diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::kDegraded);
  EXPECT_THAT(diagnosis.causes, IsEmpty());
  EXPECT_THAT(kinds_of(diagnosis.blind_spots), Contains("nvlink"));
}

TEST(FieldCase, APodIsNoHostAndTheExportedLabelsNameTheJob) {
  Incident incident;
  incident.file(
      "scrape.prom",
      R"(DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a",Hostname="dcgm-exporter-x7",node="n0",pod="dcgm-exporter-x7",namespace="gpu",exported_pod="llama-worker-0",exported_namespace="ml"} 99
DCGM_FI_DEV_GPU_UTIL{gpu="1",UUID="GPU-b",Hostname="dcgm-exporter-x7",node="n0",pod="dcgm-exporter-x7",namespace="gpu"} 99
)");
  const Coverage coverage = incident.coverage();
  ASSERT_EQ(coverage.hosts.size(), 1);
  EXPECT_EQ(coverage.hosts[0].entity, "host/n0");
  EXPECT_THAT(coverage.unjoined,
              Contains(HasSubstr("no known job holds 1 busy GPU, such as gpu/n0/1")));
  EXPECT_EQ(incident.diagnose_all().jobs.at(0).job, "ml.llama");
}

TEST(FieldCase, APowerBrakeIsToldFromASharedCapAndGroupedByOnset) {
  const auto braked = [](int host, int gpu, double time) {
    return host < 3 && gpu == 0 && time > kOnset;
  };
  Incident incident(8);
  incident.scheduled().tensor_activity(slows_down);
  incident.gpu_metric("DEV_CLOCKS_EVENT_REASONS", [&](int host, int gpu, double time) {
    return braked(host, gpu, time) ? 0x84 : 0x4;
  });
  incident.gpu_metric("DEV_SM_CLOCK", [&](int host, int gpu, double time) {
    return braked(host, gpu, time) ? 1300 : 1750;
  });
  const Diagnosis diagnosis = incident.diagnose();
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("gpu/n0/0", "gpu/n1/0", "gpu/n2/0"));
  EXPECT_EQ(diagnosis.causes.at(0).kind, "power-brake");
  EXPECT_THAT(diagnosis.causes.at(0).summary, HasSubstr("one of 3 that began together"));
  EXPECT_NEAR(diagnosis.lost_gpu_hours.value_or(0), 32 * 0.2 / 3, 0.2);
}

TEST(FieldCase, ALinkThatWasNeverUpOrTrainedBeforeTheJobIsNoFault) {
  Incident incident;
  incident.scheduled().tensor_activity(steady).kernel_line(
      1, -4000, "mlx5_core 0000:18:00.0 eth2: Link down");
  const Diagnosis diagnosis =
      incident.host_gauge("node_infiniband_state_id", kAdapter, [](int, double) { return 1; })
          .diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::kHealthy);
  EXPECT_THAT(diagnosis.causes, IsEmpty());
}

TEST(FieldCase, ANarrowPcieLinkCountsFromTheFirstStepButOnlyUnderLoad) {
  const auto with_load = [](double utilisation) {
    Incident incident;
    incident.scheduled().tensor_activity(steady).gpu_metric("DEV_PCIE_LINK_WIDTH",
                                                            one_gpu_from(-1, 8, 16));
    return incident.gpu_metric("DEV_GPU_UTIL", one_gpu_from(-1, utilisation, 99)).diagnose();
  };
  const Diagnosis loaded = with_load(99);
  EXPECT_EQ(loaded.verdict, Verdict::kDegraded);
  EXPECT_EQ(loaded.onset, std::nullopt);
  EXPECT_THAT(entities_of(loaded.causes), ElementsAre("gpu/n1/2"));
  EXPECT_THAT(with_load(0).causes, IsEmpty());
}

TEST(FieldCase, AFlappingPortIsSeenBetweenSamplesAndAcrossJobs) {
  Incident incident;
  incident.scheduled()
      .tensor_activity(slows_down)
      .host_gauge("node_infiniband_state_id", kAdapter, [](int, double) { return 4; });
  incident.host_gauge("node_infiniband_link_downed_total", kAdapter, [](int host, double time) {
    return host == 2 && time > kOnset ? std::ceil((time - kOnset) / 100) : 0;
  });
  EXPECT_EQ(incident.diagnose().causes.at(0).kind, "flapping-link");
  incident.files.erase(incident.files.begin());
  EXPECT_THAT(entities_of(incident.diagnose_all().unhealthy), ElementsAre("nic/n2/mlx5_0"));
}

TEST(FieldCase, RawCountersAreWordsAndNodeExportersAreBytes) {
  Incident incident(1);
  incident.one_switch().host_counter("node_infiniband_port_data_transmitted_bytes_total", kAdapter,
                                     [](int, double) { return 4000; });
  incident.host_counter("infiniband_portxmitdata_total", R"(local_guid="0xaa",local_port="1",)",
                        [](int, double) { return 1000; });
  const Snapshot snapshot = incident.snapshot();
  for (const EntityKind kind : {EntityKind::kNic, EntityKind::kPort}) {
    EXPECT_THAT(
        snapshot.signals.read(snapshot.graph.all(kind).at(0), "transmitted", {kStart, 60, 1}),
        ElementsAre(4000));
  }
}

TEST(FieldCase, AGpuOfASharedHostIsNotDrainedOnAGuess) {
  Incident incident(2);
  incident.file(
      "sacct.txt",
      "JobID|State|Start|NodeList|AllocTRES\n7|RUNNING|2026-07-05T23:00:00|n[0-1]|gres/gpu=6\n");
  incident.tensor_activity(slows_down)
      .gpu_metric("DEV_CLOCKS_EVENT_REASONS", one_gpu_from(kOnset, 0x80, 0));
  const Diagnosis diagnosis = incident.diagnose();
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("gpu/n1/2"));
  EXPECT_FALSE(diagnosis.causes.at(0).action.drain);
  EXPECT_THAT(kinds_of(diagnosis.blind_spots), Contains("placement"));
}

TEST(FieldCase, GpusAreCountedFromWhatWasAllocatedHoweverTheyWereAskedFor) {
  Incident incident;
  incident.file("sacct.txt",
                "JobID|State|Start|NodeList|ReqTRES|AllocTRES\n"
                "1|RUNNING|2026-07-05T23:00:00|n[0-1]|gres/gpu=4|gres/gpu=8\n"
                "2|RUNNING|2026-07-05T23:00:00|n[2-3]|node=2|gres/gpu:h100=8,gres/gpu=8\n"
                "3|RUNNING|2026-07-05T23:00:00|n[4-5]||gres/gpu:h100=8\n");
  for (const char* job : {"1", "2", "3"}) EXPECT_EQ(incident.diagnose(job).gpus, 8) << job;
}

TEST(FieldCase, ANicThatItsGpuDoesNotUseIsFound) {
  Incident incident;
  incident.scheduled().tensor_activity(steady);
  incident.host_counter("node_infiniband_port_data_transmitted_bytes_total", kAdapter,
                        [](int host, double) { return host == 3 ? 1e4 : 8e9; });
  const Diagnosis diagnosis = incident.diagnose();
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("nic/n3/mlx5_0"));
  EXPECT_FALSE(diagnosis.causes.at(0).action.drain);
}

TEST(FieldCase, PortErrorsOnManyHostsPointToTheirSwitch) {
  Incident incident;
  incident.scheduled().tensor_activity(hangs).one_switch();
  incident.host_gauge("node_infiniband_link_downed_total", kAdapter,
                      [](int, double time) { return time > kOnset ? 1 : 0; });
  const Diagnosis diagnosis = incident.diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::kHung);
  EXPECT_NEAR(diagnosis.onset.value_or(0), kStart + kOnset, 30);
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("switch/leaf"));
}

TEST(FieldCase, ADeadLinkIsOneCauseWhateverItsNicIsCalled) {
  const auto causes = [](double logged_at) {
    Incident incident;
    incident.scheduled().tensor_activity(hangs).one_switch();
    incident.host_gauge("node_infiniband_state_id", kAdapter,
                        [](int host, double time) { return host == 2 && time > kOnset ? 1 : 4; });
    incident.kernel_line(2, logged_at, "mlx5_core 0000:18:00.0 ibp24s0: Link down");
    return incident.diagnose().causes;
  };
  EXPECT_THAT(entities_of(causes(kOnset + 2)), ElementsAre("nic/n2/mlx5_0"));
  EXPECT_THAT(causes(kOnset + 2).at(0).evidence,
              Contains(Field(&Evidence::entity, "nic/n2/ibp24s0")));
  // At another time it is a second link of that host.
  EXPECT_THAT(entities_of(causes(kOnset - 200)), ElementsAre("host/n2"));
}

// Each pair is the host that reports, and its peer.
Incident& fail_transfers(Incident& incident, const std::vector<std::pair<int, int>>& pairs) {
  std::string log;
  for (const auto& [host, peer] : pairs) {
    log += fmt::format(
        "n{}:57:90 [0] transport/net_ib.cc:1296 NCCL WARN NET/IB: Got completion from peer "
        "10.0.0.{}<33092> with status=12 opcode=0 len=0 vendor err 129 (Recv) hca mlx5_0\n",
        host, peer);
  }
  return incident.one_switch()
      .file("slurm-7.out", log)
      .file("hosts.csv", "host,aliases\nn0,10.0.0.0\nn1,10.0.0.1\nn2,10.0.0.2\nn3,10.0.0.3\n");
}

TEST(FieldCase, CompletionErrorsPointToWhatTheyShare) {
  const auto after = [](const std::vector<std::pair<int, int>>& pairs) {
    Incident incident;
    return fail_transfers(incident.scheduled().tensor_activity(hangs), pairs).diagnose();
  };
  const Diagnosis one_pair = after({{1, 2}, {2, 1}});
  EXPECT_THAT(one_pair.causes, IsEmpty());
  EXPECT_THAT(one_pair.summary, HasSubstr("failed between n1 and n2, after it had worked"));
  EXPECT_THAT(entities_of(after({{1, 2}, {3, 2}}).causes), ElementsAre("host/n2"));
  EXPECT_THAT(entities_of(after({{1, 2}, {2, 3}}).causes), ElementsAre("nic/n2/mlx5_0"));
  const Diagnosis many = after({{0, 1}, {1, 2}, {2, 3}, {3, 0}});
  EXPECT_THAT(entities_of(many.causes), ElementsAre("switch/leaf"));
  EXPECT_FALSE(many.causes.at(0).action.drain);
}

TEST(FieldCase, CompletionErrorsAtLaunchAreASetting) {
  const auto failed_at = [](double end) {
    Incident incident;
    incident.file("sacct.txt", "JobID|State|Start|End|NodeList\n7|FAILED|2026-07-06T00:00:00|" +
                                   TimeZone().format(kStart + end, "%Y-%m-%dT%H:%M:%S") +
                                   "|n[0-3]\n");
    return fail_transfers(incident, {{0, 1}, {1, 0}}).diagnose();
  };
  const Diagnosis at_launch = failed_at(90);
  EXPECT_THAT(at_launch.summary, HasSubstr("before it had ever worked"));
  EXPECT_THAT(entities_of(at_launch.causes), ElementsAre("job/7"));
  EXPECT_THAT(at_launch.causes.at(0).action.advice, HasSubstr("NCCL_IB_GID_INDEX"));
  EXPECT_THAT(failed_at(9000).causes, IsEmpty());
}

TEST(FieldCase, TheRankWithNoDumpIsTheSuspect) {
  Incident incident;
  for (const int rank : {0, 1, 3})
    incident.file("_dump_" + std::to_string(rank), blocked_in("all_reduce"));
  incident.file("slurm-7.out",
                "[rank0]:[E706 00:30:00.000000000 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog "
                "caught collective operation timeout: "
                "WorkNCCL(SeqNum=9, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) "
                "ran for 600001 milliseconds before timing out.\n");
  const Diagnosis diagnosis = incident.diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::kHung);
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("rank/7/2"));
}

TEST(FieldCase, MismatchedCollectivesAreTheJobsOwn) {
  Incident incident;
  for (const int rank : {0, 1, 2, 3})
    incident.file("_dump_" + std::to_string(rank), blocked_in(rank == 0 ? "reduce" : "all_gather"));
  const Cause cause = incident.diagnose().causes.at(0);
  EXPECT_EQ(cause.entity, "job/7");
  EXPECT_THAT(cause.summary, HasSubstr("rank 0 called reduce"));
  EXPECT_FALSE(cause.action.drain);
}

TEST(FieldCase, LatenessThatWandersBlamesNoDevice) {
  Incident incident;
  incident.scheduled().steps([](int rank, int step, double time) {
    return StepParts{time > kOnset && rank == step * 7 % 16 ? 5.0 : 4.0};
  });
  const Diagnosis diagnosis = incident.diagnose();
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("job/7"));
  EXPECT_EQ(diagnosis.causes.at(0).kind, "wandering-pauses");
}

}  // namespace
}  // namespace yg::testing
