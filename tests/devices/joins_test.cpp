#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "devices/site.h"

namespace yg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Files = std::vector<std::pair<std::string, std::string>>;

Site site_of(const std::string& text) { return Site(Files{{"a1/out.txt", text}}); }

TEST(Gpus, MigInstancesShareTheWholeGpusValues) {
  std::string scrape;
  for (const int instance : {1, 2}) {
    for (const int job : {70, 71}) {
      const auto labels =
          fmt::format(R"({{gpu="0",UUID="GPU-a",GPU_I_ID="{}",hpc_job="{}"}})", instance, job);
      scrape += fmt::format("DCGM_FI_DEV_POWER_USAGE{0} 200\nDCGM_FI_DEV_FB_USED{0} {1}\n", labels,
                            100 * instance);
    }
  }
  const Site site = site_of(scrape);
  EXPECT_EQ(site.value("gpu/a1/0", "power"), 200);
  EXPECT_EQ(site.value("gpu/a1/0", "gpu_memory_used"), 300);
  EXPECT_EQ(site.value("mig/a1/0/2", "gpu_memory_used"), 200);
  EXPECT_TRUE(std::isnan(site.value("mig/a1/0/2", "power")));
}

TEST(Gpus, MaskedUuidsAndBlanksSayNothing) {
  const Site site = site_of(
      "dcgm_gpu_temp{gpu=\"0\",uuid=\"GPU-00000000-0000\"} 40\n"
      "dcgm_gpu_temp{gpu=\"1\",uuid=\"GPU-00000000-0000\"} 9223372036854775794\n");
  EXPECT_EQ(site.reports.at(0).counts.gpus, 2);
  EXPECT_EQ(site.value("gpu/a1/0", "temperature"), 40);
  EXPECT_TRUE(std::isnan(site.value("gpu/a1/1", "temperature")));
}

TEST(Gpus, AUuidPlacesAFileThatNamesNoHost) {
  const Site site(
      {{"m.prom", "DCGM_FI_DEV_GPU_TEMP{gpu=\"6\",UUID=\"GPU-ab\",Hostname=\"a1\"} 40\n"},
       {"ticket/q.csv", "uuid, clocks_event_reasons.hw_power_brake_slowdown\nGPU-AB, Active\n"}});
  EXPECT_THAT(site.ids(EntityKind::kHost), ElementsAre("host/a1"));
  EXPECT_THAT(site.unhealthy(), ElementsAre("gpu/a1/6 power-brake"));
}

TEST(Gpus, OnlyRepeatedLooksKeepTheirTimes) {
  const std::string once =
      "timestamp, temperature.gpu\n2026/07/05 22:30:00.000, 40\n2026/07/05 22:30:00.004, 50\n";
  EXPECT_EQ(site_of(once).snapshot().newest_time(), std::nullopt);
  const Site twice = site_of(once + "2026/07/05 22:30:10.000, 42\n2026/07/05 22:30:10.000, 54\n");
  EXPECT_EQ(twice.snapshot().newest_time(), kSiteStart + 610);
  EXPECT_EQ(twice.value("gpu/a1/1", "temperature"), 52);
}

TEST(Gpus, CardsWithNoBridgeAreSound) {
  std::string text;
  for (int gpu = 0; gpu < 4; ++gpu) {
    text += fmt::format("GPU {0}: A100 (UUID: GPU-a{0})\n Link 0: {1}\n", gpu,
                        gpu < 2 ? "25 GB/s" : "<inactive>");
  }
  EXPECT_THAT(site_of(text).unhealthy(), IsEmpty());
}

TEST(NvSwitches, OnlyFatalSxidsMakeThemUnhealthy) {
  const auto gauge = [](std::string_view kind) {
    return hour_of(fmt::format("DCGM_FI_DEV_NVSWITCH_{}_ERRORS{{nvswitch=\"2\"}}", kind),
                   [](int i) { return i < 60 ? 0 : 20034; });
  };
  EXPECT_THAT(site_of(gauge("FATAL")).unhealthy(), ElementsAre("nvswitch/a1/2 nvswitch-errors"));
  EXPECT_THAT(site_of(gauge("NON_FATAL")).unhealthy(), IsEmpty());
  EXPECT_THAT(
      site_of(counter_of(R"(DCGM_FI_DEV_NVSWITCH_LINK_CRC_ERRORS{nvlink="9",nvswitch="nvswitch2"})",
                         900, 900))
          .unhealthy(),
      ElementsAre("nvswitch/a1/2 nvswitch-errors"));
  const Site logged = site_of(
      "[5.1] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress error\n"
      "[5.2] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Severity 0 Engine instance 32\n"
      "[5.3] nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Data {0x0}\n");
  EXPECT_EQ(logged.snapshot().events.size(), 2);
  EXPECT_THAT(logged.unhealthy(), IsEmpty());
}

