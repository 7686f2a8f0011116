#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "support/read_text.h"

namespace yg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Kind = JobEvent::Kind;

TEST(StepRecords, ReadsEveryKey) {
  const Reading read(
      "steps.jsonl",
      R"({"job":"7","attempt":1,"host":"a1","rank":2,"world_size":8,"stage":3,"gpu":4,)"
      R"("gpu_uuid":"GPU-1","step":5,"time":1783294302.5,"step_s":6,"compute_s":3.5,"comm_s":1.5,)"
      R"("data_s":0.25,"checkpoint_s":0.75,"tokens":4096,"flops":1e15,"checkpoint_path":"\/c"})");
  ASSERT_EQ(read.steps.size(), 1);
  const StepRecord& step = read.steps[0];
  EXPECT_THAT((std::vector{step.job, step.host, step.gpu_uuid, step.checkpoint_path}),
              ElementsAre("7", "a1", "GPU-1", "/c"));
  EXPECT_THAT((std::vector{step.attempt, step.rank, step.world_size, step.stage, step.gpu}),
              ElementsAre(1, 2, 8, 3, 4));
  EXPECT_THAT((std::vector{step.time, step.step_s, step.compute_s, step.comm_s, step.data_s,
                           step.checkpoint_s, step.work, step.flops}),
              ElementsAre(1783294302.5, 6, 3.5, 1.5, 0.25, 0.75, 4096, 1e15));
  EXPECT_EQ(step.step, 5);
  EXPECT_FALSE(step.from_log);
  EXPECT_EQ(read.report.counts.ranks, 8);
}

TEST(StepRecords, TakesWhatPythonAndLoggersWrite) {
  const Reading read(
      "rank_3.jsonl",
      R"({"job": 7, "step": 1.0, "time": 1783294302000, "step_s": "2", "loss": NaN, "data_s": null}
[rank3]: INFO {"x": {"step": 9, "y": [1]}, "step_s": 2, "time": "2026-07-05T23:31:42Z", "step": 1, "job": "7"}
)");
  ASSERT_EQ(read.steps.size(), 2);
  EXPECT_THAT(read.report.warnings, IsEmpty());
  for (const StepRecord& step : read.steps) {
    EXPECT_EQ(step.job, "7");
    EXPECT_EQ(step.rank, 3);
    EXPECT_EQ(step.step, 1);
    EXPECT_EQ(step.time, 1783294302);
    EXPECT_EQ(step.step_s, 2);
    EXPECT_TRUE(std::isnan(step.data_s));
  }
}

