#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/incident.h"
#include "model/error.h"
namespace yg::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using ::testing::ThrowsMessage;

Diagnosis of_steps(const StepCurve& parts) {
  return Incident().scheduled().steps(parts).diagnose();
}

StepCurve one_rank_slowed(const std::function<double(double time)>& extra) {
  return [=](int rank, int, double time) { return StepParts{4 + (rank == 6 ? extra(time) : 0)}; };
}

TEST(Verdict, ASuddenLossHasAnOnsetAPhaseAndAPrice) {
  const Diagnosis diagnosis =
      of_steps(one_rank_slowed([](double time) { return time > kOnset ? 1.3 : 0; }));
  EXPECT_EQ(diagnosis.verdict, Verdict::kDegraded);
  EXPECT_NEAR(diagnosis.onset.value_or(0), kStart + kOnset, 7);
  EXPECT_EQ(diagnosis.until, std::nullopt);
  EXPECT_EQ(diagnosis.phase, Phase::kCompute);
  EXPECT_NEAR(diagnosis.lost_gpu_hours.value_or(0), 16 * (1.23 / 6.35) / 3, 0.05);
  EXPECT_THAT(diagnosis.causes.at(0).path, ElementsAre("job/7", "rank/7/6", "gpu/n1/2"));
  EXPECT_FALSE(diagnosis.causes.at(0).action.drain);
}

TEST(Verdict, AGradualLossBeginsAtTheFootOfItsRamp) {
  const Diagnosis diagnosis = of_steps(
      one_rank_slowed([](double time) { return std::clamp((time - 800) / 600, 0.0, 1.5); }));
  EXPECT_NEAR(diagnosis.onset.value_or(0), kStart + 800, 90);
}

TEST(Verdict, ALossThatIsOverStillCounts) {
  const Diagnosis diagnosis =
      of_steps(one_rank_slowed([](double time) { return time > 600 && time < kOnset ? 1 : 0; }));
  EXPECT_EQ(diagnosis.verdict, Verdict::kDegraded);
  EXPECT_NEAR(diagnosis.until.value_or(0), kStart + kOnset, 10);
}

TEST(Verdict, AnotherSendersFastClockHangsNoJob) {
  const auto ahead = [](int host, double) { return host == 0 ? 1 : kNoValue; };
  Incident incident;
  incident.scheduled()
      .steps([](int, int, double) { return StepParts(); }, kLength - 500)
      .host_gauge("node_memory_MemAvailable_bytes", "", ahead);
  EXPECT_EQ(incident.diagnose("7", {.asked = kStart + kLength - 500}).verdict, Verdict::kHealthy);
  EXPECT_EQ(incident.diagnose("7", {.asked = kStart + kLength - 100}).verdict, Verdict::kHung);
}

TEST(Verdict, TheBoundIsThreePercentWithAnOnsetAndTenWithout) {
  EXPECT_EQ(of_steps(one_rank_slowed([](double time) { return time > kOnset ? 0.15 : 0; })).verdict,
            Verdict::kHealthy);
  EXPECT_EQ(of_steps(one_rank_slowed([](double time) { return time > kOnset ? 0.3 : 0; })).verdict,
            Verdict::kDegraded);
  EXPECT_EQ(of_steps(one_rank_slowed([](double) { return 0.3; })).verdict, Verdict::kHealthy);
  const Diagnosis always = of_steps(one_rank_slowed([](double) { return 0.8; }));
  EXPECT_THAT(entities_of(always.causes), ElementsAre("gpu/n1/2"));
  EXPECT_EQ(always.onset, std::nullopt);
}

TEST(Verdict, CheckpointsSpikesAndAnotherBatchSizeAreNoFaults) {
  for (const double batch : {2.0, 0.5}) {
    const Diagnosis diagnosis = of_steps([=](int rank, int step, double time) {
      const double work = time > kOnset ? batch : 1;
      return StepParts{.compute = 4 * work * (step % 47 == 0 && rank == step % 16 ? 3 : 1),
                       .checkpoint = step % 40 == 39 ? 30.0 : 0,
                       .tokens = 4096 * work};
    });
    EXPECT_EQ(diagnosis.verdict, Verdict::kHealthy) << diagnosis.summary;
    EXPECT_EQ(diagnosis.lost_gpu_hours, 0);
  }
}

