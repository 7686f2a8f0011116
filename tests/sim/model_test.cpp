// The plan and the model of the step, with no files.

#include <gmock/gmock.h>

#include <set>

#include "model/error.h"
#include "sim/faults/injection.h"
#include "sim/faults/requeue.h"
#include "sim/incident_files.h"
#include "sim/plan.h"
#include "sim/world/timeline.h"

namespace yg::sim {
namespace {

using testing::HasSubstr;

std::string refusal(const SimulationOptions& options) {
  try {
    make_plan(options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

Timeline run(const World& world) {
  return {world.job, world.period.to, world.random.named("steps")};
}

TEST(Plan, NamesWhatIsWrongWithTheOptions) {
  EXPECT_THAT(refusal(small("termal")), HasSubstr("unknown fault 'termal'"));
  EXPECT_THAT(refusal(small("thermal", "round")), HasSubstr("unknown shape 'round'"));
  EXPECT_THAT(refusal(small("thermal", "hang")), HasSubstr("only in these shapes: sudden"));
  EXPECT_THAT(refusal(small("none", "hang")), HasSubstr("a shape needs a fault"));
  EXPECT_THAT(refusal(small("slow-gpu", "from-start", "log")), HasSubstr("cannot be seen"));
  EXPECT_THAT(refusal(small("dead-host,vanished-gpu", "hang")), HasSubstr("only one fault"));
  EXPECT_THAT(refusal(small("slow-data-drive,slow-data-filesystem")),
              HasSubstr("different places"));
  EXPECT_THAT(refusal({.gpus = 8, .fault = "bad-cable"}), HasSubstr("at least 16 GPUs"));
  EXPECT_THAT(refusal(small("pause-storm")), HasSubstr("needs the fabric 'ethernet'"));
  EXPECT_THAT(refusal(small("slow-lustre-target,slow-object-store")),
              HasSubstr("different places"));
  for (const int gpus : {0, 12, 100008}) EXPECT_THAT(refusal({.gpus = gpus}), HasSubstr("GPUs"));
  for (const double minutes : {1.0, 1e9, std::nan("")}) {
    EXPECT_THAT(refusal({.minutes = minutes}), HasSubstr("minutes"));
  }
}

TEST(Plan, RandomChoiceReachesEveryFaultShapeLevelAndFabric) {
  std::set<const Fault*> faults;
  std::set<Shape> reached;
  std::set<std::pair<Evidence, Fabric>> settings;
  for (uint64_t seed = 0; seed < 500; ++seed) {
    const Plan plan = make_plan({.seed = seed});
    faults.insert(plan.faults.front());
    reached.insert(plan.shape);
    settings.emplace(plan.setup.evidence, plan.setup.fabric);
  }
  EXPECT_EQ(faults.size(), fault_names().size());
  EXPECT_EQ(reached.size(), shape_names().size());
  EXPECT_EQ(settings.size(), 8);
}

// The verdict "degraded" is only fair where the loss passes the contract's bounds.
TEST(Model, EverySlowFaultCostsEnoughAndMatchesItsTwin) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    const Plan plan = make_plan({.seed = seed, .gpus = 8 + 8 * static_cast<int>(seed % 8)});
    const World sound = build_world(plan.setup, seed);
    World world = sound;
    const Course course = plant_faults(world, plan.faults, plan.shape).front().course;
    if (world.job.stall) continue;
    SCOPED_TRACE(std::string(plan.faults.front()->name) + " seed " + std::to_string(seed));

    const Timeline twin = run(sound);
    const Timeline timeline = run(world);
    double lost = 0;
    double spent = 0;
    for (size_t index = 0; index < timeline.steps().size(); ++index) {
      const Step& step = timeline.steps()[index];
      ASSERT_NEAR(step.lost_s, step.length() - twin.steps().at(index).length(), 1e-9);
      if (step.start < course.start || step.start >= course.end) continue;
      lost += step.lost_s;
      spent += step.length();
    }
    EXPECT_GT(lost / spent, plan.shape == Shape::kFromStart ? 0.13 : 0.035);
  }
}

TEST(Model, ALossFromTheStartShowsAgainstTheAverageRank) {
  for (const char* fault : {"uneven-sequences", "uneven-stages", "rack-cooling"}) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
      const Plan plan = make_plan(small(fault, "from-start", "steps", seed));
      World world = build_world(plan.setup, seed);
      plant_faults(world, plan.faults, plan.shape);
      const Timeline timeline = run(world);
      double lead = 0;
      double spent = 0;
      for (const Step& step : timeline.steps()) {
        double latest = 0;
        for (int rank = 0; rank < world.job.ranks; ++rank) {
          const double compute_s = timeline.work(step, rank).compute_s;
          latest = std::max(latest, compute_s);
          lead -= compute_s / world.job.ranks;
        }
        lead += latest;
        spent += step.training_s;
      }
      EXPECT_GT(lead / spent, 0.11) << fault << " seed " << seed;
    }
  }
}

TEST(Model, ARequeueRepeatsTheStepsSinceTheLastSave) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Plan plan =
        make_plan(small(seed % 2 == 0 ? "dead-host" : "thermal", "random", "steps", seed));
    World world = build_world(plan.setup, seed);
    plant_faults(world, plan.faults, plan.shape);
    plant_requeue(world);
    const Timeline timeline = run(world);
    std::vector<int> kept;
    for (const Step& step : timeline.steps()) {
      EXPECT_FALSE(step.redone && step.checkpoint_s > 0);
      if (!step.redone) kept.push_back(step.number);
    }
    EXPECT_GT(timeline.steps().back().start, world.job.allocation.held.to);
    EXPECT_EQ(std::ranges::adjacent_find(kept, [](int a, int b) { return b != a + 1; }),
              kept.end());
  }
}

