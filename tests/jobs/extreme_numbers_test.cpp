#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/collectives/rank_progress.h"
#include "jobs/job_data.h"

namespace yg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(ExtremeNumbers, InADumpArePassedOver) {
  const Reading read("_dump_0", R"({"pg_config":{"0":{"ranks":"[0, 2147483647]"}},"pg_status":
      {"0":{"last_enqueued_collective":1,"last_completed_collective":9223372036854775807}}})");
  const CollectiveDump::Group& group = read.dumps.at(0).groups.at(0);
  EXPECT_THAT(group.ranks, ElementsAre(0));
  EXPECT_EQ(group.last_completed, std::nullopt);
}

TEST(ExtremeNumbers, OfDefaultGroupsDoNotEachListTheWorld) {
  CollectiveDump dump{.rank = 0};
  for (int i = 0; i < 1000; ++i) dump.groups.push_back({std::to_string(i), "default_pg", {0}});
  size_t listed = 0;
  for (const auto& [name, members] : collectives::progress_of({&dump, 1}, 1000).members)
    listed += members.size();
  EXPECT_LT(listed, 10'000);
}

TEST(ExtremeNumbers, AsTheLengthOfAStepAreRefused) {
  for (const char* text :
       {R"({"step":1,"time":1783296000,"step_s":1783296000}
           {"step":2,"time":1783296004,"step_s":4}
        )",
        "step,time,step_s\n1,1783296000,1e308\n2,1783296004,4\n",
        " iteration 1/ 9 | consumed samples: 8 | elapsed time per iteration (ms): 1e308 |\n"
        " iteration 2/ 9 | consumed samples: 16 | elapsed time per iteration (ms): 4000 |\n"}) {
    const JobData data(Texts{{"steps", text}});
    EXPECT_THAT(data.reports.at(0).warnings, ElementsAre(HasSubstr("line "))) << text;
    EXPECT_EQ(data.reports.at(0).counts.steps, 1) << text;
  }
}

TEST(ExtremeNumbers, HaveNoBitsSet) {
  const auto unhealthy_at = [](std::string_view state) {
    const std::string scrape =
        fmt::format("ipmi_fan_speed_state{{instance=\"n1\",name=\"Fan1\"}} {}\n", state);
    return diagnose_all(JobData(Texts{{"m.prom", scrape}}).snapshot, {}).unhealthy.size();
  };
  EXPECT_EQ(unhealthy_at("2"), 1);
  EXPECT_EQ(unhealthy_at("1e30"), 0);
}

}  // namespace
}  // namespace yg::testing
