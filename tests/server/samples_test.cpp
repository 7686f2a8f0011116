#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <map>
#include <random>
#include <set>

#include "model/spelling.h"
#include "series/column.h"
#include "server/scratch_store.h"
#include "store/bytes.h"
#include "store/frame.h"
#include "store/recent_rows.h"
#include "store/series_frame.h"
#include "store/store_error.h"

namespace yg::testing {
namespace {

using Samples = std::map<std::string, std::map<int64_t, double>>;

struct SampleSink : Sink {
  SeriesId series(std::string_view name, std::span<const Label> /*labels*/) override {
    names.emplace_back(name);
    return static_cast<SeriesId>(names.size() - 1);
  }
  void sample(SeriesId id, int64_t millis, double value) override {
    samples[names[id]][millis] = value;
  }

  std::vector<std::string> names;
  Samples samples;
};

Samples samples_in(const Store& store, Interval period = {}) {
  SampleSink sink;
  EXPECT_THAT(store.replay({period}, sink), ::testing::IsEmpty());
  return sink.samples;
}

// True where the sink knew the spelling.
bool tell_sample(Sink& sink, const std::string& name, Time time, double value) {
  const Spelling spelling = spelling_of(name, 0);
  if (sink.recall(spelling, std::llround(time * 1000), value)) return true;
  const SeriesId id = sink.series(name, {});
  sink.remember(spelling, id);
  sink.sample(id, std::llround(time * 1000), value);
  return false;
}

void write_sample(ScratchStore& scratch, const std::string& name, Time time, double value) {
  scratch.write([&](Sink& sink) { tell_sample(sink, name, time, value); });
}

TEST(Column, GivesBackExactlyWhatWasPut) {
  std::mt19937_64 random(1);
  const std::vector<std::function<double()>> kinds = {
      [&] { return static_cast<double>(random() % 100); },
      [&] { return static_cast<double>(random() % 100000) / 1000 - 50; },
      [&] { return static_cast<double>(random()); },
      [&] { return std::bit_cast<double>(random()); },
      [&] { return std::array{0.0, -0.0, kForever, 5e-324, 1e300}.at(random() % 5); }};
  for (int round = 0; round < 500; ++round) {
    std::vector<double> values(1 + random() % 50);
    const auto& usual = kinds[random() % kinds.size()];
    for (double& value : values)
      value = random() % 20 == 0 ? kinds[random() % kinds.size()]() : usual();
    std::string bytes;
    put_column(bytes, values);
    std::vector<double> back(values.size());
    std::string_view rest = bytes;
    ASSERT_TRUE(take_column(rest, back));
    EXPECT_TRUE(rest.empty());
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i]) && std::isnan(back[i])) continue;
      ASSERT_EQ(back[i], values[i]);
    }
  }
}

class WithMemory : public ::testing::TestWithParam<double> {};
INSTANTIATE_TEST_SUITE_P(Seconds, WithMemory, ::testing::Values(0, 7200));

TEST_P(WithMemory, SamplesAreAllThereWhateverTheOrderOfWritesSealsAndRestarts) {
  std::mt19937 random(2);
  ScratchStore scratch({.seconds_in_memory = GetParam()});
  Samples written;
  for (int round = 0; round < 150; ++round) {
    const std::string name(1, static_cast<char>('a' + random() % 4));
    const Time time = kNoon - static_cast<double>(random() % 100) * 200;
    write_sample(scratch, name, time, time / 7);
    written[name][std::llround(time * 1000)] = time / 7;
    if (random() % 15 == 0) scratch.store->seal();
    if (random() % 15 == 0) scratch.reopen();
    if (round % 10 == 0) {
      ASSERT_EQ(samples_in(*scratch.store), written);
    }
  }
  EXPECT_EQ(samples_in(EmbeddedStore(scratch.folder, Database::Access::kRead)), written);
  const Interval period{kNoon - 9000, kNoon - 4000};
  for (auto& [name, samples] : written) {
    std::erase_if(samples, [&](auto& sample) {
      return sample.first < 1000 * period.from || sample.first > 1000 * period.to;
    });
  }
  EXPECT_EQ(samples_in(*scratch.store, period), written);
}

TEST(StoredSamples, KeepTheirSeriesThoughMemoryIsMadeCompactDuringAWrite) {
  ScratchStore scratch({.seconds_in_memory = 600});
  for (const char* name : {"a", "b", "c"}) write_sample(scratch, name, kNoon, 1);
  scratch.now += 3000;
  write_sample(scratch, "c", scratch.now, 2);
  scratch.store->seal();
  scratch.write([&](Sink& sink) {
    EXPECT_TRUE(tell_sample(sink, "b", scratch.now + 1, 3));
    scratch.store->seal();
    EXPECT_EQ(scratch.store->recent().value().series->size(), 1);
  });
  EXPECT_THAT(samples_in(*scratch.store, {scratch.now + 1}),
              ::testing::ElementsAre(::testing::Key("b")));
}

TEST(StoredSamples, OfAnImportAreInBlocksAndInMemory) {
  constexpr int64_t kSamples = 600'000;
  ScratchStore scratch({.seconds_in_memory = 3600});
  scratch.write([&](Sink& sink) {
    const SeriesId id = sink.series("a", {});
    for (int64_t i = 0; i < kSamples; ++i) sink.sample(id, std::llround(kNoon * 1000) - 20 * i, 1);
  });
  EXPECT_EQ(scratch.store->figures().blocks, 5);
  const Recent recent = scratch.store->recent().value();
  EXPECT_EQ(recent.from, kNoon - 3600);
  EXPECT_EQ((*recent.series)[0].count(), 3600 * 50 + 1);
}

