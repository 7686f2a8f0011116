#include "answers/kept_join.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <random>

#include "answers/load.h"
#include "model/in_job.h"
#include "report/json.h"
#include "server/scratch_store.h"

namespace yg::testing {
namespace {

// Job 7 on two hosts of four GPUs, written as it happens.
class LiveJob {
 public:
  static constexpr int kRanks = 8;
  static constexpr double kScrape = 30;

  explicit LiveJob(double quick_seconds = kForever) : options_{0, quick_seconds} { restart(); }

  void restart() {
    kept.reset();
    scratch.reopen();
    kept.emplace(*scratch.store, catalog_, options_);
  }

  void run(int scrapes) {
    for (int i = 0; i < scrapes; ++i) {
      scratch.now += kScrape;
      scratch.write([&](Sink& sink) {
        for (int rank = 0; rank < kRanks; ++rank) scrape(rank, sink);
        while (stepping && stepped_ + step_seconds() <= scratch.now) step(sink);
      });
    }
  }

  void say_finished() {
    stepping = false;
    scratch.write([&](Sink& sink) {
      for (int rank = 0; rank < kRanks; ++rank) sink.add(beat_of(rank, beat::kFinished));
    });
  }

  // From the kept join, which must say what a reading of the whole store says.
  Diagnosis diagnosis() {
    const Ask ask{"7"};
    Diagnosis quick = diagnose(load_view(*scratch.store, catalog_, ask, &*kept), "7");
    EXPECT_EQ(to_json(quick), to_json(diagnose(load_view(*scratch.store, catalog_, ask), "7")));
    return quick;
  }

  ScratchStore scratch{{.seconds_in_memory = 7200}};
  std::optional<KeptJoin> kept;
  bool stepping = true;
  bool labelled = true;
  bool throttled = false;
  int xid = 0;

 private:
  static std::string host_of(int rank) { return fmt::format("n{}", rank / 4); }
  [[nodiscard]] double step_seconds() const { return throttled ? 7 : 5; }
  [[nodiscard]] CollectiveFact beat_of(int rank, std::string_view phase) const {
    return {"7", Heartbeat{rank, host_of(rank), stepped_, step_, std::string(phase), stepped_}};
  }

  void scrape(int rank, Sink& sink) const {
    const std::string host = host_of(rank);
    const std::string gpu = std::to_string(rank % 4);
    const std::vector<Label> labels = {
        {"Hostname", host}, {"gpu", gpu}, {"hpc_job", labelled ? "7" : ""}};
    const auto put = [&](std::string_view name, double value) {
      sink.sample(sink.series(name, labels), std::llround(scratch.now * 1000), value);
    };
    const bool hot = throttled && rank == 5;
    put("DCGM_FI_DEV_SM_CLOCK", hot ? 1100 : 1980);
    put("DCGM_FI_DEV_GPU_TEMP", hot ? 91 : 60 + rank);
    put("DCGM_FI_DEV_XID_ERRORS", rank == 2 ? xid : 0);
  }

  void step(Sink& sink) {
    stepped_ += step_seconds();
    ++step_;
    for (int rank = 0; rank < kRanks; ++rank) {
      const double compute =
          (throttled && rank == 5 ? 6 : 4) + static_cast<double>(random_() % 40) / 1000;
      const std::string host = host_of(rank);
      sink.add(StepRecord{.job = "7",
                          .host = host,
                          .rank = rank,
                          .gpu = rank % 4,
                          .step = step_,
                          .time = stepped_,
                          .step_s = step_seconds(),
                          .compute_s = compute,
                          .comm_s = step_seconds() - compute});
      sink.add(beat_of(rank, "compute"));
    }
  }

