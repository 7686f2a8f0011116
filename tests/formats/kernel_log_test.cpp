#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "formats/host/kernel_messages.h"
#include "support/read_text.h"

namespace yg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

constexpr Time kXidTime = 1783294302;

TEST(KernelLog, ReadsEveryPrefix) {
  struct Case {
    std::string prefix;
    std::optional<Time> time;
    std::string host;
  };
  for (const Case& c : std::vector<Case>{
           {"", {}, "gpu-01"},
           {"[  123.456789] ", {}, "gpu-01"},
           {"> <4>[123.456789][ T812] ", {}, "gpu-01"},
           {"4,3964,206764307,-;", {}, "gpu-01"},
           {"[  123.456789] gpu-07 kernel: ", {}, "gpu-07"},
           {"[Sun Jul  5 23:31:42 2026] ", kXidTime, "gpu-01"},
           {"gpu-07: [Sun Jul  5 23:31:42 2026] ", kXidTime, "gpu-07"},
           {"[Jul 5 23:31] start\n[ +42.000000] ", kXidTime, "gpu-01"},
           {"kern  :warn  : 2026-07-05T17:31:42,500000-06:00 ", kXidTime + 0.5, "gpu-01"},
           {"2026-07-06T01:31:42+0200 gpu-07 kernel: ", kXidTime, "gpu-07"},
           {"2026-07-05T23:31:42.000000+00:00 gpu-07 kernel: [123.456] ", kXidTime, "gpu-07"},
           {"Sun 2026-07-05 23:31:42 UTC gpu-07 kernel: ", kXidTime, "gpu-07"},
           {"1783294302.000000 gpu-07 kernel: ", kXidTime, "gpu-07"},
           {"Jul  5 23:31:42 gpu-07 kernel: ", kXidTime, "gpu-07"},
           {"Jul 05 23:31:42 localhost kernel: ", kXidTime, "gpu-01"},
           {"<4>1 2026-07-05T23:31:42Z gpu-07 kernel - - [meta a=\"1\"] ", kXidTime, "gpu-07"},
           {"/var/log/kern.log.1:Jul  5 23:31:42 gpu-07 kernel: ", kXidTime, "gpu-07"},
           {"logs/gpu-07/dmesg.txt:812:[Sun Jul  5 23:31:42 2026] ", kXidTime, "gpu-07"},
           // The file was written in July, so December is last year's.
           {"Dec 31 23:59:59 gpu-07 kernel: ", 1767225599, "gpu-07"}}) {
    SCOPED_TRACE(c.prefix);
    const Reading read(
        "gpu-01/var/log/kern.log",
        c.prefix + "NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.\n");
    ASSERT_EQ(read.host_events.size(), 2);
    const HostEvent& event = read.host_events[0];
    EXPECT_EQ(event.kind, "xid");
    EXPECT_EQ(event.code, 79);
    EXPECT_EQ(event.pci_address, "0000:3b:00");
    EXPECT_EQ(event.time, c.time);
    EXPECT_EQ(event.host, c.host);
  }
}

TEST(KernelLog, NamesTheKindOfEachFault) {
  struct Case {
    std::string message;
    std::string kind;
    std::string pci_address;
    std::string device;
  };
  for (const Case& c : std::vector<Case>{
           {"nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 4", "sxid",
            "0000:06:00.0", "nvidia-nvswitch1"},
           {"NVRM: GPU 0000:91:00.0: GPU has fallen off the bus.", "gpu-lost", "0000:91:00.0"},
           {"pcieport 0000:00:05.0: AER: Uncorrectable (Fatal) error message received from "
            "0000:03:00.0",
            "pcie-error", "0000:03:00.0"},
           {"pcieport 0000:00:05.0: AER: Multiple Corrected error received: 0000:03:00.0",
            "pcie-corrected", "0000:03:00.0"},
           {"nvidia 0000:3b:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer",
            "pcie-corrected", "0000:3b:00.0"},
           {"pcieport 0000:00:05.0: pciehp: Slot(3): Link Down", "slot-down", "0000:00:05.0"},
           {"amdgpu 0000:08:00.0: {1}2 uncorrectable hardware errors detected in umc block",
            "gpu-uncorrected", "0000:08:00.0"},
           {"amdgpu 0000:08:00.0: amdgpu: GPU reset begin!", "gpu-reset", "0000:08:00.0"},
           {"mlx5_core 0000:0c:00.0 ens1np0: Link down", "link-down", "0000:0c:00.0", "ens1np0"},
           {"ixgbe 0000:01:00.0 eth0: NIC Link is Up 10 Gbps", "link-up", "0000:01:00.0", "eth0"},
           {"mlx5_core 0000:0c:00.0 mlx5_4: Port: 1 Link DOWN", "link-down", "0000:0c:00.0",
            "mlx5_4"},
           {"mlx5_core 0000:0c:00.0: poll_health:835:(pid 0): device's health compromised",
            "nic-error", "0000:0c:00.0"},
           {"NETDEV WATCHDOG: eth2 (mlx5_core): transmit queue 3 timed out", "nic-error", "",
            "eth2"},
           {"nvme nvme1: I/O 12 QID 3 timeout, aborting", "disk-error", "", "nvme1"},
           {"blk_update_request: I/O error, dev nvme1n1, sector 8", "disk-error", "", "nvme1n1"},
           {"nfs: server store1 not responding, still trying", "filesystem-stall", "", "store1"},
           {"Memory cgroup out of memory: Killed process 4 (python)", "oom-kill"},
           {"mce: CPU3: Package temperature above threshold, cpu clock throttled", "cpu-throttle"},
           {"EDAC MC0: 1 CE memory read error on DIMM#0", "memory-error"},
           {"watchdog: BUG: soft lockup - CPU#3 stuck for 22s!", "kernel-stall"},
           {"Kernel panic - not syncing: Fatal exception", "kernel-panic"},
           {"Linux version 6.1.0-18-amd64", "boot"}}) {
    SCOPED_TRACE(c.message);
    const auto event = parse_kernel_message(c.message);
    ASSERT_TRUE(event);
    EXPECT_EQ(event->kind, c.kind);
    EXPECT_EQ(event->pci_address, c.pci_address);
    EXPECT_EQ(event->device, c.device);
  }
}

