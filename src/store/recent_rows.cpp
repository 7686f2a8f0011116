#include "store/recent_rows.h"

#include <utility>

#include "store/bytes.h"
#include "store/store_error.h"

namespace yg {

RecentRows::Change RecentRows::plan(std::span<const Track> tracks, size_t most_tracks) const {
  constexpr int kFastestLevel = 1;
  Change change;
  change.places.reserve(tracks.size());
  decltype(places_) added;
  std::string record;
  for (const Track& track : tracks) {
    size_t place = kRefused;
    bool is_new = false;
    if (const auto known = places_.find(track.key); known != places_.end()) {
      place = known->second;
    } else if (const auto again = added.find(track.key); again != added.end()) {
      place = again->second;
    } else if (tracks_.size() + added.size() < most_tracks) {
      place = tracks_.size() + added.size();
      added.emplace(track.key, place);
      is_new = true;
    }
    change.places.push_back(place);
    if (place == kRefused) {
      ++change.refused;
      continue;
    }
    put_count(record, place);
    put_text(record, is_new ? std::string_view(track.key) : "");
    put_count(record, track.numbers.size());
    for (const double number : track.numbers) put_double(record, number);
  }
  if (!record.empty()) change.record = compressed(record, kFastestLevel);
  return change;
}

void RecentRows::apply(const Change& change, std::span<const Track> tracks) {
  for (size_t i = 0; i < tracks.size(); ++i) {
    const size_t place = change.places[i];
    if (place == kRefused) continue;
    if (place == tracks_.size())
      places_.emplace(tracks_.emplace_back(Track{tracks[i].key}).key, place);
    std::vector<double>& numbers = tracks_[place].numbers;
    numbers.insert(numbers.end(), tracks[i].numbers.begin(), tracks[i].numbers.end());
    numbers_ += tracks[i].numbers.size();
  }
}

void RecentRows::take_series(const std::function<void(const Track&)>& take) {
  for (Track& track : tracks_) {
    if (!is_series(track.key)) continue;
    take(track);
    numbers_ -= std::exchange(track.numbers, {}).size();
  }
}

void RecentRows::restore(std::string_view record) {
  // Places rise by one, except over those that a damaged record named.
  constexpr uint64_t kMostSkipped = 1'000'000;
  const std::string bytes = decompressed(record);
  bool orphans = false;
  for (ByteReader in(bytes); in.left() > 0;) {
    const uint64_t place = in.count();
    const std::string_view key = in.text();
    const uint64_t size = in.count();
    if (place > tracks_.size() + kMostSkipped || size > in.left())
      throw StoreError("a count is wrong");
    if (place >= tracks_.size()) tracks_.resize(place + 1);
    Track& track = tracks_[place];
    if (!key.empty()) track.key = key;
    if (track.key.empty()) {
      orphans = true;
      in.take(size * sizeof(double));
      continue;
    }
    if (size % row_width(track.key) != 0 || size * sizeof(double) > in.left())
      throw StoreError("a row is not whole");
    for (uint64_t i = 0; i < size; ++i) track.numbers.push_back(in.real());
    numbers_ += size;
  }
  if (orphans) throw StoreError("some of its series were named in a damaged record");
}

}  // namespace yg