TEST(Verdict, LongerCheckpointsAreALossInThatPhase) {
  const Diagnosis diagnosis = of_steps([](int, int step, double time) {
    return StepParts{.checkpoint = step % 40 != 39 ? 0.0 : (time > kOnset ? 60 : 10)};
  });
  EXPECT_EQ(diagnosis.verdict, Verdict::kDegraded);
  EXPECT_EQ(diagnosis.phase, Phase::kCheckpoint);
}

TEST(Verdict, ASlowTransferThatNothingExplainsBlamesNothing) {
  const Diagnosis diagnosis = of_steps(
      [](int, int, double time) { return StepParts{.transfer = time > kOnset ? 2.0 : 1}; });
  EXPECT_EQ(diagnosis.phase, Phase::kCommunication);
  EXPECT_THAT(diagnosis.causes, IsEmpty());
  EXPECT_THAT(diagnosis.blind_spots.at(0).kind, ::testing::AnyOf("nvlink", "nic-errors"));
}

TEST(Verdict, AnAnomalyInTheWrongPhaseIsOnlyAnObservation) {
  Incident incident;
  incident.scheduled().steps(one_rank_slowed([](double time) { return time > kOnset ? 1 : 0; }));
  incident.host_counter("node_infiniband_symbol_error_total", R"(device="mlx5_0",)",
                        [](int host, double time) { return host == 3 && time > kOnset ? 9 : 0; });
  const Diagnosis diagnosis = incident.diagnose();
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("gpu/n1/2"));
  EXPECT_EQ(diagnosis.observations.at(0).entity, "nic/n3/mlx5_0");
  EXPECT_THAT(diagnosis.observations.at(0).reason, HasSubstr("lost in compute"));
}

TEST(Verdict, StepsThatStopAreAHangOnlyIfTheGpusStopToo) {
  const auto with_activity = [](double (*pace)(double)) {
    return Incident()
        .scheduled()
        .steps([](int, int, double) { return StepParts(); }, kOnset)
        .tensor_activity(pace)
        .diagnose();
  };
  EXPECT_EQ(with_activity(steady).verdict, Verdict::kHealthy);
  const Diagnosis hung = with_activity(hangs);
  EXPECT_EQ(hung.verdict, Verdict::kHung);
  EXPECT_NEAR(hung.lost_gpu_hours.value_or(0), 16.0 / 3, 0.05);
}

TEST(Verdict, AJobThatEndedIsNotHung) {
  EXPECT_EQ(
      Incident().scheduled("COMPLETED", kOnset + 10).tensor_activity(hangs).diagnose().verdict,
      Verdict::kHealthy);
  const Diagnosis cancelled =
      Incident().scheduled("CANCELLED", 2100).tensor_activity(hangs).diagnose();
  EXPECT_EQ(cancelled.verdict, Verdict::kDegraded);
  EXPECT_EQ(cancelled.until, kStart + 2100);
}

TEST(Verdict, ThePeriodCanEndInThePast) {
  Incident incident;
  incident.scheduled("FAILED", 2000).tensor_activity(slows_down);
  EXPECT_EQ(incident.diagnose().verdict, Verdict::kFailed);
  EXPECT_EQ(incident.diagnose("7", {kStart + 1800}).verdict, Verdict::kDegraded);
  EXPECT_EQ(incident.diagnose("7", {kStart + 1000}).verdict, Verdict::kHealthy);
  EXPECT_EQ(incident.diagnose("7", {kStart + 1000, 100}).verdict, Verdict::kUnknown);
}

TEST(Verdict, AWindowIsJudgedAgainstWhatCameBeforeIt) {
  Incident incident;
  incident.scheduled().steps(
      one_rank_slowed([](double time) { return time > 600 && time < 1800 ? 1.3 : 0; }));
  const Diagnosis inside = incident.diagnose("7", {kStart + 1500, 300});
  EXPECT_EQ(inside.verdict, Verdict::kDegraded);
  EXPECT_NEAR(inside.onset.value_or(0), kStart + 600, 7);
  EXPECT_NEAR(inside.lost_gpu_hours.value_or(0), 16 * (1.23 / 6.35) / 12, 0.02);
  EXPECT_EQ(incident.diagnose("7", {std::nullopt, 300}).verdict, Verdict::kHealthy);
}

TEST(Verdict, SlowerCodeIsNamedBesideASlowGpu) {
  const Diagnosis diagnosis = of_steps([](int rank, int, double time) {
    return StepParts{time < kOnset ? 4.0 : (rank == 6 ? 6 : 5)};
  });
  EXPECT_THAT(entities_of(diagnosis.causes), ::testing::UnorderedElementsAre("job/7", "gpu/n1/2"));
}

