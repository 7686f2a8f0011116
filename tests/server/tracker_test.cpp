#include "watch/tracker.h"

#include <gmock/gmock.h>

#include "store/store_error.h"
#include "watch/alerts.h"
#include "watch/incident_json.h"

namespace yg::testing {
namespace {

constexpr double kHorizon = 7200;

Blame blame_of(const std::string& entity, const std::string& above = "") {
  return {.entity = entity, .kind = "bad-cable", .same = {entity}, .above = {above}};
}

struct Tracking : ::testing::Test {
  Sighting slow(const std::string& job, std::vector<Blame> blames,
                Verdict verdict = Verdict::kDegraded) const {
    return {{.job = job,
             .verdict = verdict,
             .onset = 9000,
             .gpus = 8,
             .throughput_loss = 0.25,
             .lost_gpu_hours = 1,
             .seen = now},
            std::move(blames)};
  }
  void review(int rounds, const std::vector<Sighting>& sightings,
              const std::map<std::string, Calm>& calm = {}) {
    for (int round = 0; round < rounds; ++round) {
      for (const int64_t id : tracker.review({{now - kHorizon, now}, false, sightings, calm})) {
        for (const Alert& alert : update_alert(incident(id))) {
          const auto entity = alert.labels.find("entity");
          sent.push_back((alert.firing ? "+" : "-") +
                         (entity == alert.labels.end() ? "" : entity->second));
        }
      }
    }
  }
  Incident& incident(int64_t id) { return tracker.incidents().at(id); }

