#include <gmock/gmock.h>

#include <random>
#include <set>
#include <thread>

#include "answers/load.h"
#include "model/error.h"
#include "server/either_store.h"
#include "store/fact.h"
#include "store/schema.h"
#include "store/store_error.h"
#include "support/recording_sink.h"

namespace yg::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct History : EitherStore {
  [[nodiscard]] View view_at(Time at) const {
    return load_view(*store, known_signals(), Selection{{-kForever, at}}, {at});
  }
};
INSTANTIATE_TEST_SUITE_P(Stores, History, ::testing::Values("embedded", "postgres"),
                         [](const auto& kind) { return kind.param; });

struct StepSink : Sink {
  using Sink::add;
  void add(const StepRecord& step) override { steps.emplace(step.job, step.step); }

  std::multiset<std::pair<std::string, int64_t>> steps;
};

TEST_P(History, ADrainHoldsUntilItsSourceSaysOtherwise) {
  for (const auto state :
       {NodeRecord::State::kUp, NodeRecord::State::kDrained, NodeRecord::State::kUp}) {
    write([&](Sink& sink) { sink.add(ClusterFact(NodeRecord{.host = "n0", .state = state})); },
          {"slurm"});
    now += 100;
  }
  EXPECT_TRUE(view_at(kNoon + 50).snapshot.outages.empty());
  EXPECT_EQ(view_at(kNoon + 150).snapshot.outages.at(0).period, (Interval{kNoon + 100, kForever}));
  EXPECT_EQ(view_at(kNoon + 250).snapshot.outages.at(0).period,
            (Interval{kNoon + 100, kNoon + 200}));
}

TEST_P(History, ALinkThatVanishesEndsThoughAFileHadIt) {
  const auto cable = [](Sink& sink) {
    sink.add(
        Cable{{.guid = 1, .name = "leaf", .port = 1}, {.guid = 2, .name = "spine", .port = 1}});
  };
  write(cable);
  write(cable, {"fabric"});
  now += 100;
  write([](Sink&) {}, {"fabric"});
  const View view = view_at(kNoon + 200);
  const Graph& graph = view.snapshot.graph;
  const EntityRef port = graph.all(EntityKind::kPort).at(0);
  EXPECT_TRUE(graph.other_end(port, {kNoon - 1000, kNoon - 999}));
  EXPECT_FALSE(graph.other_end(port, {kNoon + 150, kNoon + 151}));
}

TEST_P(History, AJobThatAFileSaysRunsLapsesUnlessSomethingGoesOnSayingSo) {
  constexpr double kDay = 86400;
  const auto say_running = [&](const char* id) {
    write([&](Sink& sink) {
      sink.add(JobRecord{
          .id = id, .state = JobState::kRunning, .start = kNoon - 30 * kDay, .hosts = {"n0"}});
    });
  };
  const auto step = [&](const char* id) {
    write([&](Sink& sink) { sink.add(StepRecord{.job = id, .time = now, .step_s = 1}); });
  };
  const auto end_of = [&](const char* id) {
    return view_at(now).snapshot.find_job(id)->period().to;
  };
  for (const char* const id : {"forgotten", "repeated", "stepping"}) say_running(id);
  now += 6 * kDay;
  say_running("repeated");
  step("stepping");
  EXPECT_EQ(end_of("forgotten"), kForever);
  now += 6 * kDay;
  step("other");
  EXPECT_EQ(end_of("forgotten"), kNoon + 7 * kDay);
  EXPECT_EQ(end_of("repeated"), kForever);
  EXPECT_EQ(end_of("stepping"), kForever);
  say_running("forgotten");
  EXPECT_EQ(end_of("forgotten"), kForever);
  EXPECT_TRUE(
      store->reader().number("SELECT 1 FROM touched_hours WHERE first = ?", kNoon + 7 * kDay));
}

TEST_P(History, OutlivesTheSamplesAndThenExpiresToo) {
  constexpr double kDay = 86400;
  options = {.retention = kDay, .history = 10 * kDay};
  reopen();
  write([](Sink& sink) {
    sink.add(JobRecord{.id = "7",
                       .state = JobState::kCompleted,
                       .start = kNoon - 60,
                       .end = kNoon,
                       .hosts = {"n0"}});
    sink.add(StepRecord{.job = "7", .step = 1, .time = kNoon - 5, .step_s = 5});
  });
  store->seal();
  EXPECT_FALSE(view_at(kNoon).snapshot.jobs.at(0).steps.runs().empty());
  now += 2 * kDay;
  store->maintain();
  EXPECT_TRUE(view_at(kNoon).snapshot.jobs.at(0).steps.runs().empty());
  now += 9 * kDay;
  store->maintain();
  EXPECT_TRUE(view_at(kNoon).snapshot.jobs.empty());
}