TEST(KernelEvents, ABootAndItsUnusedPortsAreNoFault) {
  const std::string boot =
      "[0.0] Linux version 6.8.0\n[9.0] mlx5_core 0000:0c:00.1 eth1: Link down\n"
      "[9.1] mlx5_core 0000:0c:00.0 eth0: Link up\n";
  EXPECT_THAT(site_of(boot).unhealthy(), IsEmpty());
  EXPECT_THAT(site_of(boot + "[99.0] mlx5_core 0000:0c:00.0 eth0: Link down\n").unhealthy(),
              ElementsAre("nic/a1/eth0 flapping-link"));
}

constexpr std::string_view kNcclDump = R"(<system version="1"><cpu numaid="0">
<pci busid="0000:08:00.0" class="0x060400"><pci busid="0000:0f:00.0" class="0x030200"/>
<pci busid="0000:0c:00.0" class="0x020700"><nic><net name="mlx5_0"/></nic></pci></pci>
<pci busid="0000:28:00.0" class="0x060400"><pci busid="0000:2f:00.0" class="0x030200"/>
<pci busid="0000:2c:00.0" class="0x020700"><nic><net name="mlx5_1"/></nic></pci></pci>
</cpu></system>)";

TEST(KernelEvents, APcieErrorGoesToTheDeviceAtItsAddress) {
  const auto blamed = [](std::string_view address) {
    const auto line = fmt::format(
        "[5.0] pcieport 0000:00:05.0: AER: Uncorrected (Fatal) error received: {}\n", address);
    return Site({{"a1/dmesg.txt", line + line},
                 {"a1/node.prom", "node_boot_time_seconds{instance=\"a1\"} 1\n"},
                 {"a1/topo.xml", std::string(kNcclDump)}})
        .unhealthy();
  };
  EXPECT_THAT(blamed("0000:2f:00.0"), ElementsAre("gpu/a1/1 pcie-errors"));
  EXPECT_THAT(blamed("0000:2c:00.0"), ElementsAre("nic/a1/mlx5_1 nic-error"));
  EXPECT_THAT(blamed("0000:77:00.0"), ElementsAre("host/a1 host-pcie"));
}

TEST(HostTopologies, JoinGpusByAddressWhateverTheirIndex) {
  const std::string metrics =
      "DCGM_FI_DEV_GPU_TEMP{gpu=\"0\",pci_bus_id=\"00000000:2F:00.0\",Hostname=\"a1\"} 40\n"
      "DCGM_FI_DEV_GPU_TEMP{gpu=\"0\",pci_bus_id=\"00000000:99:00.0\",Hostname=\"b1\"} 40\n"
      "node_infiniband_state_id{device=\"mlx5_2\",instance=\"c1\"} 4\n"
      "node_infiniband_state_id{device=\"mlx5_10\",instance=\"c1\"} 4\n"
      "DCGM_FI_DEV_GPU_TEMP{gpu=\"1\",Hostname=\"c1\"} 40\n";
  const std::string hint =
      R"(<system><cpu><pci busid="1:0:0" class="0x030200"/><pci busid="2:0:0" class="0x020700"/></cpu>
<cpu><pci busid="3:0:0" class="0x030200"/><pci busid="4:0:0" class="0x020700"/></cpu></system>)";
  const Site site({{"m.prom", metrics}, {"dump.xml", std::string(kNcclDump)}, {"hint.xml", hint}});
  EXPECT_THAT(site.related("gpu/a1/0", RelationKind::kNearest), ElementsAre("nic/a1/mlx5_1"));
  EXPECT_THAT(site.related("gpu/b1/0", RelationKind::kNearest), IsEmpty());
  EXPECT_THAT(site.related("gpu/c1/1", RelationKind::kNearest), ElementsAre("nic/c1/mlx5_10"));
}