TEST(Verdict, FaultsThatFollowEachOtherAreToldApart) {
  Incident incident;
  incident.scheduled().steps([](int rank, int, double time) {
    const bool first = rank == 6 && time > 500 && time < 1200;
    return StepParts{4 + (first ? 2.0 : 0) + (rank == 1 && time > 1900 ? 1.0 : 0)};
  });
  const Diagnosis whole = incident.diagnose();
  EXPECT_THAT(entities_of(whole.causes), ElementsAre("gpu/n1/2", "gpu/n0/1"));
  EXPECT_EQ(whole.until, std::nullopt);
  const Diagnosis lately = incident.diagnose("7", {std::nullopt, 200});
  EXPECT_THAT(entities_of(lately.causes), ElementsAre("gpu/n0/1"));
  EXPECT_NEAR(lately.onset.value_or(0), kStart + 1900, 10);
}

TEST(Verdict, AFatalErrorAfterTheLastStepIsNotHealth) {
  const auto with_error_at = [](double time) {
    Incident incident;
    incident.scheduled().steps(one_rank_slowed([](double) { return 0; }), 1000);
    incident.kernel_line(1, time, "NVRM: Xid (PCI:0000:12:00): 79, GPU has fallen off the bus.");
    return incident.diagnose().verdict;
  };
  EXPECT_EQ(with_error_at(1003), Verdict::kUnknown);
  EXPECT_EQ(with_error_at(500), Verdict::kHealthy);
}

TEST(Verdict, MostRanksThatAreLateAlikeAreNotSlowerCode) {
  const Diagnosis diagnosis = of_steps(
      [](int rank, int, double time) { return StepParts{time > kOnset && rank < 12 ? 5.5 : 4}; });
  EXPECT_THAT(diagnosis.causes,
              ::testing::Each(::testing::Field(&Cause::kind, ::testing::Ne("slower-code"))));
  EXPECT_THAT(diagnosis.causes, ::testing::Not(IsEmpty()));
}

TEST(Verdict, TooLittleDataIsNeverHealth) {
  EXPECT_EQ(Incident().scheduled().diagnose().verdict, Verdict::kUnknown);
  EXPECT_EQ(Incident().steps([](int, int, double) { return StepParts(); }, 20).diagnose().verdict,
            Verdict::kUnknown);
  Incident silent;
  silent.scheduled().tensor_activity([](double time) { return time < kOnset ? 1 : kNoValue; });
  EXPECT_EQ(silent.host_gauge("node_memory_MemTotal_bytes", "", [](int, double) { return 1e12; })
                .diagnose()
                .verdict,
            Verdict::kUnknown);
}

TEST(Verdict, AnUnknownJobNamesTheKnownOnes) {
  EXPECT_THAT([] { (void)Incident().scheduled().tensor_activity(steady).diagnose("8"); },
              ThrowsMessage<InputError>(HasSubstr("job 8 is not in the data, which has 7")));
}

TEST(Verdict, TimesThatMissTheMetricsNameTheTimeZone) {
  for (const char* row : {"7|RUNNING|2026-07-06T05:00:00|Unknown",
                          "7|COMPLETED|2026-07-05T16:00:00|2026-07-05T16:40:00"}) {
    Incident incident;
    incident.file("sacct.txt", std::string("JobID|State|Start|End|NodeList\n") + row + "|n[0-3]\n");
    const Diagnosis diagnosis = incident.tensor_activity(steady).diagnose();
    EXPECT_EQ(diagnosis.verdict, Verdict::kUnknown);
    EXPECT_THAT(diagnosis.warnings, ElementsAre(HasSubstr("--timezone")));
  }
}

TEST(Verdict, AFaultThatEndsWhereAnotherZoneStartsTheJobDrainsNothing) {
  // The GPUs pause at 00:20, and one of them was hot until then.
  const auto diagnose_from = [](const std::string& start) {
    const auto is_hot = [](int host, int gpu, double time) {
      return host == 1 && gpu == 2 && time > 500 && time <= kOnset;
    };
    Incident incident;
    incident.file("sacct.txt", "JobID|State|Start|NodeList\n7|RUNNING|" + start + "|n[0-3]\n")
        .tensor_activity([](double time) {
          return time < 500 || time > kOnset + 60 ? 1 : (time < kOnset ? 0.7 : 0);
        })
        .gpu_metric("DEV_GPU_TEMP", [&](auto... at) { return is_hot(at...) ? 90 : 60; })
        .gpu_metric("DEV_SM_CLOCK", [&](auto... at) { return is_hot(at...) ? 1300 : 1980; });
    return incident.diagnose();
  };
  const Diagnosis doubtful = diagnose_from("2026-07-05T22:20:00");
  EXPECT_FALSE(doubtful.causes.at(0).action.drain);
  EXPECT_THAT(doubtful.warnings, ElementsAre(HasSubstr("--timezone")));
  const Diagnosis sure = diagnose_from("2026-07-05T22:27:00");
  EXPECT_TRUE(sure.causes.at(0).action.drain);
  EXPECT_THAT(sure.warnings, IsEmpty());
}