// Otherwise a leaf's or a rack's fault could not be told from one of the whole job.
TEST(Model, NoLeafOrRackHoldsAllOfAJob) {
  for (int seed = 0; seed < 100; ++seed) {
    const Cluster cluster = build_cluster({.gpus = 16 + 8 * (seed % 20)}, Random(seed));
    const auto leaf_of = [&](int nic) { return cluster.ports[cluster.ports[nic].peer].owner; };
    const int first = cluster.job_hosts.front();
    const int last = cluster.job_hosts.back();
    EXPECT_NE(leaf_of(first * kGpusPerHost), leaf_of(last * kGpusPerHost));
    EXPECT_NE(first / kHostsPerRack, last / kHostsPerRack);
  }
}

TEST(Model, SoundSitesHaveEachOptionalSourceOnlySometimes) {
  std::set<DataStore> stores;
  std::set<std::pair<bool, bool>> files;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const Site site =
        build_world({.gpus = 16, .seconds = 600, .fabric = Fabric::kEthernet}, seed).site;
    stores.insert(site.data_store);
    files.emplace(site.inventory, site.flow_records);
  }
  EXPECT_EQ(stores.size(), 4);
  EXPECT_EQ(files.size(), 4);
}

TEST(Model, CablesAreMutualAndPortNumbersUniqueAtEverySize) {
  for (const int gpus : {8, 32, 512, 4096, 100000}) {
    const Cluster cluster = build_cluster({.gpus = gpus, .needs = kCoreTier}, Random(gpus));
    EXPECT_EQ(cluster.job_hosts.size(), gpus / kGpusPerHost);
    EXPECT_EQ(cluster.switches.back().tier, Tier::kCore);
    std::set<std::tuple<bool, int, int>> places;
    for (int index = 0; index < static_cast<int>(cluster.ports.size()); ++index) {
      const Port& port = cluster.ports[index];
      ASSERT_EQ(cluster.ports[port.peer].peer, index);
      ASSERT_TRUE(places.emplace(cluster.is_nic(index), port.owner, port.number).second);
    }
  }
}

}  // namespace
}  // namespace yg::sim
