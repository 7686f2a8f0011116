#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/intake.h"
#include "store/fact.h"
#include "store/track.h"

namespace yg {

class SpellingTable;

// One reading, made ready for the store before any lock is taken.
class Batch final : public Sink {
 public:
  using SeriesFilter = std::function<bool(std::string_view name, std::span<const Label> labels)>;
  // Later times are a wrong clock or zone, and would move "now" for every job.
  static constexpr double kMostSecondsAhead = 600;
  static constexpr size_t kLongestKey = size_t{16} << 10;
  static constexpr size_t kMostNumbers = 400'000'000;

  // A sample of a series that the store has.
  struct Recalled {
    SeriesId series = 0;
    int64_t millis = 0;
    double value = 0;
  };
  struct Lesson {
    Spelling spelling;
    // A place in `tracks`, or kUnwantedSeries.
    SeriesId track = 0;
  };

  struct Content {
    Delivery delivery;
    // Every row has a time.
    std::vector<Track> tracks;
    size_t numbers = 0;
    // Null, and the next two empty, for a store that knows no spellings.
    std::shared_ptr<const SpellingTable> spellings;
    std::vector<Recalled> recalled;
    std::vector<Lesson> lessons;
    // The first and last time in the tracks and the recalled samples.
    Interval rows = kNever;
    std::vector<Fact> facts;
    // By job, and under "" for all: the first and last time.
    std::map<std::string, Interval, std::less<>> spans;
    // Why some of it was left out.
    std::vector<std::string> refusals;

    // Takes the rows of another, which has the same spellings and no facts.
    void absorb(Content& other);
  };

  Batch(Delivery delivery, SeriesFilter wanted, Time now,
        std::shared_ptr<const SpellingTable> spellings = nullptr);

  // The same series may get several ids. Beyond kMostNumbers, these throw std::length_error,
  // which readers let through.
  SeriesId series(std::string_view name, std::span<const Label> labels) override;
  void sample(SeriesId series, int64_t unix_millis, double value) override;
  bool recall(Spelling spelling, int64_t unix_millis, double value) override;
  void remember(Spelling spelling, SeriesId series) override;
  void add(const StepRecord& step) override;
  void add(const CollectiveFact& fact) override;
  void add(const JobEvent& event) override;
  void add(const CollectiveDump& dump) override;
  void add(const JobRecord& job) override;
  void add(const HostEvent& event) override { keep(fact_of(event)); }
  void add(const Cable& cable) override { keep(fact_of(cable)); }
  void add(const ClusterFact& fact) override { keep(fact_of(fact)); }
  void add(const NodeTopology& topology) override { keep(fact_of(topology)); }

  Content finish() &&;

 private:
  bool admits(Time time);
  void count(size_t numbers);
  void keep(Fact fact);
  void keep(const Track& rows);
  void note_span(std::string_view job, Interval times);
  void set_aside_undated();
  void drop_empty_tracks();
  void note_rows(std::string_view job, Interval times);
  [[nodiscard]] double millis_of(int64_t unix_millis) const;

  SeriesFilter wanted_;
  Time now_;
  Content content_;
  std::unordered_map<std::string, size_t> places_;
  size_t next_spelling_ = 0;
  uint64_t future_ = 0;
  Time farthest_ = 0;
  uint64_t ancient_ = 0;
  uint64_t overlong_ = 0;
  // The track that was last added to.
  size_t latest_ = SIZE_MAX;
};

}  // namespace yg