TEST(StoredSamples, StayReadableAndAreSavedLaterWhereBlocksCannotBeWritten) {
  ScratchStore scratch;
  write_sample(scratch, "a", kNoon - 2, 1);
  std::filesystem::remove(scratch.folder / "blocks");
  std::ofstream(scratch.folder / "blocks") << "in the way";
  EXPECT_THROW(scratch.store->seal(), StoreError);
  write_sample(scratch, "a", kNoon - 1, 2);
  EXPECT_THROW(scratch.store->maintain(), StoreError);
  const Samples written = samples_in(*scratch.store);
  EXPECT_EQ(written.at("a").size(), 2);
  std::filesystem::remove(scratch.folder / "blocks");
  scratch.store->maintain();
  EXPECT_EQ(scratch.store->reader().number("SELECT count(*) FROM series_journal"), 0);
  scratch.reopen();
  EXPECT_EQ(samples_in(*scratch.store), written);
}

TEST(StoredSamples, ExpireAfterTheLaterOfTheirTimeAndTheirArrival) {
  constexpr double kDay = 86400;
  ScratchStore scratch({.retention = 30 * kDay});
  write_sample(scratch, "early", kNoon, 1);
  scratch.store->seal();
  scratch.now += 20 * kDay;
  write_sample(scratch, "imported", kNoon - 100 * kDay, 1);
  scratch.store->seal();
  scratch.now += 11 * kDay;
  scratch.store->maintain();
  EXPECT_THAT(samples_in(*scratch.store), ::testing::ElementsAre(::testing::Key("imported")));
  scratch.now += 20 * kDay;
  scratch.store->maintain();
  EXPECT_TRUE(std::filesystem::is_empty(scratch.folder / "blocks"));
}

TEST(StoredSamples, AJournalRecordCannotClaimVastRoom) {
  std::string record;
  put_count(record, 900'000'000);
  put_text(record, "");
  put_count(record, 0);
  RecentRows rows(1);
  EXPECT_THROW(rows.restore(compressed(record, 1)), StoreError);
  EXPECT_TRUE(rows.tracks().empty());
}

TEST(StoredSamples, NoDamageToABlockGoesUnnoticed) {
  ScratchStore scratch;
  for (int i = 0; i < 5; ++i) write_sample(scratch, "a", kNoon - 10 - i, i);
  scratch.store->seal();
  const Samples written = samples_in(*scratch.store);
  const std::filesystem::path path = list_blocks(scratch.folder / "blocks").at(0).path;
  const std::string sound(std::istreambuf_iterator<char>(std::ifstream(path).rdbuf()), {});
  for (size_t at = 0; at < sound.size(); ++at) {
    std::string flipped = sound;
    flipped[at] ^= 0x10;
    for (const std::string& damaged : {flipped, sound.substr(0, at)}) {
      std::ofstream(path) << damaged;
      SampleSink sink;
      if (scratch.store->replay({}, sink).empty()) {
        EXPECT_EQ(sink.samples, written) << at;
      }
    }
  }
}

TEST(Frames, ThatRepeatTheLastSamplesLeaveASeriesInOrder) {
  const auto load_in_turn = [](const std::vector<std::map<int64_t, double>>& frames) {
    SeriesStore loaded;
    for (const auto& samples : frames) {
      SeriesStore store;
      Series& series = store[store.intern(store.metric("a"), store.label_set(""))];
      for (const auto& [millis, value] : samples) series.append(millis, value);
      SeriesFrameWriter frame;
      series.close(store.timelines(), [&](const Timeline& timeline, std::string_view column) {
        frame.add(series, timeline, column);
      });
      load_series_frame(frame.take(), {}, loaded);
    }
    std::vector<double> values;
    for (const Sample& sample : loaded[0].samples()) values.push_back(sample.value);
    return std::pair(values, loaded[0].is_disordered());
  };
  using ::testing::ElementsAre;
  using ::testing::Pair;
  EXPECT_THAT(load_in_turn({{{10, 1}, {20, 2}}, {{20, 2}}, {{10, 1}, {20, 2}, {30, 3}}}),
              Pair(ElementsAre(1, 2, 3), false));
  EXPECT_THAT(load_in_turn({{{10, 1}, {20, 2}}, {{10, 1}, {15, 9}, {20, 5}}}),
              Pair(ElementsAre(1, 9, 5), true));
}

TEST(Frames, RowsThatTakeNoBytesTakeNoMemory) {
  std::string bytes;
  put_count(bytes, 1);
  put_text(bytes, "mup");
  put_count(bytes, 100'000'000);
  for (const double value : {5.0, 7.0}) put_column(bytes, std::span(&value, 1));
  std::vector<double> numbers;
  unpack_frame(compressed(bytes, 1), [&](const TrackPiece& piece) {
    numbers.assign(piece.numbers.begin(), piece.numbers.end());
  });
  EXPECT_THAT(numbers, ::testing::ElementsAre(5, 7));
}

}  // namespace
}  // namespace yg::testing
