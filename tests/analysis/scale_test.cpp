// What makes the diagnosis of a large job quick must not change what it finds.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "analysis/anomaly/anomaly.h"
#include "analysis/incident.h"
#include "analysis/lanes.h"
#include "analysis/parallel.h"
#include "analysis/sampling.h"
#include "analysis/statistics.h"
#include "ingest/collector.h"
#include "sim/simulate.h"
#include "sources/files.h"

namespace yg::testing {
namespace {

using ::testing::ElementsAre;

// More than a sample.
constexpr int kManyHosts = 80;
constexpr int kManyRanks = kManyHosts * Incident::kGpusPerHost;

int rank_outside_the_sample() {
  const std::vector<size_t> sample = sample_of(kManyRanks);
  int rank = kManyRanks / 2;
  while (std::ranges::binary_search(sample, static_cast<size_t>(rank))) ++rank;
  return rank;
}

std::string gpu_of_rank(int rank) {
  return fmt::format("gpu/n{}/{}", rank / Incident::kGpusPerHost, rank % Incident::kGpusPerHost);
}

std::vector<std::string> in_words(const std::vector<Anomaly>& anomalies) {
  std::vector<std::string> words;
  words.reserve(anomalies.size());
  for (const Anomaly& one : anomalies) {
    words.push_back(fmt::format("{} {} {} {} {}", one.evidence.entity, one.summary, one.strength,
                                one.standing, fmt::join(one.excess, ",")));
  }
  return words;
}

TEST(Scale, PruningFindsWhatReadingEverySeriesFinds) {
  const Catalog catalog = Catalog::built_in();
  const std::filesystem::path root = ::testing::TempDir() + fmt::format("yg-scale-{}", getpid());
  std::filesystem::create_directories(root);
  std::mt19937 random(1);
  size_t found = 0;
  for (const std::string fault :
       {"thermal", "power-cap", "pcie-downgrade", "ecc-errors", "vanished-gpu", "memory-pressure",
        "rack-cooling", "bad-uplink", "flapping-link", "congestion", "pause-storm",
        "slow-data-drive", "slow-checkpoint-drive", "slow-object-store", "none"}) {
    const std::string folder = root / fault;
    const std::string job =
        simulate({.out = folder, .seed = random(), .gpus = 32, .minutes = 15, .fault = fault}).job;
    Collector collector(catalog);
    read_paths({&folder, 1}, {}, collector);
    const Snapshot snapshot = std::move(collector).finish(job);
    for (const Job* const subject : {snapshot.find_job(job), static_cast<const Job*>(nullptr)}) {
      const Scope scope = scope_of(snapshot, subject, {});
      // One scope serves several choices of calm bins, and remembers what it has read.
      for (int round = 0; round < 3; ++round) {
        Mask calm(scope.grid.bins, false);
        const size_t first = round == 2 ? random() % calm.size() : 0;
        for (size_t left = random() % (calm.size() - first); left > 0; --left)
          calm[first + left - 1] = true;
        const auto all = in_words(find_anomalies(scope, calm, Pruning::kNone));
        EXPECT_EQ(in_words(find_anomalies(scope, calm)), all) << fault;
        found += all.size();
      }
    }
  }
  std::filesystem::remove_all(root);
  EXPECT_GT(found, 200);
}

TEST(Scale, ALateRankIsFoundThoughItIsNotInTheSample) {
  const int late = rank_outside_the_sample();
  const auto parts = [&](int rank, int, double time) {
    return StepParts{rank == late && time > 200 ? 5.5 : 4};
  };
  const Diagnosis diagnosis = Incident(kManyHosts).scheduled().steps(parts, 400).diagnose();
  EXPECT_EQ(diagnosis.verdict, Verdict::kDegraded);
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre(gpu_of_rank(late)));
}

TEST(Scale, AThrottledGpuIsFoundThoughItIsNotInTheSample) {
  const int slow = rank_outside_the_sample();
  const auto clock = [&](int host, int gpu, double time) {
    return host * Incident::kGpusPerHost + gpu == slow && time > kOnset ? 1200 : 1980;
  };
  const Diagnosis diagnosis = Incident(kManyHosts)
                                  .scheduled()
                                  .tensor_activity(slows_down)
                                  .gpu_metric("DEV_SM_CLOCK", clock)
                                  .diagnose();
  EXPECT_THAT(entities_of(diagnosis.causes), ElementsAre(gpu_of_rank(slow)));
}

TEST(Scale, AJobThatIsExaminedOnceAnswersForEachWindow) {
  Incident incident;
  incident.scheduled().steps([](int rank, int, double time) {
    return StepParts{rank == 6 && time > 600 && time < kOnset ? 5.5 : 4};
  });
  const Snapshot snapshot = incident.snapshot();
  ExaminedJob job(snapshot, "7", {});
  EXPECT_EQ(job.diagnose(600).verdict, Verdict::kHealthy);
  const double whole = job.diagnose(std::nullopt).lost_gpu_hours.value_or(0);
  EXPECT_GT(whole, 0.4);
  EXPECT_NEAR(job.diagnose(1500).lost_gpu_hours.value_or(0), whole / 2, 0.03);
  EXPECT_EQ(job.diagnose(std::nullopt).lost_gpu_hours, whole);
}

TEST(Scale, ASampleFavoursNoPlaceInAHost) {
  for (const size_t count : {1000, 4096, 16384, 100000}) {
    const std::vector<size_t> sample = sample_of(count);
    EXPECT_EQ(std::set(sample.begin(), sample.end()).size(), kSampleSize);
    for (size_t slot = 0; slot < 8; ++slot) {
      const auto taken = std::ranges::count(sample, slot, [](size_t place) { return place % 8; });
      EXPECT_EQ(taken, kSampleSize / 8) << count;
    }
  }
}

TEST(Scale, BlocksAreCollectedInOrderAndAnErrorInOneIsThrown) {
  std::vector<size_t> all(20 * Block::kSize + 3);
  std::iota(all.begin(), all.end(), 0);
  const auto list = [](Block block, auto& found) {
    for (const size_t place : block.places()) found.push_back(place);
  };
  EXPECT_EQ(collect_from_blocks<size_t>(all.size(), list), all);
  const auto fail = [](Block block) {
    if (block.number == 11) throw std::length_error("too long");
  };
  EXPECT_THROW(for_each_block(all.size(), fail), std::length_error);
}

TEST(Scale, AQuantileIsThatOfTheSortedValues) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Values values(1 + random() % 700);
    const auto distinct = 1 + random() % 1000;
    for (double& value : values) value = static_cast<double>(random() % distinct);
    Values sorted = values;
    std::ranges::sort(sorted);
    values.insert(values.begin() + std::ssize(values) / 2, random() % 3, kNoValue);
    for (const double share : {0.0, 0.25, 0.5, 0.99, 1.0}) {
      const double place = share * static_cast<double>(sorted.size() - 1);
      const double below = sorted[static_cast<size_t>(place)];
      const double above = sorted[static_cast<size_t>(std::ceil(place))];
      ASSERT_DOUBLE_EQ(quantile(values, share),
                       below + (place - std::floor(place)) * (above - below));
    }
  }
}