TEST(Verdict, ARackThatSlowsMostRanksFromTheStartIsPricedAgainstTheOthers) {
  const auto is_hot = [](int host, auto...) { return host < 3; };
  Incident incident;
  incident.scheduled()
      .file("inventory.csv", "host,rack\nn0,r1\nn1,r1\nn2,r1\nn3,r2\n")
      .gpu_metric("DEV_GPU_TEMP", [&](auto... at) { return is_hot(at...) ? 90 : 60; })
      .gpu_metric("DEV_SM_CLOCK", [&](auto... at) { return is_hot(at...) ? 990 : 1980; })
      .steps([&](int rank, int, double) {
        const int host = rank / Incident::kGpusPerHost;
        return StepParts{.compute = is_hot(host) ? 8.0 : 4.0, .stage = host / 2};
      });
  const Diagnosis diagnosis = incident.diagnose();
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre("rack/r1"));
  EXPECT_NEAR(diagnosis.throughput_loss.value_or(0), 4 / 9.05, 0.02);
}

TEST(Verdict, AJobThatCameBeforeTheMetricsIsSaidTo) {
  for (const char* rows : {"7|FAILED|2026-07-05T16:00:00|2026-07-05T23:59:40|n[0-3]\n",
                           "7|COMPLETED|2026-07-05T16:00:00|2026-07-05T20:00:00|n[0-3]\n"
                           "8|RUNNING|2026-07-05T20:00:20|Unknown|n[0-3]\n"}) {
    Incident incident;
    incident.file("sacct.txt", std::string("JobID|State|Start|End|NodeList\n") + rows);
    const Diagnosis diagnosis = incident.tensor_activity(steady).diagnose();
    EXPECT_NE(diagnosis.verdict, Verdict::kHealthy);
    EXPECT_THAT(diagnosis.warnings, IsEmpty());
    EXPECT_EQ(diagnosis.blind_spots.at(0).kind, "period");
    // Hours earlier may also be a wrong zone, which moves the successor too.
    EXPECT_EQ(diagnosis.blind_spots.at(0).summary.find("--timezone") != std::string::npos,
              std::string_view(rows).starts_with("7|COMPLETED"));
  }
}

TEST(Verdict, TheOrderOfFilesChangesNothing) {
  Incident incident;
  incident.scheduled().one_switch().tensor_activity(slows_down).xid(0, 0, 300, 63);
  incident.steps(
      [](int, int, double time) { return StepParts{.transfer = time > kOnset ? 2.2 : 1}; });
  incident.host_counter("node_infiniband_symbol_error_total", R"(device="mlx5_0",)",
                        [](int host, double time) { return host == 2 && time > kOnset ? 9 : 0; });
  const Diagnosis first = incident.diagnose();
  ASSERT_THAT(entities_of(first.causes), ElementsAre("nic/n2/mlx5_0"));
  EXPECT_EQ(first.causes[0].evidence.at(1).entity, "port/leaf/3");
  incident.files.push_back(incident.files[3]);
  std::mt19937 random(5);
  for (int round = 0; round < 3; ++round) {
    std::ranges::shuffle(incident.files, random);
    const Diagnosis again = incident.diagnose();
    EXPECT_EQ(again.causes.at(0).summary, first.causes[0].summary);
    EXPECT_EQ(again.causes.at(0).path, first.causes[0].path);
    EXPECT_EQ(again.lost_gpu_hours, first.lost_gpu_hours);
  }
}

TEST(Advice, ANameThatAShellWouldReadIsLeftOutOfTheCommand) {
  Incident incident;
  incident.scheduled().tensor_activity(slows_down);
  incident.host_counter("node_infiniband_symbol_error_total", R"-(device="x;$(reboot)",)-",
                        [](int host, double time) { return host == 2 && time > kOnset ? 9 : 0; });
  EXPECT_EQ(incident.diagnose().causes.at(0).action.confirm_with, "ssh n2 mlxlink -d DEVICE -m -c");
}

}  // namespace
}  // namespace yg::testing