TEST_P(History, StepsAreThereOnceWhateverTheOrderOfWritesSealsAndRestarts) {
  std::mt19937 random(3);
  std::set<std::pair<std::string, int64_t>> written;
  for (int round = 0; round < 100; ++round) {
    const std::string job(1, static_cast<char>('a' + random() % 3));
    const auto step = static_cast<int64_t>(random() % 40);
    write([&](Sink& sink) {
      sink.add(StepRecord{
          .job = job, .step = step, .time = kNoon - 500 * static_cast<double>(step), .step_s = 5});
    });
    written.emplace(job, step);
    if (random() % 15 == 0) store->seal();
    if (random() % 15 == 0) reopen();
  }
  StepSink all;
  EXPECT_THAT(store->replay({}, all), ::testing::IsEmpty());
  EXPECT_THAT(all.steps, ::testing::ElementsAreArray(written));
  StepSink some;
  store->replay({{kNoon - 500 * 20, kNoon - 500 * 10}}, some);
  std::erase_if(written, [](const auto& step) { return step.second < 10 || step.second > 20; });
  EXPECT_THAT(some.steps, ::testing::ElementsAreArray(written));
}

TEST_P(History, WritesFromManyThreadsAreAllKept) {
  constexpr int kEach = 20;
  std::vector<std::jthread> writers;
  for (const char* const job : {"a", "b", "c", "d", "e", "f"}) {
    writers.emplace_back([this, job] {
      for (int step = 0; step < kEach; ++step)
        write([&](Sink& sink) {
          sink.add(StepRecord{.job = job, .step = step, .time = kNoon - step, .step_s = 1});
        });
    });
  }
  writers.clear();
  StepSink sink;
  store->replay({}, sink);
  EXPECT_EQ(sink.steps.size(), 6 * kEach);
  EXPECT_EQ(store->span_of("f"), (Interval{kNoon - kEach + 1, kNoon}));
}

TEST_P(History, AJobsNameStaysTextWhateverItsBytes) {
  const std::string job = "'); DROP TABLE facts; -- ?1 \xff\xc3 \xf4\x8f\xbf\xbf";
  write([&](Sink& sink) { sink.add(StepRecord{.job = job, .time = kNoon, .step_s = 1}); });
  store->seal();
  EXPECT_EQ(store->span_of(job), (Interval{kNoon, kNoon}));
  const View view = load_view(*store, known_signals(), Ask{job});
  EXPECT_FALSE(view.snapshot.jobs.at(0).steps.runs().empty());
  EXPECT_EQ(view.snapshot.jobs.at(0).id, job);
}

TEST_P(History, MigrationsRunAllOrNoneAndAnOlderReleaseRefusesTheResult) {
  write([](Sink& sink) { sink.add(HostEvent{.kind = "xid", .host = "n0", .time = kNoon}); });
  Database database = open_tables();
  std::vector<std::string_view> steps(migrations().begin(), migrations().end());
  steps.insert(steps.end(),
               {"ALTER TABLE facts ADD COLUMN note TEXT DEFAULT 'new'", "no SQL at all"});
  EXPECT_THROW(migrate(database, "store.db", steps), StoreError);
  EXPECT_NO_THROW(migrate(database, "store.db"));
  steps.pop_back();
  migrate(database, "store.db", steps);
  EXPECT_EQ(database.number("SELECT count(*) FROM facts WHERE note = 'new'"), 1);
  EXPECT_THAT([&] { reopen(); }, ThrowsMessage<InputError>(HasSubstr("upgrade yieldgraph")));
}

TEST(StoredFacts, AVastNumberForAWholeOneIsDamage) {
  RecordingSink sink;
  EXPECT_THROW(replay_fact({.kind = "cable", .body = R"({"a": {"kind": 1e300}})"}, sink),
               StoreError);
}

}  // namespace
}  // namespace yg::testing
