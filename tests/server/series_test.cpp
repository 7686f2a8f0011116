#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "series/column.h"
#include "series/series_store.h"
#include "series/step_run.h"
#include "series/timelines.h"
#include "store/series_journal.h"
#include "store/spelling_table.h"
#include "store/store_error.h"

namespace yg::testing {
namespace {

std::map<Time, double> by_time(const Series& series) {
  std::map<Time, double> samples;
  for (const Sample& sample : series.samples())
    EXPECT_TRUE(samples.emplace(sample.time, sample.value).second);
  return samples;
}

void expect_summed_up(const Series& series, const std::map<Time, double>& samples) {
  ASSERT_EQ(series.count(), samples.size());
  if (samples.empty()) return;
  EXPECT_EQ(series.seen(), (Interval{samples.begin()->first, samples.rbegin()->first}));
  const Summary summary = series.summary();
  std::optional<Sample> before;
  for (const auto& [time, value] : samples) {
    EXPECT_TRUE(summary.least <= value && value <= summary.greatest);
    if (before) {
      const double rise = (value - before->value) / (time - before->time);
      EXPECT_TRUE(summary.least_rise <= rise && rise <= summary.greatest_rise);
    }
    before = {time, value};
  }
}

TEST(Series, ReadsAsAMapWhateverIsAddedClosedAndForgotten) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 40; ++round) {
    SeriesStore store;
    Series& series = store[store.intern("a", {})];
    std::map<Time, double> expected;
    int64_t latest = 1'780'000'000'000;
    for (int step = 0; step < 400; ++step) {
      const bool late = round % 2 == 1 && random() % 30 == 0;
      const int64_t millis = late ? latest - 1000 * static_cast<int64_t>(random() % 900)
                                  : latest +=
                                    30'000 + round % 3 * static_cast<int64_t>(random() % 9);
      const double value =
          static_cast<double>(random() % 1000) / std::array{1.0, 1000.0, 7.0}.at(random() % 3);
      series.append(millis, value);
      double& known = expected.try_emplace(static_cast<double>(millis) / 1000, value).first->second;
      known = std::max(known, value);
      if (random() % 20 != 0) continue;
      series.close(store.timelines(), {});
      const Time cut = static_cast<double>(latest) / 1000 - 4000;
      series.forget_before(cut);
      store.timelines().sweep();
      ASSERT_LE(series.seen().from, expected.lower_bound(cut)->first);
      expected.erase(expected.begin(), expected.find(series.seen().from));
      expect_summed_up(series, expected);
    }
    ASSERT_EQ(by_time(series), expected);
    expect_summed_up(series, expected);
  }
}

// As after a restart, whose journal repeats what came while a block was being made.
TEST(Series, MakesNoSecondChunkOfWhatIsClosedAlready) {
  SeriesStore store;
  Series& series = store[store.intern("a", {})];
  for (const int64_t second : {1, 2, 3}) series.append(1000 * second, 5);
  series.close(store.timelines(), {});
  for (const int64_t second : {2, 3, 4}) series.append(1000 * second, 5);
  EXPECT_FALSE(series.is_disordered());
  std::vector<Time> closed;
  series.close(store.timelines(),
               [&](const Timeline& timeline, std::string_view) { closed = timeline.times; });
  EXPECT_THAT(closed, ::testing::ElementsAre(4));
  series.append(2000, 6);
  EXPECT_EQ(by_time(series), (std::map<Time, double>{{1, 5}, {2, 6}, {3, 5}, {4, 5}}));
}

TEST(SeriesPages, KeepEachSeriesInItsPlaceAsTheyGrowLarge) {
  constexpr size_t kCount = 140'000;
  SeriesPages pages;
  for (size_t number = 0; number < kCount; ++number) {
    pages.grow_to(number + 1);
    pages[number].set_untimed(static_cast<double>(number));
  }
  for (size_t number = 0; number < kCount; ++number) ASSERT_EQ(pages[number].untimed(), number);
}

