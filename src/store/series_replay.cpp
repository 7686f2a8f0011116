#include "store/series_replay.h"

#include <cmath>

#include "store/series_frame.h"
#include "store/track.h"

namespace yg {

OpenSamples::OpenSamples(std::shared_ptr<const SeriesStore> store) : store_(std::move(store)) {
  for (const Series* series : store_->to_tend()) {
    const size_t start = bytes_.size();
    series->copy_open(bytes_);
    if (bytes_.size() > start) ends_.emplace_back(series, bytes_.size());
  }
}

void OpenSamples::append_to(SeriesStore& into, Interval period) const {
  const LabelSet* known = nullptr;
  const LabelSet* labels = nullptr;
  size_t start = 0;
  for (const auto& [series, end] : ends_) {
    if (std::exchange(known, &series->labels()) != &series->labels())
      labels = &into.label_set(known->text);
    into[into.intern(into.metric(series->name()), *labels)].append_copied(
        std::string_view(bytes_).substr(start, end - start), period);
    start = end;
  }
}

void append_piece(const TrackPiece& piece, Interval period, SeriesStore& into) {
  const auto [name, labels] = split_series_key(piece.key);
  SeriesId id = kUnwantedSeries;
  for (size_t at = 0; at < piece.numbers.size(); at += 2) {
    const double millis = piece.numbers[at];
    if (!(millis / 1000 >= period.from && millis / 1000 <= period.to &&
          std::abs(millis) < kFarthestStoredMillis))
      continue;
    if (id == kUnwantedSeries) id = into.intern(into.metric(name), into.label_set(labels));
    into.append(id, static_cast<int64_t>(millis), piece.numbers[at + 1]);
  }
}

void tell_series(const SeriesStore& store, Sink& sink) {
  const SeriesList list = store.list(false);
  std::vector<Label> labels;
  std::vector<Sample> samples;
  for (const SeriesList::Group& group : list.groups()) {
    labels.clear();
    group.labels->each([&](Label label) { labels.push_back(label); });
    for (const SeriesList::Entry& entry : group.entries) {
      const SeriesId id = sink.series(entry.metric->name, labels);
      if (id == kUnwantedSeries) continue;
      entry.series->read({}, samples);
      for (const Sample& sample : samples)
        sink.sample(id, std::llround(sample.time * 1000), sample.value);
    }
  }
}

}  // namespace yg