  const Catalog catalog_ = Catalog::built_in();
  KeptJoinOptions options_;
  std::mt19937 random_{1};
  Time stepped_ = kNoon;
  int64_t step_ = 0;
};

TEST(KeptJoin, FollowsAFaultWithoutJoiningAgain) {
  LiveJob job;
  job.run(40);
  EXPECT_EQ(job.diagnosis().verdict, Verdict::kHealthy);
  job.throttled = true;
  for (int round = 0; round < 5; ++round) {
    job.run(4);
    job.diagnosis();
  }
  EXPECT_EQ(job.diagnosis().causes.at(0).entity, "gpu/n1/1");
  job.stepping = false;
  job.run(30);
  EXPECT_EQ(job.diagnosis().verdict, Verdict::kHung);
  EXPECT_EQ(job.kept->joins(), 1);
}

TEST(KeptJoin, SaysTheSameAcrossBlocksAndRestarts) {
  LiveJob job;
  std::mt19937 random(3);
  for (int round = 0; round < 16; ++round) {
    job.throttled = round > 9;
    job.run(5);
    if (random() % 3 == 0) job.scratch.store->seal();
    if (random() % 4 == 0) job.restart();
    job.diagnosis();
  }
  EXPECT_EQ(job.diagnosis().verdict, Verdict::kDegraded);
}

TEST(KeptJoin, SeesANewXid) {
  LiveJob job;
  job.run(40);
  job.diagnosis();
  job.xid = 79;
  job.stepping = false;
  job.run(20);
  EXPECT_EQ(job.diagnosis().causes.at(0).entity, "gpu/n0/2");
}

TEST(KeptJoin, TakesNoJobThatEndedForHung) {
  for (const int way : {0, 1, 2}) {
    LiveJob job;
    job.run(40);
    job.diagnosis();
    job.stepping = false;
    if (way == 0) job.say_finished();
    if (way == 1) job.labelled = false;
    if (way == 2) {
      job.scratch.write([&](Sink& sink) {
        sink.add(JobRecord{.id = "7",
                           .state = JobState::kCompleted,
                           .start = kNoon,
                           .end = job.scratch.now,
                           .hosts = {"n0", "n1"}});
      });
    }
    for (int round = 0; round < 10; ++round) {
      job.run(2);
      EXPECT_NE(job.diagnosis().verdict, Verdict::kHung) << way;
    }
  }
}

TEST(KeptJoin, WarnsWhereAQuestionDoesNotWaitForASlowJoin) {
  LiveJob job(0);
  job.run(40);
  job.diagnosis();
  job.scratch.write([&](Sink& sink) {
    sink.add(HostEvent{.kind = "xid", .host = "n0", .time = job.scratch.now, .code = 79});
  });
  EXPECT_THAT(diagnose(job.kept->view("7", {}), "7").warnings,
              ::testing::Contains(::testing::HasSubstr("may not be in this answer")));
  EXPECT_EQ(job.kept->view("", {}).snapshot.events.size(), 1);
  EXPECT_THAT(job.kept->view("7", {}).notes, ::testing::IsEmpty());
}

TEST(KeptJoin, HoldsOnlyTheRecentTime) {
  LiveJob job;
  for (int round = 0; round < 18; ++round) {
    job.run(20);
    job.scratch.store->seal();
  }
  const Time from = job.scratch.now - 7200;
  EXPECT_TRUE(job.kept->covers(from));
  EXPECT_FALSE(job.kept->covers(from - 601));
  const View view = job.kept->view("7", {});
  EXPECT_NEAR(view.snapshot.signals.period().from, from, 600);
  EXPECT_NEAR(view.snapshot.jobs.at(0).steps.runs().begin()->second.period().from, from, 600);
  EXPECT_EQ(diagnose(view, "7").verdict, Verdict::kHealthy);
}

TEST(RecentJobs, ARankThatComesAfterAJoinTakesNoHeartbeatsFromTheOthers) {
  RecentJobs jobs;
  const auto beat = [&](int rank) {
    jobs.add(std::array{track_of(Heartbeat{rank, "n0", kNoon}, "7")}, -kForever);
  };
  beat(0);
  const uint64_t joined = jobs.news();
  beat(1);
  Job job{.written_as = {"7"}};
  jobs.refill(job, joined);
  ASSERT_EQ(job.collective_facts.size(), 1);
  EXPECT_EQ(std::get<Heartbeat>(job.collective_facts.front().what).rank, 0);
}

TEST(RecentJobs, DropsTheOldestRowsBeyondItsLimit) {
  RecentJobs jobs(100);
  for (int step = 0; step < 1000; ++step)
    jobs.add(std::array{track_of(StepRecord{.rank = 0, .step = step, .time = kNoon + step}, "7")},
             -kForever);
  const Catalog catalog = Catalog::built_in();
  Collector collector(catalog);
  jobs.tell(collector);
  const StepRun& run = collector.observed().steps.at("7").runs().begin()->second;
  EXPECT_THAT(run.size(), ::testing::AllOf(::testing::Ge(75), ::testing::Le(100)));
  EXPECT_EQ(run.back().step, 999);
}

}  // namespace
}  // namespace yg::testing
