#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/program.h"

namespace yg::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

using Arguments = std::vector<std::string>;

constexpr const char* kSlowDisk = "examples/slow-disk";
constexpr const char* kSlowDiskSteps = "examples/slow-disk/steps.jsonl";
constexpr const char* kSlowDiskMetrics = "examples/slow-disk/metrics.prom.gz";
constexpr int kSlowDiskOnset = 1798167528;

json answer_to(Arguments arguments, const Launch& launch = {}) {
  arguments.emplace_back("--json");
  const Outcome outcome = yieldgraph(arguments, launch);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return json::parse(outcome.out);
}

std::string refusal_of(const Arguments& arguments) {
  const Outcome outcome = yieldgraph(arguments);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("error: "));
  return outcome.err;
}

TEST(Program, PrintsItsVersionAndHelp) {
  const Outcome version = yieldgraph({"--version"});
  EXPECT_EQ(version.status, 0);
  EXPECT_THAT(version.out, ::testing::MatchesRegex("yieldgraph [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  EXPECT_THAT(yieldgraph({"--help"}).out, AllOf(HasSubstr("diagnose"), HasSubstr("simulate")));
  EXPECT_THAT(yieldgraph({"diagnose", "--help"}).out, HasSubstr("--window DURATION"));
}

TEST(Program, NamesWhatIsWrongWithACall) {
  EXPECT_THAT(refusal_of({}), HasSubstr("no command"));
  EXPECT_THAT(refusal_of({"diagnoze"}), HasSubstr("no command 'diagnoze'"));
  EXPECT_THAT(refusal_of({"diagnose", "4101"}), HasSubstr("--from is required"));
  EXPECT_THAT(refusal_of({"inspect", kSlowDisk, "--jsno"}), HasSubstr("--jsno"));
  EXPECT_THAT(refusal_of({"diagnose", "--from", kSlowDisk, "--at", "noon"}), HasSubstr("'noon'"));
  EXPECT_THAT(refusal_of({"diagnose", "--from", kSlowDisk, "--window", "0"}),
              HasSubstr("--window"));
  EXPECT_THAT(refusal_of({"diagnose", "--from", kSlowDisk, "--timezone", "Mars/Olympus"}),
              HasSubstr("Mars/Olympus"));
  EXPECT_THAT(refusal_of({"diagnose", "--from", kSlowDisk, "4101"}),
              HasSubstr("give the job before --from"));
  EXPECT_THAT(refusal_of({"simulate"}), HasSubstr("--out is required"));
  EXPECT_THAT(refusal_of({"simulate", "--seed", "-1"}), HasSubstr("--seed"));
}

TEST(Program, FailsWhereItsAnswerCannotBeWritten) {
  const Outcome outcome = yieldgraph({"--version"}, {.output = "/dev/full"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
}

TEST(Diagnose, NamesTheCauseOfARecordedSlowdown) {
  const json answer = answer_to({"diagnose", "4101", "--from", kSlowDisk});
  EXPECT_EQ(answer.at("verdict"), "degraded");
  EXPECT_EQ(answer.at("phase"), "data");
  EXPECT_NEAR(answer.at("onset").get<double>(), kSlowDiskOnset, 15);
  EXPECT_EQ(answer.at("causes").at(0).at("entity"), "disk/lab-1/loop1");
  EXPECT_EQ(answer_to({"diagnose", "job/4101", "--from", kSlowDisk}), answer);
}

TEST(Diagnose, NamesTheCauseOfARecordedHang) {
  const json answer = answer_to({"diagnose", "4104", "--from", "examples/hung-rank"});
  EXPECT_EQ(answer.at("verdict"), "hung");
  EXPECT_THAT(answer.at("causes").at(0).at("entity"), AnyOf("rank/4104/2", "host/lab-3"));
}

TEST(Diagnose, WithNoJobListsEveryJob) {
  const json answer = answer_to({"diagnose", "--from", kSlowDisk});
  ASSERT_EQ(answer.at("jobs").size(), 1);
  EXPECT_EQ(answer.at("jobs").at(0), answer_to({"diagnose", "4101", "--from", kSlowDisk}));
  EXPECT_TRUE(answer.at("unhealthy").is_array());
}

TEST(Diagnose, GivesOneAnswerHoweverTheFilesArePassed) {
  const json whole = answer_to({"diagnose", "4101", "--from", kSlowDisk});
  EXPECT_EQ(answer_to({"diagnose", "4101", "--from", kSlowDiskSteps, kSlowDiskMetrics}), whole);
  EXPECT_EQ(answer_to({"diagnose", "4101", "--from", "-", "--from", kSlowDiskSteps},
                      {.input = kSlowDiskMetrics}),
            whole);
}

TEST(Diagnose, APeriodThatEndsBeforeTheFaultIsHealthy) {
  for (const std::string& at : {std::to_string(kSlowDiskOnset - 2), std::string("-55s")}) {
    EXPECT_EQ(answer_to({"diagnose", "4101", "--from", kSlowDisk, "--at", at}).at("verdict"),
              "healthy");
  }
}

TEST(Diagnose, AWindowSetsTheLengthOfThePeriod) {
  const json period =
      answer_to({"diagnose", "4101", "--from", kSlowDisk, "--window", "1m"}).at("period");
  EXPECT_NEAR(period.at("to").get<double>() - period.at("from").get<double>(), 60, 1);
}

TEST(Diagnose, NamesWhatIsWrongWithItsInput) {
  const Scratch folder;
  EXPECT_THAT(refusal_of({"diagnose", "1", "--from", folder.path("absent")}), HasSubstr("absent"));
  EXPECT_THAT(refusal_of({"diagnose", "1", "--from", folder.path()}), HasSubstr("is empty"));
  folder.write("notes.txt", "The job felt slow.\n");
  EXPECT_THAT(refusal_of({"diagnose", "1", "--from", folder.path()}),
              AllOf(HasSubstr("nothing was recognised"), HasSubstr("notes.txt")));
  folder.write("jobs.json", R"({"meta": {"slurm": {}}, "jobs": [)");
  EXPECT_THAT(refusal_of({"diagnose", "--from", folder.path()}),
              HasSubstr("nothing could be read"));
  EXPECT_THAT(refusal_of({"diagnose", "999", "--from", kSlowDisk}),
              AllOf(HasSubstr("999"), HasSubstr("4101")));
}

TEST(Diagnose, ADamagedFileIsNamedAndStopsNothing) {
  const Scratch folder;
  folder.write("cut.prom.gz", content_of(kSlowDiskMetrics).substr(0, 30000));
  folder.write("odd\x1b[2J.txt", "The job felt slow.\n");
  const Outcome outcome =
      yieldgraph({"diagnose", "4101", "--from", folder.path(), kSlowDiskSteps, "--json"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(json::parse(outcome.out).at("verdict"), "degraded");
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("warning: [^\n]*cut.prom.gz: [^\n]*truncated"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("[2J.txt: not a format"), Not(HasSubstr("\x1b"))));
}

TEST(Diagnose, UsesColourOnlyOnATerminalThatWantsIt) {
  const Arguments call = {"diagnose", "4101", "--from", kSlowDisk};
  const auto is_plain = AllOf(StartsWith("Job 4101"), Not(HasSubstr("\x1b")));
  EXPECT_THAT(yieldgraph(call, {.on_terminal = true}).out, HasSubstr("\x1b[1;33mDEGRADED"));
  EXPECT_THAT(yieldgraph(call).out, is_plain);
  EXPECT_THAT(yieldgraph(call, {.environment = {"NO_COLOR=1"}, .on_terminal = true}).out, is_plain);
  EXPECT_THAT(yieldgraph(call, {.environment = {"TERM=dumb"}, .on_terminal = true}).out, is_plain);
}

TEST(Inspect, CountsWhatEachFileTells) {
  const json files = answer_to({"inspect", kSlowDisk}).at("files");
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files.at(0).at("path"), kSlowDiskMetrics);
  EXPECT_EQ(files.at(0).at("counts").at("hosts"), 4);
  EXPECT_EQ(files.at(1).at("counts").at("ranks"), 4);
  EXPECT_THAT(yieldgraph({"inspect", kSlowDisk}).out, HasSubstr("Understood 2 of 2 files."));
}

TEST(Inspect, AnUnknownFileIsAnAnswer) {
  EXPECT_EQ(answer_to({"inspect", "LICENSE"}).at("files").at(0).at("format"), "unknown");
}

TEST(Import, WarnsOfRecordsThatNameNoJob) {
  const Scratch scratch;
  scratch.write("steps.jsonl", "{\"step\":1,\"time\":1783294302,\"step_s\":7}\n");
  Arguments call = {"import", scratch.path("steps.jsonl"), "--data", scratch.path("data")};
  EXPECT_THAT(yieldgraph(call).err, HasSubstr("name no job"));
  call.insert(call.end(), {"--job", "7"});
  EXPECT_EQ(yieldgraph(call).err, "");
}

TEST(Simulate, WritesAnIncidentThatCanBeDiagnosed) {
  const Scratch scratch;
  const std::string folder = scratch.path("a job");
  const Arguments call = {"simulate", "--out", folder,       "--gpus", "16",
                          "--fault",  "none",  "--evidence", "steps"};
  const Outcome outcome = yieldgraph(call);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::string job = json::parse(content_of(folder + ".truth.json")).at("job");
  EXPECT_THAT(outcome.out, HasSubstr("yieldgraph diagnose " + job + " --from '" + folder + "'\n"));
  EXPECT_EQ(answer_to({"diagnose", job, "--from", folder}).at("verdict"), "healthy");
  EXPECT_THAT(refusal_of(call), HasSubstr("not empty"));
}

TEST(Simulate, ListsItsFaultsAndRefusesOthers) {
  EXPECT_THAT(yieldgraph({"simulate", "--list-faults"}).out,
              ::testing::MatchesRegex("([a-z0-9-]+\n){10,}"));
  const Scratch scratch;
  EXPECT_THAT(refusal_of({"simulate", "--out", scratch.path("x"), "--fault", "gremlins"}),
              HasSubstr("gremlins"));
}

}  // namespace
}  // namespace yg::testing