TEST(HostTopologies, HwlocPrefersRdmaDevices) {
  const Site site = site_of(
      R"(<topology version="2.0"><object type="Machine"><info name="HostName" value="B7.example"/>
<object type="Bridge"><object type="PCIDev" pci_busid="0000:0f:00.0" pci_type="0302 [10de:2330]"/>
<object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0200 [14e4:165f]"><object type="OSDev" name="eno1"/></object></object>
<object type="PCIDev" pci_busid="0000:0c:00.0" pci_type="0207 [15b3:1021]"><object type="OSDev" name="ib0"/>
<object type="OSDev" name="mlx5_3"><info name="NodeGUID" value="1"/></object></object></object></topology>)");
  EXPECT_THAT(site.related("gpu/B7/0", RelationKind::kNearest), ElementsAre("nic/B7/mlx5_3"));
}

// Job 7 on two hosts, whose wait for data grows in the second half of the hour.
Files starved_job(const std::string& metrics) {
  std::string steps;
  int step = 0;
  for (int time = 0; time < 3590;) {
    const int wait = time < 1800 ? 0 : 5;
    time += 10 + wait;
    ++step;
    for (const int rank : {0, 1}) {
      steps += fmt::format(
          R"({{"job":"7","host":"a{0}","rank":{0},"gpu":0,"step":{1},"time":{2},"step_s":{3},"compute_s":9,"comm_s":0.9,"data_s":{4}.1}})"
          "\n",
          rank, step, kSiteStart + time, 10 + wait, wait);
    }
  }
  std::string gpus;
  for (const int host : {0, 1})
    gpus += hour_of(fmt::format(R"(DCGM_FI_DEV_GPU_TEMP{{gpu="0",Hostname="a{}"}})", host),
                    [](int) { return 60; });
  return {{"steps.jsonl", steps}, {"m.prom", gpus + metrics}};
}

TEST(Storage, ASlowLustreTargetIsNamed) {
  std::string metrics =
      "node_filesystem_size_bytes{device=\"10.0.0.1@o2ib:/fs\",mountpoint=\"/fs\",instance=\"a0\"} "
      "1\n";
  for (const int target : {0, 1, 2}) {
    const auto bucket = [&](int size) {
      return fmt::format(
          R"(lustre_io_time_milliseconds_total{{operation="read",size="{}",target="fs-OST000{}",instance="oss1"}})",
          size, target);
    };
    metrics += counter_of(bucket(2), 900, target == 1 ? 0 : 900) + counter_of(bucket(64), 0, 0) +
               counter_of(bucket(128), 0, target == 1 ? 500 : 0);
  }
  const Site site(starved_job(metrics));
  EXPECT_THAT(site.causes_of("7"), ElementsAre("filesystem/fs-OST0001 slow-storage-target"));
  EXPECT_THAT(site.related("filesystem/10.0.0.1@o2ib:/fs", RelationKind::kContains),
              ::testing::SizeIs(3));
}

TEST(Storage, ASlowObjectStoreIsNamed) {
  const auto bucket = [](std::string_view bound, double late) {
    return counter_of(
        fmt::format(
            R"(minio_bucket_requests_ttfb_seconds_distribution{{api="getobject",bucket="data",le="{}"}})",
            bound),
        100, late);
  };
  EXPECT_THAT(Site(starved_job(bucket("0.05", 10) + bucket("2.5", 100) + bucket("+Inf", 100)))
                  .causes_of("7"),
              ElementsAre("bucket/data slow-object-store"));
  EXPECT_THAT(Site(starved_job(counter_of("ceph_rgw_op_get_obj_lat_count", 100, 100) +
                               counter_of("ceph_rgw_op_get_obj_lat_sum", 2, 40)))
                  .causes_of("7"),
              ElementsAre("bucket/ceph-rgw slow-object-store"));
}