TEST(Scale, MediansInLanesAreThoseOfTheRows) {
  std::mt19937 random(1);
  for (size_t size = 0; size <= 140; ++size) {
    std::vector<Lanes> rows(size);
    std::array<Values, kLanes> plain;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      for (Lanes& row : rows) {
        // The first has no gaps, and the last little else.
        row[lane] = random() % 10 < 3 * lane ? NAN : static_cast<float>(random() % 1000);
        plain[lane].push_back(row[lane]);
      }
    }
    const auto medians = LaneMedians(places_of(Mask(size, true))).of(rows);
    for (size_t lane = 0; lane < kLanes; ++lane)
      ASSERT_THAT(medians[lane], ::testing::NanSensitiveDoubleEq(median(plain[lane]))) << size;
  }
}

// A reset at the end takes it the way of any counter, and changes no bin.
TEST(Scale, APlainCounterIsResampledAsAnyOther) {
  std::mt19937 random(1);
  const auto up_to = [&](unsigned most) { return static_cast<double>(random() % most); };
  for (int round = 0; round < 300; ++round) {
    std::vector<Sample> samples = {{1000, 70000}};
    for (auto left = 1 + random() % 30; left > 0; --left)
      samples.push_back({samples.back().time + 10 + up_to(30), samples.back().value + up_to(3)});
    const Grid grid{900 + up_to(300), 5 + up_to(60), 300};
    const Values plain = resample_counter(samples, grid);
    samples.push_back({samples.back().time + 20, 0});
    const Values general = resample_counter(samples, grid);
    for (size_t bin = 0; bin < grid.bins; ++bin)
      ASSERT_THAT(plain[bin], ::testing::NanSensitiveDoubleNear(general[bin], 1e-12)) << round;
  }
}

}  // namespace
}  // namespace yg::testing
