// The other forms in which tools print, and people gather, what the readers know.

#include "cluster/joined_files.h"

namespace yg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(GatheredOutput, EachBlockBelongsToTheHostsAboveIt) {
  const std::string up = "CA 'mlx5_0'\n  Port 1:\n    State: Active\n";
  const std::string down = "CA 'mlx5_0'\n  Port 1:\n    State: Down\n";
  const std::string rule = "---------------\n";
  const std::vector<std::string> texts = {
      "$ clush -ab ibstat\n" + rule + "n[1,3] (2)\n" + rule + up + rule + "n2\n" + rule + down,
      "n1 | CHANGED | rc=0 >>\n" + up + "n2 | CHANGED | rc=0 >>\n" + down +
          "n3 | CHANGED | rc=0 >>\n" + up};
  for (const std::string& text : texts) {
    EXPECT_EQ(Reading("all.txt", text).report.counts.nics, 3);
    EXPECT_EQ(unhealthy_in(join_files({{"all.txt", text}})), Names{"nic/n2/mlx5_0 link-down"});
  }
  EXPECT_THAT(
      Reading("all.txt", rule + "n[1-9999]\n" + rule + std::string(30'000, 'x')).report.warnings,
      ElementsAre(HasSubstr("over 256 MiB")));
}

TEST(GatheredOutput, LldpInJsonMayComeFromManyHosts) {
  const std::string json = R"({"lldp": {"interface": {"eth0": {"chassis": {"leaf": {"id": "a"}},)"
                           R"("port": {"id": {"type": "ifname", "value": "swp1"}}}}}})";
  const Reading read("all.txt", "n1: " + json + "\nn2: " + json + '\n');
  ASSERT_EQ(read.cables.size(), 2);
  EXPECT_EQ(read.cables[1].b.name, "n2");
}

TEST(Ethtool, TotalsMarkThePortThatThePromptOrTheFileNames) {
  const std::string heading = "NIC statistics:\n     rx_pause_ctrl_phy: 900\n";
  const std::string storm = heading + "     tx_pause_storm_error_events: 3\n";
  const Files files = {{"n1/ethtool-ens1np0.txt", storm},
                       {"ethtool-n2-eth2.txt", heading + "     rx_crc_errors_phy: 5000\n"},
                       {"n3/nics.txt", "$ ethtool -S fast0\n" + heading + "# eth1\n" + storm}};
  EXPECT_EQ(
      unhealthy_in(join_files(files)),
      (Names{"nic/n1/ens1np0 pause-storm", "nic/n2/eth2 bad-cable", "nic/n3/eth1 pause-storm"}));
  EXPECT_THAT(Reading("n1/nics.txt", storm).report.warnings,
              ElementsAre(HasSubstr("nothing names this interface")));
}

TEST(SlurmTables, ACutStateAndARequestAreRead) {
  const Reading queue("squeue.txt", "JOBID NAME STATE NODELIST\n7 a COMPLETI n1\n");
  EXPECT_EQ(queue.jobs.at(0).state, JobState::kRunning);
  const Reading asked("sacct.txt", "JobID|State|ReqTRES\n7|RUNNING|cpu=4,gres/gpu=2\n");
  EXPECT_EQ(asked.jobs.at(0).gpu_count, 2);
}

TEST(FlowRecords, ASpreadsheetsDayIsNoTime) {
  EXPECT_THAT(Reading("flows.csv", "src,dst,bytes,start\nn1,n2,5,46219.13\n").report.warnings,
              ElementsAre(HasSubstr("'46219.13' is no Unix")));
}

}  // namespace
}  // namespace yg::testing
