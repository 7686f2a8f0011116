#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "formats/slurm/host_list.h"
#include "formats/slurm/slurm_values.h"
#include "model/error.h"
#include "support/read_text.h"

namespace yg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(HostList, Expands) {
  EXPECT_THAT(expand_host_list("n[008-010,7],login"),
              ElementsAre("n008", "n009", "n010", "n7", "login"));
  EXPECT_THAT(expand_host_list("r[0-1]n[9-10]-ib"),
              ElementsAre("r0n9-ib", "r0n10-ib", "r1n9-ib", "r1n10-ib"));
  EXPECT_EQ(expand_host_list("n[1-200000]").size(), kMaxHostsInList);
}

TEST(HostList, RefusesWhatIsMalformedOrHuge) {
  for (const char* list :
       {"n[1-", "n[3-1]", "n[a]", "n]", "n[]", "n[0-200000]", "n[0-18446744073709551615]",
        "a[0-999]b[0-999]c[0-999]", "a[1-150000],b[1-150000]"}) {
    EXPECT_THROW(expand_host_list(list), InputError) << list;
  }
}

TEST(SlurmValues, AreRead) {
  EXPECT_EQ(gpus_in_tres("cpu=8,gres/gpu:h100=16,gres/gpu=16,gres/gpumem=4"), 16);
  EXPECT_EQ(gpus_in_tres("gres/gpu:a100=2,gres/gpu:h100=4"), 6);
  EXPECT_EQ(gpus_in_tres("cpu=8,gres/gpuutil=90"), std::nullopt);
  EXPECT_EQ(parse_slurm_duration("2-03:41:40"), 186100);
  EXPECT_EQ(parse_slurm_duration("01:31.5"), 91.5);
  EXPECT_EQ(parse_slurm_state("CANCELLED by 0"), JobState::kStopped);
  EXPECT_EQ(parse_slurm_state("OUT_OF_ME+"), JobState::kFailed);
}

TEST(Sacct, GivesTheSameJobInEveryLayout) {
  for (const char* table : {"JobID|State|Start|NodeList|AllocTRES\n7|RUNNING|2026-07-05T23:31:42|n["
                            "1,3]|cpu=2,gres/gpu=16\n"
                            "7.batch|RUNNING|2026-07-05T23:31:42|n1|cpu=2,gres/gpu=8\n",
                            "$ sacct "
                            "-p\nAllocTRES|#NodeList|#Start|#State|#JobID|#\ngres/"
                            "gpu=16|#n[1,3]|#1783294302|#RUNNING|#7|#\n",
                            "\"Job ID\",state,start,Node List,alloctres\n7,RUNNING,2026-07-05 "
                            "23:31:42,\"n[1,3]\",\"cpu=2,gres/gpu=16\"\n",
                            "JobID\tState\tStart\tNodeList\tAllocTRES\tUser\n7\tRUNNING\t2026-07-"
                            "05T23:31:42\tn[1,3]\tgres/gpu=16\t\n",
                            "JobID   User   State               Start NodeList   AllocTRES\n"
                            "------ ----- ------- ------------------- -------- -----------\n"
                            "7            RUNNING 2026-07-05T23:31:42   n[1,3] gres/gpu=16\n",
                            "JobID|JobName|State|Start|NodeList|AllocTRES\n7|a|b|RUNNING|2026-07-"
                            "05T23:31:42|n[1,3]|gres/gpu=16\n",
                            "JobID|Comment|State|Start|NodeList|AllocTRES\n7|a\nb\nc|RUNNING|2026-"
                            "07-05T23:31:42|n[1,3]|gres/gpu=16\n"}) {
    SCOPED_TRACE(table);
    const Reading read("jobs", table);
    EXPECT_THAT(read.report.warnings, IsEmpty());
    ASSERT_EQ(read.jobs.size(), 1);
    EXPECT_EQ(read.jobs[0].id, "7");
    EXPECT_EQ(read.jobs[0].state, JobState::kRunning);
    EXPECT_EQ(read.jobs[0].start, 1783294302);
    EXPECT_THAT(read.jobs[0].hosts, ElementsAre("n1", "n3"));
    EXPECT_EQ(read.jobs[0].gpu_count, 16);
  }
}

