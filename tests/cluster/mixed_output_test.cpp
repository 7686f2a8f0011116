// Files that hold more than one host's or one command's output, or less than they seem to.

#include <fmt/core.h>

#include "cluster/joined_files.h"

namespace yg::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kXid79 =
    "NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.\n";

std::string ibstat(int guid, std::string_view state) {
  return fmt::format("CA 'mlx5_0'\n  Node GUID: 0x{:x}\n  Port 1:\n    State: {}\n", guid, state);
}

std::string times(int count, std::string_view text) {
  std::string all;
  for (int i = 0; i < count; ++i) all += fmt::format(fmt::runtime(text), i);
  return all;
}

std::vector<Cause> unhealthy_of(const Files& files) {
  return diagnose_all(join_files(files), {}).unhealthy;
}

TEST(MixedOutput, ALogMayOpenWithAToolsOutput) {
  std::string log = ibstat(1, "Active") + times(4000, "loading shard {} of the data\n");
  for (int step = 1; step <= 5; ++step) {
    log += fmt::format(
        " [2026-07-05 22:30:0{0}] iteration {0}/ 100 | elapsed time per iteration (ms): 1000.0 |\n",
        step);
  }
  EXPECT_EQ(Reading("slurm-77.out", log).report.counts.steps, 5);
}

TEST(MixedOutput, EachCommandOfABugReportIsRead) {
  const std::string query =
      "==============NVSMI LOG==============\nGPU 00000000:3B:00.0\n"
      "    Temperature\n        GPU Current Temp : 40 C\n";
  const std::string dmesg = std::string("[ 12.5] ") + kXid79;
  const std::string ports = ibstat(1, "Down");
  const std::vector<std::string> reports = {query + dmesg + ports, ports + dmesg + query};
  for (const std::string& text : reports) {
    EXPECT_EQ(unhealthy_in(join_files({{"n1/report.log", text}})),
              (Names{"gpu/n1/0 gpu-lost", "nic/n1/mlx5_0 link-down"}));
  }
}

TEST(MixedOutput, AnyHeadingThatNamesAHostPartsTheHosts) {
  const std::string chatter = times(16, "Warning: Permanently added 'n{}' to the known hosts.\n");
  for (const std::string_view form :
       {"{}\n", "=== {} ===\n", "Host: {}\r\n", "==> out/{}/ibstat.txt <==\n",
        "[root@{} ~]# ibstat\n", "[1] 14:02:11 [SUCCESS] {}\n", "{} | CHANGED | rc=0 >>\n"}) {
    std::string text = chatter;
    for (int host = 1; host <= 3; ++host) {
      text += fmt::format(fmt::runtime(form), fmt::format("n{}", host));
      text += ibstat(host, host == 2 ? "Down" : "Active");
    }
    EXPECT_EQ(unhealthy_in(join_files({{"case7/all.txt", text}})), Names{"nic/n2/mlx5_0 link-down"})
        << form;
  }
}

TEST(MixedOutput, AnXidGoesToNoOtherHostThanItsOwn) {
  const std::string sound = "[ 1.0] usb 1-1: new device\n";
  const std::string xid = std::string("[ 12.5] ") + kXid79;
  const auto hosts_with_xid = [](const std::string& text) {
    Names hosts;
    for (const HostEvent& event : Reading("n7/dmesg.txt", text).host_events) {
      if (event.kind == "xid") hosts.insert(event.host);
    }
    return hosts;
  };
  EXPECT_EQ(hosts_with_xid("gpu1\n" + sound + "gpu11\n" + sound + "gpu2\n" + xid), Names{"gpu2"});
  EXPECT_EQ(hosts_with_xid("n1: \nn1: " + sound + "n2: \nn2: " + xid), Names{"n2"});
  EXPECT_EQ(hosts_with_xid("== run1 ==\n" + sound + "== run2 ==\n" + xid), Names{"n7"});
  EXPECT_EQ(hosts_with_xid("[root@login1 ~]# ssh n1 dmesg\n" + sound +
                           "[root@login1 ~]# ssh n2 dmesg\n" + xid),
            Names{"n2"});
  const std::vector<std::string> unclear_texts = {"== n1 ==\n" + sound + "== dgx-b ==\n" + xid,
                                                  "n1\nH100\n" + sound + "n2\nH100\n" + xid};
  for (const std::string& unclear : unclear_texts) {
    EXPECT_THAT(hosts_with_xid(unclear), IsEmpty());
    EXPECT_THAT(Reading("all.txt", unclear).report.warnings, Contains(HasSubstr("left out")));
  }
}