  using Sent = std::vector<std::string>;
  Time now = 10'000;
  IncidentTracker tracker{{}, 0};
  Sent sent;
  Blame port = blame_of("port/leaf/1", "switch/leaf");
  Blame other = blame_of("gpu/n0/0", "host/n0");
};

TEST_F(Tracking, OneRoundOpensAndClosesNothing) {
  for (int i = 0; i < 3; ++i) {
    review(1, {slow("7", {port})});
    review(1, {}, {{"7", Calm::kSteady}});
  }
  EXPECT_TRUE(tracker.incidents().empty());
  review(2, {slow("7", {port})});
  review(1, {}, {{"7", Calm::kRecovered}});
  review(1, {slow("7", {port})});
  EXPECT_EQ(sent, Sent{"+port/leaf/1"});
}

TEST_F(Tracking, ACauseThatComesLateOrTradesPlacesPagesOnce) {
  review(3, {slow("7", {})});
  review(2, {slow("7", {port, other})});
  review(5, {slow("7", {other, port})});
  review(5, {slow("7", {})});
  EXPECT_EQ(sent, Sent{"+port/leaf/1"});
  EXPECT_EQ(incident(1).blame.entity, "port/leaf/1");
}

TEST_F(Tracking, APortAndItsSwitchAreOneFaultThatEndsWithItsLastJob) {
  review(2, {slow("7", {port}), slow("8", {blame_of("switch/leaf")})});
  review(2, {slow("8", {blame_of("switch/leaf")})}, {{"7", Calm::kEnded}});
  EXPECT_EQ(sent, Sent{"+switch/leaf"});
  review(2, {}, {{"8", Calm::kRecovered}});
  EXPECT_EQ(sent, (Sent{"+switch/leaf", "-switch/leaf"}));
  EXPECT_EQ(incident(1).lost_gpu_hours(), 2);
}

TEST_F(Tracking, UnexplainedLossesMergeOnceTheirCauseShows) {
  review(4, {slow("7", {}), slow("8", {})});
  review(2, {slow("7", {port}), slow("8", {port})});
  EXPECT_EQ(incident(1).victims.size(), 2U);
  EXPECT_EQ(incident(2).victims.at(0).outcome, "merged");
  EXPECT_EQ(sent, (Sent{"+", "+", "-", "+port/leaf/1", "-"}));
}

TEST_F(Tracking, SeverityRisesAndDoesNotFall) {
  review(2, {slow("7", {port})});
  review(2, {slow("7", {port}, Verdict::kHung)});
  review(2, {slow("7", {port})});
  EXPECT_EQ(sent.size(), 3U);
  EXPECT_EQ(incident(1).labels.at("severity"), "critical");
}

TEST_F(Tracking, AFaultThatIsSoonBackReopensItsIncident) {
  for (int spell = 0; spell < 3; ++spell) {
    review(2, {slow("7", {port})});
    review(2, {}, {{"7", Calm::kRecovered}});
    now += 300;
  }
  // Having come back, it is not so soon believed to be over.
  EXPECT_EQ(sent.size(), 3U);
  now += 400;
  review(2, {}, {{"7", Calm::kRecovered}});
  EXPECT_TRUE(incident(1).closed);
  now += 3600;
  review(2, {slow("7", {port})});
  EXPECT_FALSE(incident(2).closed);
}

TEST_F(Tracking, ASecondFaultThatNeedsADrainHasItsOwnIncident) {
  other.action.drain = true;
  review(2, {slow("7", {port})});
  review(3, {slow("7", {other, port})});
  EXPECT_EQ(sent, (Sent{"+port/leaf/1", "+gpu/n0/0"}));
  review(4, {slow("7", {other})});
  EXPECT_EQ(sent.back(), "-port/leaf/1");
}

TEST_F(Tracking, ADrainedHostHidesNoOtherFaultAndStaysQuiet) {
  other.host = "n0";
  Sighting sighting = slow("7", {other});
  sighting.drained_hosts = {"n0"};
  review(2, {sighting});
  sighting.blames.push_back(port);
  review(3, {sighting});
  EXPECT_EQ(sent, Sent{"+port/leaf/1"});
}

TEST_F(Tracking, AnotherKindOfFaultInThatPlaceIsAnotherIncident) {
  review(2, {slow("7", {port})});
  review(2, {}, {{"7", Calm::kRecovered}});
  port.kind = "congestion";
  review(2, {slow("7", {port})});
  EXPECT_EQ(tracker.incidents().size(), 2U);
}

TEST_F(Tracking, ALossOlderThanTheHorizonIsNoRecoveryAndGoesOnCosting) {
  review(2, {slow("7", {port})});
  now += 3 * 3600;
  review(5, {}, {{"7", Calm::kSteady}});
  EXPECT_FALSE(incident(1).closed);
  EXPECT_EQ(incident(1).lost_gpu_hours(), 1 + 3 * 8 * 0.25);
}

TEST_F(Tracking, SilenceIsNoRecovery) {
  review(2, {slow("7", {port}), slow("8", {other})});
  now += 600;
  review(5, {}, {{"7", Calm::kObscured}});
  EXPECT_EQ(sent.size(), 2U);
  now += 3600;
  review(5, {}, {{"7", Calm::kObscured}});
  EXPECT_FALSE(incident(1).closed);
  EXPECT_EQ(incident(2).victims.at(0).outcome, "unseen");
  now += 86400;
  review(2, {}, {{"7", Calm::kObscured}});
  EXPECT_TRUE(incident(1).closed);
  EXPECT_EQ(incident(1).lost_gpu_hours(), 1);
}

TEST_F(Tracking, GoesOnFromWhatWasStored) {
  review(2, {slow("7", {port})});
  const std::string stored = stored_text_of(incident(1));
  tracker = IncidentTracker({incident_from(stored)}, 1);
  EXPECT_EQ(stored_text_of(incident(1)), stored);
  review(3, {slow("7", {port}), slow("8", {blame_of("switch/leaf")})});
  EXPECT_EQ(sent.size(), 1U);
}

TEST_F(Tracking, AStoredNumberOutOfRangeIsDamage) {
  review(2, {slow("7", {port})});
  std::string stored = stored_text_of(incident(1));
  stored.insert(stored.find(','), "e308");
  EXPECT_THROW(incident_from(stored), StoreError);
}

TEST_F(Tracking, ARoundChangesNothingOfJobsThatAnotherServerHas) {
  review(2, {slow("1", {port}), slow("2", {port})});
  now += 2 * kHorizon;
  const Round round{
      .period = {now - kHorizon, now}, .calm = {{"1", Calm::kRecovered}}, .jobs = {{"1"}}};
  for (int count = 0; count < 4; ++count) tracker.review(round);
  EXPECT_EQ(incident(1).victims.at(0).outcome, "recovered");
  EXPECT_EQ(incident(1).victims.at(1).outcome, "");
  EXPECT_FALSE(incident(1).closed);
}

TEST_F(Tracking, APartialRoundNeitherMovesTheBlameNorGivesUpOnAJob) {
  review(2, {slow("1", {port})});
  for (int count = 0; count < 4; ++count)
    tracker.review(
        {.period = {now - kHorizon, now}, .sightings = {slow("1", {other})}, .partial = true});
  now += kHorizon;
  for (int count = 0; count < 4; ++count)
    tracker.review({.period = {now - kHorizon, now}, .partial = true});
  EXPECT_EQ(tracker.incidents().size(), 1);
  EXPECT_EQ(incident(1).blame.entity, port.entity);
  EXPECT_FALSE(incident(1).closed);
}

}  // namespace
}  // namespace yg::testing