TEST(Series, SumsUpChunksFromADiskWhetherOrNotTheyAreConstant) {
  for (const double later : {5.0, 8.0}) {
    SeriesStore store;
    Series& series = store[store.intern("a", {})];
    for (const Sample sample : {Sample{1, 5}, Sample{3, later}}) {
      std::string column;
      put_column(column, std::array{sample.value, sample.value});
      series.add_chunk(store.timelines().intern(std::array{sample.time, sample.time + 1}), column);
    }
    expect_summed_up(series, {{1, 5}, {2, 5}, {3, later}, {4, later}});
    EXPECT_EQ(series.summary().greatest, later);
    EXPECT_EQ(series.interval(), 1);
  }
}

TEST(Column, GivesBackDifferencesOfEveryLength) {
  std::mt19937_64 random(6);
  for (int bits = 1; bits <= 59; ++bits) {
    std::vector<double> values(1 + random() % 40);
    for (double& value : values)
      value = static_cast<double>(random() >> (64 - bits) >> random() % 9);
    std::string bytes;
    put_column(bytes, values);
    std::vector<double> taken(values.size());
    std::string_view rest = bytes;
    ASSERT_TRUE(take_column(rest, taken));
    ASSERT_EQ(taken, values);
    ASSERT_TRUE(rest.empty());
  }
}

TEST(StepRun, SealsStepsThatComeALittleOrFarOutOfOrder) {
  std::mt19937_64 random(7);
  for (const uint64_t farthest : {1, 3, 500}) {
    StepRun run;
    std::set<int64_t> expected;
    for (int64_t next = 0; next < 500;) {
      std::vector<RankStep> some(1 + random() % 50);
      for (RankStep& step : some) {
        const int64_t number = next++ - static_cast<int64_t>(random() % farthest);
        step = {number, 6.0 * static_cast<double>(number), 6};
        expected.insert(number);
      }
      run.append(some);
    }
    const StepRun earlier = run;
    const std::vector<RankStep> as_they_came(run.begin(), run.end());
    run.seal();
    EXPECT_TRUE(std::ranges::equal(run, expected, {}, &RankStep::step));
    EXPECT_TRUE(std::ranges::equal(earlier, as_they_came, {}, &RankStep::step, &RankStep::step));
  }
}

TEST(SeriesJournal, SpellsOutAgainWhatAFailedWriteHadSpelt) {
  SeriesStore store;
  const SeriesId lost = store.intern("lost", std::array{Label{"a", "b"}});
  const SeriesId kept = store.intern("kept", {});
  SeriesJournalWriter writer;
  writer.add(store, lost, 1000, 1);
  writer.settle(false);
  writer.add(store, kept, 2000, 2);
  writer.add(store, lost, 2000, 3);
  const std::string first = writer.record();
  writer.settle(true);
  writer.add(store, lost, 3000, 4);
  const std::string second = writer.record();

  SeriesStore restored;
  SeriesJournalReader reader(restored);
  reader.restore(first);
  reader.restore(second);
  EXPECT_EQ(by_time(restored[restored.find("lost", store[lost].labels().text)]),
            (std::map<Time, double>{{2, 3}, {3, 4}}));
  EXPECT_THROW(SeriesJournalReader(restored).restore(second), StoreError);
}

TEST(SpellingTable, FindsWhatItWasToldAsItGrows) {
  std::mt19937_64 random(5);
  auto table = std::make_shared<SpellingTable>(std::make_shared<SeriesStore>());
  std::vector<Spelling> spellings;
  const auto id_of = [](SeriesId place) { return place % 3 == 0 ? kUnwantedSeries : place; };
  for (SeriesId place = 0; place < 5000; ++place) {
    if (!table->has_room(1)) table = table->copy(1, true);
    table->add(spellings.emplace_back(Spelling{random(), random()}), id_of(place));
  }
  const auto wanted = table->copy(0, false);
  size_t next = 0;
  size_t astray = 0;
  for (SeriesId place = 0; place < spellings.size(); ++place) {
    ASSERT_EQ(table->find(spellings[place], next), id_of(place));
    ASSERT_EQ(wanted->find(spellings[place], astray = random() % 6000).has_value(), place % 3 != 0);
    ASSERT_FALSE(table->find({spellings[place].low, spellings[place].high + 1}, astray = place));
  }
}

}  // namespace
}  // namespace yg::testing