TEST(MixedOutput, AFailureOfNvidiaSmiCountsBesideAnyOutput) {
  const std::string xml = "<nvidia_smi_log><gpu id=\"0000:3B:00.0\"></gpu></nvidia_smi_log>\n";
  for (const std::string& other : {xml, ibstat(1, "Active")}) {
    EXPECT_EQ(unhealthy_in(join_files({{"all.txt", "n2: No devices were found\n" + other}})),
              Names{"host/n2 missing-gpus"});
  }
}

TEST(MixedOutput, AHostThatWasNotReachedIsNamed) {
  const std::string text = "n2: ssh: connect to host n2 port 22: No route to host\n";
  EXPECT_THAT(Reading("all.txt", text + ibstat(1, "Active")).report.warnings,
              ElementsAre(HasSubstr("not reached: n2")));
}

TEST(MixedOutput, TheLastLookAtAPortHolds) {
  const std::string up = ibstat(1, "Active");
  const std::string down = ibstat(1, "Down");
  EXPECT_EQ(unhealthy_in(join_files({{"n1/a.txt", up + down}})), Names{"nic/n1/mlx5_0 link-down"});
  EXPECT_THAT(unhealthy_in(join_files({{"n1/a.txt", down + up}})), IsEmpty());
}

TEST(MixedOutput, ALoopOverOneHostsGpusIsOneHost) {
  const std::string text = times(2, "GPU{0}\nindex, temperature.gpu\n{0}, 40\n");
  RecordingSink sink;
  EXPECT_EQ(read_text("n1/loop.txt", text, sink).counts.hosts, std::nullopt);
}

TEST(MixedOutput, HostsThatFailedOrHaveNoDigitAreNamed) {
  const std::string text = "n1 | UNREACHABLE! => {\n" + times(12, "  \"a{}\": true,\n") + "}\n" +
                           "n2 | CHANGED | rc=0 >>\n" + ibstat(2, "Active");
  EXPECT_THAT(Reading("all.txt", text).report.warnings, ElementsAre(HasSubstr("failed on 'n1'")));
  const std::string login = "login | CHANGED | rc=0 >>\n" + ibstat(1, "Down") +
                            "n2 | CHANGED | rc=0 >>\n" + ibstat(2, "Active");
  EXPECT_THAT(Reading("all.txt", login).report.warnings, ElementsAre(HasSubstr("'login'")));
}

TEST(MixedOutput, HostsThatNothingPartsGiveAWarning) {
  for (const std::string& text :
       {ibstat(1, "Down") + ibstat(2, "Active"),
        std::string("index, uuid, temperature.gpu\n0, GPU-a, 40\n0, GPU-b, 41\n")}) {
    EXPECT_THAT(Reading("all.txt", text).report.warnings,
                ElementsAre(HasSubstr("several hosts' output")));
  }
}

TEST(MixedOutput, AHugeRangeInAHeadingIsRefused) {
  const std::string rule = "---------------\n";
  const Reading read("all.txt", rule + "n[1-199999]\n" + rule + ibstat(1, "Active"));
  EXPECT_THAT(read.report.warnings, ElementsAre(HasSubstr("over 50000 hosts")));
}

TEST(MixedOutput, SshsRemarksHideNoTable) {
  const std::string text = times(16, "n{0}: Warning: Permanently added 'n{0}' to the list.\n") +
                           "n1: index, temperature.gpu\nn1: 0, 40\n";
  EXPECT_EQ(Reading("all.txt", text).report.counts.gpus, 1);
}

TEST(MixedOutput, APrefixThatAReaderDoesNotTakeIsNamed) {
  EXPECT_THAT(Reading("a.txt", "n1: JobID|State|NodeList\nn1: 7|RUNNING|n1\n").report.warnings,
              Contains(HasSubstr("sacct without the prefix")));
}