TEST(KernelLog, AlarmingWordsAreNoFault) {
  for (const char* message :
       {"ata1: SATA link down (SStatus 0 SControl 300)",
        "mlx5_core 0000:0c:00.0: Detected insufficient power on the PCIe slot (27W).",
        "nvme nvme0: Shutdown timeout set to 10 seconds",
        "pcieport 0000:00:05.0: AER: enabled with IRQ 26",
        "pcieport 0000:00:05.0: pciehp: Slot(3): Link Up",
        "amdgpu 0000:08:00.0: {1}0 uncorrectable hardware errors detected in umc block",
        "amdgpu 0000:08:00.0: {1}3 correctable hardware errors detected in umc block",
        "EDAC MC0: Giving out device to module skx_edac", "I/O error, dev loop0, sector 0"}) {
    EXPECT_FALSE(parse_kernel_message(message)) << message;
  }
}

TEST(KernelLog, SaysHowFarEachHostsLogReaches) {
  const Reading read("syslog", R"(Jul  5 23:31:42 a1 kernel: NVRM: GPU at PCI:0000:3b:00: GPU-0a-1b
Jul  5 23:31:42 a1 kernel: NVRM: Xid (PCI:0000:3b:00): 48, pid=1
Jul  5 23:31:43 a2 kernel: NVRM: Xid (PCI:0000:3b:00): 48, pid=1
Jul  5 23:31:52 a1 monitor[7]: saw NVRM: Xid (PCI:0000:3b:00): 48, pid=1
)");
  EXPECT_EQ(read.report.counts.xids, 2);
  EXPECT_THAT(
      read.host_events,
      ElementsAre(Field(&HostEvent::device, "GPU-0a-1b"), Field(&HostEvent::device, ""),
                  Field(&HostEvent::time, kXidTime + 10), Field(&HostEvent::time, kXidTime + 1)));
  EXPECT_EQ(read.host_events.at(3).kind, "log-seen");
  EXPECT_EQ(read.host_events.at(3).host, "a2");
}

TEST(KernelLog, DropsACodeThatMayBeCut) {
  const Reading read("dmesg", "[1.0] NVRM: Xid (PCI:0000:3b:00): 7");
  EXPECT_EQ(read.report.counts.xids, 0);
  EXPECT_THAT(read.report.warnings, ElementsAre(::testing::HasSubstr("truncated")));
}

TEST(KernelLog, ReadsTheJournalsJson) {
  const Reading read("journal", R"json(
{"__REALTIME_TIMESTAMP":"1783294302000000","_HOSTNAME":"a1","SYSLOG_IDENTIFIER":"sshd","MESSAGE":"NVRM: Xid (PCI:0000:3b:00): 48, x"}
{"__REALTIME_TIMESTAMP":"17832
{
  "MESSAGE" : "NVRM: Xid (PCI:0000:3b:00): 79, pid=1",
  "__REALTIME_TIMESTAMP" : "1783294302000000",
  "SYSLOG_IDENTIFIER" : "kernel",
  "_HOSTNAME" : "a2"
}
)json");
  EXPECT_THAT(read.report.warnings, ElementsAre("line 3: a damaged entry of the journal"));
  EXPECT_EQ(read.report.counts.xids, 1);
  EXPECT_EQ(read.host_events.at(0).code, 79);
  EXPECT_EQ(read.host_events.at(0).host, "a2");
  EXPECT_EQ(read.host_events.at(0).time, kXidTime);
}

TEST(KernelLog, ATimeThatIsNotReadIsWarnedOf) {
  const std::string xid = "NVRM: Xid (PCI:0000:01:00): 79, x\n";
  EXPECT_THAT(Reading("dmesg", "[So Jul  5 23:31:42 2026] " + xid).report.warnings,
              ElementsAre(::testing::HasSubstr("line 1: its time is in a form that is not read")));
  EXPECT_THAT(Reading("dmesg", xid).report.warnings, ::testing::IsEmpty());
}

}  // namespace
}  // namespace yg::testing
