#include "store/track_replay.h"

#include <fmt/core.h>

#include "model/error.h"

namespace yg {

Track& TrackReplay::gathered(std::string_view key) {
  if (const auto known = by_key_.find(key); known != by_key_.end()) return *known->second;
  Track& track = tracks_.emplace_back(Track{std::string(key)});
  by_key_.emplace(track.key, &track);
  return track;
}

void TrackReplay::add(const TrackPiece& piece) {
  const size_t width = row_width(piece.key);
  const double ticks = ticks_per_second(piece.key);
  const auto is_inside = [&](size_t at) {
    const Time time = piece.numbers[at] / ticks;
    return time >= period_.from && time <= period_.to;
  };
  for (size_t from = 0, to = 0; from < piece.numbers.size(); from = to + width) {
    for (to = from; to < piece.numbers.size() && is_inside(to);) to += width;
    if (to == from) continue;
    const auto rows = piece.numbers.subspan(from, to - from);
    if (steps_ != nullptr && holds_steps(piece.key)) {
      append_steps(piece.key, rows, *steps_);
    } else {
      std::vector<double>& numbers = gathered(piece.key).numbers;
      numbers.insert(numbers.end(), rows.begin(), rows.end());
    }
    numbers_ += rows.size();
  }
  if (numbers_ > kMostNumbers) {
    throw InputError(fmt::format("the period holds over {} samples; ask for a shorter window",
                                 kMostNumbers / 2));
  }
}

std::set<std::string> TrackReplay::finish() && {
  std::set<std::string> jobs;
  for (Track& track : tracks_) {
    tidy_rows(track);
    replay_track(track, sink_);
    jobs.emplace(job_of_track(track.key));
    track.numbers = {};
  }
  if (steps_ != nullptr) {
    for (const auto& [job, table] : *steps_) jobs.insert(job);
  }
  return jobs;
}

}  // namespace yg