TEST(PathsOfHosts, ALabelInTheFilesNameIsNoHost) {
  for (const char* path : {"n2/dmesg-job48213.txt", "n2/dmesg-T-0706.txt", "n2/dmesg-mlx5.txt",
                           "job7/dmesg-n2-20260706.log", "dmesg-n2-before.txt"}) {
    EXPECT_EQ(ids_of(join_files({{path, kXid79}}), EntityKind::kHost), Names{"host/n2"}) << path;
  }
}

TEST(MissingGpus, AreNoSignOfHealth) {
  std::string text =
      "n5: NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"
      "n6: No devices were found\n";
  for (const auto& [host, gpus] : {std::pair(1, 8), {2, 7}, {3, 8}, {4, 4}, {7, 8}, {8, 8}}) {
    text += fmt::format("n{}: index, temperature.gpu, power.draw [W]\n", host);
    for (int gpu = 0; gpu < gpus; ++gpu) {
      const char* values = host == 3 && gpu == 1 ? "[Unknown Error], [Unknown Error]" : "40, 99 W";
      text += fmt::format("n{}: {}, {}\n", host, gpu, values);
    }
  }
  Names named;
  for (const Cause& cause : unhealthy_of({{"all.txt", text}}))
    named.insert(cause.entity + (cause.action.drain ? " drain" : ""));
  EXPECT_EQ(named, (Names{"host/n2", "host/n3 drain", "host/n5", "host/n6"}));
}

TEST(MissingReadings, AreCounted) {
  const auto seen = [](const std::string& text) {
    return diagnose_all(join_files({{"n1/a.prom", text}}), {}).components_seen;
  };
  EXPECT_EQ(seen("# TYPE widgets gauge\nwidgets 1\n"), 0);
  EXPECT_EQ(seen("DCGM_FI_DEV_GPU_TEMP{gpu=\"0\"} 40\n"), 1);
}

TEST(Drains, AreNotAdvisedForWhatARestartMayHaveMended) {
  const auto line = [](int day, std::string_view message) {
    return fmt::format("2026-07-0{}T10:00:00+0000 n1 kernel: {}", day, message);
  };
  const auto drains = [](const std::string& log) {
    return unhealthy_of({{"kern.log", log}}).at(0).action.drain;
  };
  const std::string restarted = line(1, kXid79) + line(2, "Linux version 6.8.0\n");
  EXPECT_TRUE(drains(line(1, kXid79)));
  EXPECT_FALSE(drains(restarted));
  EXPECT_TRUE(drains(restarted + line(3, kXid79)));
  EXPECT_TRUE(drains(restarted + line(3, kXid79) + line(4, "Linux version 6.8.0\n")));
}

TEST(Drains, AreNotAdvisedForOneHarmlessLine) {
  const auto unhealthy = unhealthy_of(
      {{"n1/dmesg.txt", "[ 9.1] nvme nvme0: I/O 7 QID 3 timeout, completion polled\n"}});
  EXPECT_THAT(unhealthy, IsEmpty());
  const auto slot = unhealthy_of(
      {{"n1/dmesg.txt", "[ 9.1] pcieport 0000:00:05.0: pciehp: Slot(3): Card not present\n"}});
  EXPECT_FALSE(slot.at(0).action.drain);
}

TEST(Mig, ANeighboursEndIsNoLossOfAJobWithoutLabels) {
  std::string metrics;
  for (int i = 0; i <= 120; ++i) {
    for (const int instance : {1, 2}) {
      metrics += fmt::format(
          "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{{gpu=\"0\",GPU_I_ID=\"{}\",Hostname=\"n1\"}} {} {}\n",
          instance, instance == 2 && i > 60 ? 0 : 0.5, 1783290000 + 30 * i);
    }
  }
  const Snapshot snapshot = join_files({{"m.prom", metrics},
                                        {"sacct.txt",
                                         "JobID|State|Start|End|NodeList|AllocTRES\n"
                                         "7|RUNNING|2026-07-05T22:20:00|Unknown|n1|gres/gpu=1\n"}});
  EXPECT_EQ(diagnose(snapshot, "7", {}).verdict, Verdict::kUnknown);
}

}  // namespace
}  // namespace yg::testing
