#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "cli/program.h"

namespace yg::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// A host whose only tools are the scripts that the test gives it.
class Capture : public ::testing::Test {
 protected:
  void add_tool(const std::string& name, const std::string& script) const {
    scratch_.write(name, "#!/bin/sh\n" + script + "\n");
    std::filesystem::permissions(scratch_.path(name), std::filesystem::perms::owner_all);
  }
  void add_scontrol(const std::string& log, uid_t user) const {
    add_tool("scontrol", "[ $1 = show ] || printf 'JobId=7 JobName=a\\n   UserId=u(" +
                             std::to_string(user) +
                             ") GroupId=g(1)\\n   StdOut=" + scratch_.path(log) + "\\n'");
  }
  [[nodiscard]] Outcome capture(const std::string& job = "7",
                                const std::string& timeout = "60") const {
    return yieldgraph({"capture", job, "--out", archive_, "--timeout", timeout},
                      {.environment = {"PATH=" + scratch_.path()}});
  }

  Scratch scratch_;
  std::string archive_ = scratch_.path("capture.tar.gz");
};

TEST_F(Capture, IsDiagnosedElsewhereInAnyZone) {
  add_tool(
      "sacct",
      R"([ "$SLURM_TIME_FORMAT" = %s ] && printf 'JobID|State|Start|End|NodeList\n7|FAILED|1783296000|1783297000|n1\n')");
  add_tool("journalctl", "exit 1");
  add_tool("dmesg",
           "echo '2026-07-06T00:16:30+0000 n1 kernel: NVRM: Xid (PCI:0000:18:00): 79, pid=1, GPU "
           "has fallen off the bus.'");
  const Outcome saved = capture();
  ASSERT_EQ(saved.status, 0) << saved.err;
  EXPECT_THAT(saved.out, AllOf(HasSubstr("kernel.log"), HasSubstr("nvidia-smi")));
  EXPECT_THAT(saved.err, HasSubstr("it exited with 1"));
  EXPECT_THAT(
      yieldgraph({"diagnose", "7", "--from", archive_, "--timezone", "Asia/Tokyo", "--json"}).out,
      AllOf(HasSubstr(R"("verdict": "failed")"), HasSubstr(R"("kind": "gpu-lost")")));
}

TEST_F(Capture, GoesOnPastAToolThatHangs) {
  add_tool("ibstat", "exec /bin/sleep 600");
  add_tool("lldpctl", "echo '{}'");
  const Outcome saved = capture("7", "1");
  EXPECT_THAT(saved.err, HasSubstr("ibstat: it did not end within 1 s"));
  EXPECT_THAT(saved.out, HasSubstr("lldp.json"));
  const Outcome read = yieldgraph({"diagnose", "--from", archive_});
  EXPECT_THAT(read.err, HasSubstr("the capture is not whole: ibstat: it did not end"));
}

TEST_F(Capture, TakesBothLogsOfAStepsJob) {
  scratch_.write("job.out", "text\n");
  scratch_.write("job.err", "text\n");
  add_tool("scontrol", "[ \"$4\" != 7 ] || printf 'JobId=7\\n UserId=u(" +
                           std::to_string(getuid()) +
                           ")\\n Comment=StdOut=/none\\n StdErr=" + scratch_.path("job.err") +
                           "\\n StdOut=" + scratch_.path("job.out") + "\\n'");
  EXPECT_THAT(capture("7.0").out, AllOf(HasSubstr("slurm-7.out"), HasSubstr("slurm-7.err")));
}

TEST_F(Capture, CanBeRepeatedAfterItWasKilled) {
  add_tool("ibstat", "kill $PPID");
  EXPECT_NE(capture().status, 0);
  add_tool("ibstat", "echo text");
  EXPECT_EQ(capture().status, 0);
}

TEST_F(Capture, TakesTheJobsLogOnlyIfItIsItsUsersOwnFile) {
  scratch_.write("job.out", "text\n");
  std::filesystem::create_symlink(scratch_.path("job.out"), scratch_.path("link.out"));
  const auto files_with = [&](const std::string& log, uid_t user) {
    std::filesystem::remove(archive_);
    add_scontrol(log, user);
    return capture().out;
  };
  EXPECT_THAT(files_with("job.out", getuid()), HasSubstr("slurm-7.out"));
  EXPECT_THAT(files_with("job.out", getuid() + 1), Not(HasSubstr("slurm-7.out")));
  EXPECT_THAT(files_with("link.out", getuid()), Not(HasSubstr("slurm-7.out")));
}

TEST_F(Capture, LeavesNoEmptyFileAndOverwritesNone) {
  EXPECT_THAT(capture().err, HasSubstr("no tool on this host gave anything"));
  EXPECT_FALSE(std::filesystem::exists(archive_));
  EXPECT_THAT(capture("7;ls").err, HasSubstr("is not a job's id"));
  scratch_.write("capture.tar.gz", "mine");
  EXPECT_EQ(capture().status, 2);
  EXPECT_EQ(content_of(archive_), "mine");
}

}  // namespace
}  // namespace yg::testing