TEST(Sacct, ReadsArraysAndRequeues) {
  const Reading read("jobs", R"(JobID|JobIDRaw|State|Start|Elapsed|NodeList
7_1|9|REQUEUED|2026-07-05T23:31:42|01:00:00|n1
7_1|9|RUNNING|2026-07-06T01:00:00|00:10:00|n2
7_[2-9]|7|PENDING|Unknown|00:00:00|None assigned
)",
                     TimeZone::named("-01:00"));
  ASSERT_EQ(read.jobs.size(), 3);
  EXPECT_EQ(read.report.counts.jobs, 2);
  EXPECT_THAT(read.jobs[0].aliases, ElementsAre("9"));
  EXPECT_EQ(read.jobs[0].end, 1783294302 + 7200);
  EXPECT_EQ(read.jobs[1].end, std::nullopt);
  EXPECT_THAT(read.jobs[2].hosts, IsEmpty());
}

TEST(Sacct, NamesEachBadRecordAndGoesOn) {
  const Reading read(
      "jobs",
      "JobID|JobName|Start|NodeList\n1|a\n2|b|05/07/2026|n1\n3|c|None|n[0-99999999]\n4|d|2026-07");
  EXPECT_THAT(read.jobs, ElementsAre(Field(&JobRecord::id, "3")));
  EXPECT_THAT(read.report.warnings, ElementsAre(HasSubstr("line 2: the record has 2 fields"),
                                                HasSubstr("line 3: the start time '05/07/2026'"),
                                                HasSubstr("more than 200000 hosts"),
                                                HasSubstr("line 5: the file is truncated")));
}

TEST(Sacct, ReadsASpreadsheetsDatesWhereTheFileShowsTheirOrder) {
  const auto table = [](std::string_view first_end, std::string_view second_end) {
    return Reading("jobs", fmt::format("JobID;State;End\n1;COMPLETED;{}\n2;FAILED;{}\n", first_end,
                                       second_end));
  };
  const auto ends_at = [](Time time) { return Field(&JobRecord::end, time); };
  for (const auto& [first, second] : {std::pair("05/07/2026 23:31:42", "13/07/2026 00:00"),
                                      {"7/5/2026 11:31:42 PM", "7/13/2026 12:00 AM"},
                                      {"05.07.2026 23:31:42", "13.07.2026 00:00"}}) {
    const Reading read = table(first, second);
    EXPECT_THAT(read.report.warnings, IsEmpty()) << first;
    EXPECT_THAT(read.jobs, ElementsAre(ends_at(1783294302), ends_at(1783900800))) << first;
  }
  const Reading unclear = table("05/07/2026 23:31:42", "2026-07-13T00:00:00");
  EXPECT_THAT(unclear.jobs, ElementsAre(Field(&JobRecord::id, "2")));
  EXPECT_THAT(
      unclear.report.warnings,
      ElementsAre(HasSubstr("line 2: the end time '05/07/2026 23:31:42' may have the day or "
                            "the month first, so the record is dropped")));
}

TEST(Tables, NameTheColumnThatTheyLack) {
  for (const auto& [table, column] :
       {std::pair("step,time,rank\n1,1783294302,0\n", "'step_s'"),
        {"Steps of run 4\n\nrank;step_s\n0;7.2\n", "'step'"},
        {"src\tdst\tpackets\nn1\tn2\t7\n", "'bytes'"},
        {"rack,power_feed\nr1,a\n", "'host'"},
        {"host,time,reason\nn1,1783294302,fan\n", "'state'"},
        {"JobName|State|Start|NodeList\na|RUNNING|2026-07-05T23:31:42|n1\n", "'JobID'"}}) {
    const Reading read("table.csv", table);
    EXPECT_EQ(read.report.format, kUnknownFormat) << table;
    EXPECT_THAT(read.report.warnings, ElementsAre(HasSubstr(column))) << table;
  }
  EXPECT_THAT(Reading("table.csv", "colour,size\nred,4\n").report.warnings,
              ElementsAre("not a format that yieldgraph reads"));
}

TEST(Sacct, AsksForAHeader) {
  EXPECT_THAT(Reading("jobs", "7|a|RUNNING|n1\n").report.warnings,
              ElementsAre(HasSubstr("no header line")));
}

}  // namespace
}  // namespace yg::testing
