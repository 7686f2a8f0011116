#include "store/recent_series.h"

#include <utility>

namespace yg {

RecentSeries::Change RecentSeries::plan(Batch::Content& content, size_t others) {
  SeriesStore& store = *store_;
  Change change{.samples = std::move(content.recalled)};
  const auto is_full = [&] { return journal_.series_named() + others >= most_series_; };
  // The store was made compact after the batch was begun.
  const SeriesStore* const former = content.spellings && &content.spellings->series() != &store
                                        ? &content.spellings->series()
                                        : nullptr;
  size_t kept = 0;
  for (Batch::Recalled sample : change.samples) {
    if (former != nullptr) {
      const Series& series = (*former)[sample.series];
      sample.series =
          store.intern(store.metric(series.name()), store.label_set(series.labels().text));
    }
    if (!journal_.has_named(sample.series) && is_full()) {
      ++change.refused;
      continue;
    }
    journal_.add(store, sample.series, sample.millis, sample.value);
    change.samples[kept++] = sample;
  }
  change.samples.resize(kept);

  std::vector<SeriesId> ids(content.tracks.size(), kUnwantedSeries);
  for (size_t place = 0; place < ids.size(); ++place) {
    const Track& track = content.tracks[place];
    if (!is_series(track.key)) continue;
    const auto [name, labels] = split_series_key(track.key);
    if (is_full() && !journal_.has_named(store.find(name, labels))) {
      ++change.refused;
      continue;
    }
    ids[place] = store.intern(store.metric(name), store.label_set(labels));
    for (size_t at = 0; at < track.numbers.size(); at += 2) {
      const auto millis = static_cast<int64_t>(track.numbers[at]);
      journal_.add(store, ids[place], millis, track.numbers[at + 1]);
      change.samples.push_back({ids[place], millis, track.numbers[at + 1]});
    }
  }
  for (const Batch::Lesson& lesson : content.lessons) {
    if (lesson.track == kUnwantedSeries) {
      change.lessons.push_back(lesson);
    } else if (ids[lesson.track] != kUnwantedSeries) {
      change.lessons.push_back({lesson.spelling, ids[lesson.track]});
    }
  }
  std::erase_if(content.tracks, [](const Track& track) { return is_series(track.key); });
  change.record = journal_.record();
  return change;
}

bool RecentSeries::apply(const Change& change) {
  journal_.settle(true);
  in_epoch_ = journal_.series_named();
  SeriesStore& store = *store_;
  const std::vector<Batch::Recalled>& samples = change.samples;
  bool news = false;
  for (size_t i = 0; i < samples.size(); ++i) {
    fetch_ahead(samples.size() - i,
                [&](size_t ahead) -> const Series& { return store[samples[i + ahead].series]; });
    if (store[samples[i].series].append(samples[i].millis, samples[i].value)) news = true;
  }
  learn(change.lessons);
  return news;
}

void RecentSeries::learn(const std::vector<Batch::Lesson>& lessons) {
  // Most of what exporters offer is unwanted. What is beyond this goes the long way.
  constexpr size_t kSpellingsPerSeries = 4;
  if (lessons.empty() || spellings_->size() / kSpellingsPerSeries >= most_series_) return;
  if (!spellings_->has_room(lessons.size()))
    publish(store_, spellings_->copy(lessons.size(), true));
  for (const Batch::Lesson& lesson : lessons) spellings_->add(lesson.spelling, lesson.track);
}

void RecentSeries::begin_epoch(bool compact) {
  // Nothing tells when an unwanted series has ended, so all are forgotten now and then.
  constexpr size_t kEpochsOfUnwanted = 12;
  journal_ = {};
  in_epoch_ = 0;
  if (compact) {
    const auto alive = std::make_shared<SeriesStore>(*store_, false);
    publish(alive, std::make_shared<SpellingTable>(alive, alive->size()));
  } else if (++epochs_ % kEpochsOfUnwanted == 0) {
    publish(store_, spellings_->copy(0, false));
  }
}

void RecentSeries::publish(std::shared_ptr<SeriesStore> store,
                           std::shared_ptr<SpellingTable> spellings) {
  const std::scoped_lock lock(mutex_);
  store_.swap(store);
  spellings_.swap(spellings);
}

std::shared_ptr<SeriesStore> RecentSeries::store() const {
  const std::scoped_lock lock(mutex_);
  return store_;
}

std::shared_ptr<const SpellingTable> RecentSeries::spellings() const {
  const std::scoped_lock lock(mutex_);
  return spellings_;
}

}  // namespace yg
