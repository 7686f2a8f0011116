#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ingest/collector.h"
#include "store/track.h"

namespace yg {

// The steps, heartbeats and collective calls of the recent time, kept as a join takes them. Any
// thread may call any method.
class RecentJobs {
 public:
  // Steps, heartbeats and calls, of about 50 bytes each. Beyond that the oldest go early.
  static constexpr size_t kMostRows = 100'000'000;
  explicit RecentJobs(size_t most_rows = kMostRows) : most_rows_(most_rows) {}

  // As a RowFollower.
  void add(std::span<const Track> tracks, Time from);

  // It rises when rows come that a join may draw more from than that the job goes on.
  [[nodiscard]] uint64_t news() const;
  // Whether the job has a rank or a communicator that it lacked at that `news`, or has ended since.
  [[nodiscard]] bool has_changed(const Job& job, uint64_t news) const;
  [[nodiscard]] size_t runs() const;
  [[nodiscard]] std::set<std::string> names() const;

  // Returns `news` as of these rows.
  uint64_t tell(Collector& collector);
  // Gives a job of that join its present rows, where it has places for them.
  void refill(Job& job, uint64_t news);

  // Whether it is of a kind that this keeps.
  static bool keeps(const CollectiveFact& fact);

 private:
  // Each with `news` as it was once its first row had come.
  struct Beats {
    std::vector<CollectiveFact> facts;
    uint64_t born = 0;
  };
  struct Calls {
    Track track;
    uint64_t born = 0;
  };
  struct Rows {
    StepTable steps;
    // By rank, and by whether they are the plugin's. In order of time.
    std::map<std::pair<int, bool>, Beats> heartbeats;
    std::map<std::string, Calls> calls;
    uint64_t changed = 0;

    // Of the ranks and communicators that there were at that `news`.
    void tell_collectives(Sink& sink, uint64_t news);
    [[nodiscard]] size_t size() const;
    void forget_before(Time time);
  };
  class Adder;

  void forget_before(Time time);
  void keep_within_limit();
  void add_calls(const Track& track, Rows& rows);

  const size_t most_rows_;
  mutable std::mutex mutex_;
  std::map<std::string, Rows, std::less<>> jobs_;
  uint64_t news_ = 0;
  Time from_ = -kForever;
  // No fewer rows than there are, and no shorter a time than they span.
  size_t rows_ = 0;
  Interval span_ = kNever;
};

}  // namespace yg
