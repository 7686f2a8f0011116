#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "series/step_table.h"
#include "store/frame.h"
#include "store/track.h"

namespace yg {

// Gathers the pieces of tracks from blocks and heads, and tells a sink their rows of one period.
class TrackReplay {
 public:
  // About 5 GB, in a snapshot.
  static constexpr size_t kMostNumbers = 600'000'000;

  // Both ends of `period` are inside. Steps go straight into `steps`, unless that is null.
  TrackReplay(Interval period, Sink& sink, StepTables* steps = nullptr)
      : period_(period), sink_(sink), steps_(steps) {}

  // Throws InputError beyond kMostNumbers.
  void add(const TrackPiece& piece);
  // Returns the jobs that had rows.
  std::set<std::string> finish() &&;

 private:
  Track& gathered(std::string_view key);

  Interval period_;
  Sink& sink_;
  StepTables* steps_;
  // They wait, to be rid of repeats.
  std::deque<Track> tracks_;
  boost::unordered_flat_map<std::string_view, Track*, std::hash<std::string_view>> by_key_;
  size_t numbers_ = 0;
};

}  // namespace yg