TEST(StepRecords, NamesEachBadLineAndGoesOn) {
  const Reading read("steps.jsonl", R"({"step":1,"step_s":2}
{"step":1,"time":5,"step_s":-2}
{"step":1,"time":5,"step_s":2,"rank":4000000000}
{"step":1,"time":5,"step_s":2}{"step":2,"time":7,"step_s":2}
{"step":1,"time":"noon","step_s":2}
{"step":3,"time":9,"step_s":2}
{"step":4,"time":11,"step_s":2)");
  EXPECT_THAT(read.steps, ElementsAre(Field(&StepRecord::step, 3)));
  EXPECT_THAT(
      read.report.warnings,
      ElementsAre("line 1: the record has no 'time'", HasSubstr("line 2: 'step_s' is -2"),
                  HasSubstr("line 3: 'rank'"), HasSubstr("line 4: there is more"),
                  HasSubstr("line 5: 'time' is noon"), HasSubstr("line 7: the file is truncated")));
}

std::string iteration(int step) {
  return " [2026-07-05 23:31:42] iteration " + std::to_string(step) +
         "/  100 | consumed samples: 64 | elapsed time per iteration (ms): 1500.0 | global batch "
         "size:   32 |\n";
}

std::vector<Kind> kinds_in(const std::string& log) {
  const Reading read("slurm-7.out", log);
  std::vector<Kind> kinds;
  kinds.reserve(read.job_events.size());
  for (const JobEvent& event : read.job_events) kinds.push_back(event.kind);
  return kinds;
}

TEST(JobLog, ReadsMegatronsStepsAndCheckpoints) {
  const Reading read(
      "slurm-48213.out",
      "0: using world size: 16, data-parallel-size: 1\n15: " + iteration(10) +
          "0:   successfully saved checkpoint from iteration      10 to /ckpt/a [ t 1/2, p 1/1 ]\n",
      TimeZone::named("+02:00"));
  ASSERT_EQ(read.steps.size(), 1);
  const StepRecord& step = read.steps[0];
  EXPECT_EQ(step.job, "48213");
  EXPECT_EQ(step.rank, std::nullopt);
  EXPECT_EQ(step.world_size, 16);
  EXPECT_THAT((std::vector{step.time, step.step_s, step.work}),
              ElementsAre(1783294302 - 7200, 1.5, 32));
  EXPECT_TRUE(step.from_log);
  ASSERT_EQ(read.job_events.size(), 1);
  EXPECT_EQ(read.job_events[0].kind, Kind::kCheckpoint);
  EXPECT_EQ(read.job_events[0].step, 10);
  EXPECT_EQ(read.job_events[0].text, "/ckpt/a");
}

TEST(JobLog, ReadsSecondsAndLinesWithNoClock) {
  const Reading read("log",
                     " iteration 3/ 9 | elapsed time per iteration (s): 2.5 |\n iteration 4/ 9 | "
                     "elapsed time per iteration (s): 2");
  ASSERT_EQ(read.steps.size(), 1);
  EXPECT_EQ(read.steps[0].step_s, 2.5);
  EXPECT_TRUE(std::isnan(read.steps[0].time));
  EXPECT_THAT(read.report.warnings, ElementsAre(HasSubstr("line 2: the file is truncated")));
}

TEST(JobLog, FindsStepsAfterMuchChatter) {
  std::string log = "\tGPU0\tCPU Affinity\nGPU0\t X \t0-3\n";
  for (int i = 0; i < 20'000; ++i) log += "a1:10:20 [0] NCCL INFO Channel 00 : 0 1 2 3\n";
  EXPECT_EQ(Reading("log", log + iteration(1)).steps.size(), 1);
}

TEST(JobLog, TellsHowTheJobEnded) {
  const std::string error = "[rank3]: RuntimeError: CUDA error: unspecified launch failure\n";
  const std::string cancel = "slurmstepd: error: *** JOB 7 ON a1 CANCELLED AT 2026-07-05T23:40:00 ";
  EXPECT_THAT(kinds_in(iteration(1)), IsEmpty());
  EXPECT_THAT(kinds_in(iteration(100) + "[after training is done] datetime: x\n"),
              ElementsAre(Kind::kFinished));
  EXPECT_THAT(kinds_in(iteration(1) + error + error), ElementsAre(Kind::kError));
  EXPECT_THAT(kinds_in(iteration(1) + cancel + "DUE TO NODE FAILURE, SEE SLURMCTLD LOG\n"),
              ElementsAre(Kind::kError));
  EXPECT_THAT(kinds_in(iteration(5) + error + iteration(1)), ElementsAre(Kind::kError));

  EXPECT_THAT(kinds_in(iteration(1) + error + iteration(2)), IsEmpty());
  EXPECT_THAT(kinds_in(iteration(1) + cancel + "DUE TO TIME LIMIT ***\n" + error), IsEmpty());
  EXPECT_THAT(kinds_in(iteration(1) + "Exception ignored in: <function f>\n" + error), IsEmpty());
}

TEST(JobLog, ATimeoutNamesItsWitnessByGlobalRank) {
  const std::string text = " Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2)\n";
  const Reading read("log", iteration(1) + "[rank9]:[E705 x.cpp:6] [Rank 1]" + text + "[Rank 4]" +
                                text + "[PG ID 2 Rank 0]" + text);
  EXPECT_THAT(read.job_events, ElementsAre(Field(&JobEvent::rank, 9), Field(&JobEvent::rank, 4),
                                           Field(&JobEvent::rank, std::nullopt)));
  EXPECT_THAT(read.job_events, ::testing::Each(Field(&JobEvent::kind, Kind::kCollectiveTimeout)));
}

TEST(JobLog, AContainersPrefixesHideNothing) {
  for (const std::string prefix :
       {"[pod/llama-0/main] ", "[pod/llama-0/main] 2026-07-05T23:31:42.000000000Z ",
        "2026-07-05T23:31:42Z stderr F [rank3]: ", "(RayTrainWorker pid=81, ip=10.0.0.7) ",
        "[prterun-a1-812@1,3]<stderr>: "}) {
    const std::string progress = prefix + " 10%|#  | 1/10 [00:02<00:18,  2.00s/it]\n";
    const std::string error = prefix + "ValueError: x\n";
    const Reading read("log", progress + error);
    EXPECT_EQ(read.steps.size(), 1) << prefix;
    ASSERT_THAT(read.job_events, ElementsAre(Field(&JobEvent::text, "ValueError: x"))) << prefix;
    EXPECT_EQ(read.job_events[0].time == 1783294302, prefix.find("2026") != prefix.npos) << prefix;
  }
}

TEST(JobLog, ABarGivesTheStepWhereItHasNoRateOrFollowsAnother) {
  const Reading nemo("log",
                     "Epoch 0: :  20%|## | 12351/50000 [20:33<24:30, global_step=1.24e+4, "
                     "train_step_timing in s=1.230]\n");
  EXPECT_THAT(nemo.steps, ElementsAre(Field(&StepRecord::step, 12351)));
  const Reading joined(
      "log",
      " 10%|# | 1/10 [00:02<00:18,  2.00s/it] 20%|## | 2/10 [00:04<00:16,  2.00s/it]\n"
      "Loading shards:  30%|## | 3/10 [00:06<00:14,  2.00s/it]\n");
  EXPECT_THAT(joined.steps, ElementsAre(Field(&StepRecord::step, 2)));
}

}  // namespace
}  // namespace yg::testing
