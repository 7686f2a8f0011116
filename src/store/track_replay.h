#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "store/frame.h"
#include "store/track.h"

namespace yg {

// Gathers the pieces of tracks from blocks and heads, and tells a sink their rows of one period.
class TrackReplay {
 public:
  // About 5 GB, in a snapshot.
  static constexpr size_t kMostNumbers = 600'000'000;

  // Both ends of `period` are inside.
  TrackReplay(Interval period, Sink& sink) : period_(period), sink_(sink) {}

  // Throws InputError beyond kMostNumbers.
  void add(const TrackPiece& piece);
  // Returns the jobs that had rows.
  std::set<std::string> finish() &&;

 private:
  Track& gathered(std::string_view key);

  Interval period_;
  Sink& sink_;
  // They wait, to be rid of repeats.
  std::deque<Track> tracks_;
  boost::unordered_flat_map<std::string_view, Track*, std::hash<std::string_view>> by_key_;
  size_t numbers_ = 0;
};

}  // namespace yg