TEST(Storage, AnNfsServerThatTimesOutIsNamed) {
  std::string metrics;
  for (const int host : {0, 1}) {
    metrics += counter_of(
        fmt::format(
            R"(node_mountstats_nfs_operations_major_timeouts_total{{export="s1:/d",instance="a{}"}})",
            host),
        0, 2);
  }
  EXPECT_THAT(Site(starved_job(metrics)).causes_of("7"),
              ElementsAre("filesystem/s1:/d slow-filesystem"));
}

TEST(Storage, PercentilesAreInterpolatedWithinABucket) {
  std::string metrics;
  for (const auto& [bound, count] :
       {std::pair("0.001", 20), {"0.002", 80}, {"0.004", 100}, {"+Inf", 100}}) {
    metrics += counter_of(
        fmt::format(
            R"(ebpf_exporter_bio_latency_seconds_bucket{{device="sda",operation="write",le="{}"}})",
            bound),
        count, count);
  }
  const Site site = site_of(metrics);
  EXPECT_NEAR(site.value("disk/a1/sda", "write_latency_p50"), 1.5, 1e-9);
  EXPECT_NEAR(site.value("disk/a1/sda", "write_latency_p99"), 3.9, 1e-9);
}

TEST(Dpus, APauseStormIsNamed) {
  EXPECT_THAT(
      site_of(counter_of(R"(tx_prio3_pause{device_name="p0",node="a1"})", 9e5, 9e5)).unhealthy(),
      ElementsAre("dpu/a1/p0 pause-storm"));
}

TEST(Gpus, AJobOnAMigInstanceIsJudgedByThatInstance) {
  const auto instance = [](int id, const std::function<double(int)>& activity) {
    return hour_of(fmt::format(R"(DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{{gpu="0",UUID="GPU-a",)"
                               R"(Hostname="a1",GPU_I_ID="{0}",hpc_job="{0}"}})",
                               id),
                   activity);
  };
  const Site site({{"m", instance(1, [](int i) { return 0.5 + 0.002 * (i % 3); }) +
                             instance(2, [](int i) { return i < 60 ? 0.5 : 0; })}});
  EXPECT_EQ(diagnose(site.snapshot(), "1", {}).verdict, Verdict::kHealthy);
  EXPECT_EQ(diagnose(site.snapshot(), "2", {}).verdict, Verdict::kHung);
}

TEST(Gpus, RocmSmiIsReadAsATableAndAsCsv) {
  const Site site(
      {{"a1/rocm",
        "Device  Node  IDs  Temp  Power  Partitions  SCLK  MCLK  Fan  Perf  PwrCap  VRAM%  GPU%\n"
        "  (DID, GUID)  (Junction)  (Socket)  (Mem, Compute, ID)\n"
        "1  2  0x74a1,  470  71.0°C  702.0W  NPS1, SPX, 0  1500Mhz  1300Mhz  0%  auto  750.0W  6%  "
        "99%\n"},
       {"a2/rocm",
        "GPU  Temp (DieEdge)  AvgPwr  SCLK  MCLK  Fan  Perf  PwrCap  VRAM%  GPU%\n"
        "0    45.0c  N/A  None  2400Mhz  0%  auto  Unsupported  83%  7%\n"},
       {"a3/rocm", "device,Temperature (Sensor edge) (C),GPU use (%)\ncard2,31.0,40\n"}});
  EXPECT_EQ(site.value("gpu/a1/1", "junction_temperature"), 71);
  EXPECT_EQ(site.value("gpu/a1/1", "power"), 702);
  EXPECT_EQ(site.value("gpu/a1/1", "power_limit"), 750);
  EXPECT_EQ(site.value("gpu/a1/1", "sm_clock"), 1500);
  EXPECT_EQ(site.value("gpu/a2/0", "temperature"), 45);
  EXPECT_EQ(site.value("gpu/a2/0", "gpu_util"), 7);
  EXPECT_EQ(site.value("gpu/a3/2", "temperature"), 31);
}

TEST(Drives, FahrenheitIsNotTakenForCelsius) {
  const Site site({{std::string("a1/smart"),
                    "Smart Log for NVME device:nvme0n1 namespace-id:ffffffff\n"
                    "temperature\t\t: 95 °F (308 K)\n"}});
  EXPECT_EQ(site.value("disk/a1/nvme0n1", "drive_temperature"), 35);
}

}  // namespace
}  // namespace yg::testing
