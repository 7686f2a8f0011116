#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/track.h"

namespace yg {

// A head: the rows of jobs that came since the last block was written. A journal record names a
// track by its place here, and gives its key only the first time, so each head has an epoch of the
// journal to itself.
class RecentRows {
 public:
  // What adding some tracks would do.
  struct Change {
    std::string record;
    // For each track. kRefused where there is no room for another.
    std::vector<size_t> places;
    size_t refused = 0;
  };
  static constexpr size_t kRefused = SIZE_MAX;

  explicit RecentRows(int64_t epoch) : epoch_(epoch) {}

  // Changes nothing, since the record may fail to be written.
  [[nodiscard]] Change plan(std::span<const Track> tracks, size_t most_tracks) const;
  void apply(const Change& change, std::span<const Track> tracks);
  // Throws StoreError for a record that is damaged, or follows one that was.
  void restore(std::string_view record);

  // Records of format version 1 also hold series. This hands them over, and leaves them empty.
  void take_series(const std::function<void(const Track&)>& take);

  [[nodiscard]] int64_t epoch() const { return epoch_; }
  [[nodiscard]] const std::deque<Track>& tracks() const { return tracks_; }
  [[nodiscard]] size_t numbers() const { return numbers_; }

 private:
  int64_t epoch_;
  std::deque<Track> tracks_;
  boost::unordered_flat_map<std::string_view, size_t, std::hash<std::string_view>> places_;
  size_t numbers_ = 0;
};

}  // namespace yg
