#include "store/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "store/frame.h"
#include "store/spelling_table.h"

namespace yg {
namespace {

template <typename Observation>
Observation with_job(Observation observation, const std::string& job) {
  if (observation.job.empty()) observation.job = job;
  return observation;
}

// Takes the rows with no time out of a track.
Track take_undated_rows(Track& track, size_t width) {
  Track undated;
  size_t kept = 0;
  for (size_t at = 0; at < track.numbers.size(); at += width) {
    const auto row = std::span(track.numbers).subspan(at, width);
    if (std::isnan(row.front())) {
      undated.numbers.insert(undated.numbers.end(), row.begin(), row.end());
      continue;
    }
    if (kept != at) std::ranges::copy(row, &track.numbers[kept]);
    kept += width;
  }
  track.numbers.resize(kept);
  if (!undated.numbers.empty()) undated.key = track.key;
  return undated;
}

}  // namespace

void Batch::Content::absorb(Content& other) {
  for (Lesson lesson : other.lessons) {
    if (lesson.track != kUnwantedSeries) lesson.track += static_cast<SeriesId>(tracks.size());
    lessons.push_back(lesson);
  }
  std::ranges::move(other.tracks, std::back_inserter(tracks));
  recalled.insert(recalled.end(), other.recalled.begin(), other.recalled.end());
  numbers += other.numbers;
  rows.widen_to(other.rows);
  for (const auto& [job, times] : other.spans)
    spans.try_emplace(job, times).first->second.widen_to(times);
}

Batch::Batch(Delivery delivery, SeriesFilter wanted, Time now,
             std::shared_ptr<const SpellingTable> spellings)
    : wanted_(std::move(wanted)),
      now_(now),
      content_{.delivery = std::move(delivery), .spellings = std::move(spellings)} {}

bool Batch::admits(Time time) {
  if (time > now_ + kMostSecondsAhead) {
    ++future_;
    farthest_ = std::max(farthest_, time);
    return false;
  }
  if (time < 0) ++ancient_;
  return !(time < 0);
}

void Batch::count(size_t numbers) {
  content_.numbers += numbers;
  if (content_.numbers > kMostNumbers) {
    throw std::length_error(
        fmt::format("one write may hold {} samples at most; split it", kMostNumbers / 2));
  }
}

SeriesId Batch::series(std::string_view name, std::span<const Label> labels) {
  if (!wanted_(name, labels)) return kUnwantedSeries;
  std::string key = series_key(name, labels);
  if (key.size() > kLongestKey) {
    ++overlong_;
    return kUnwantedSeries;
  }
  count(key.size() / sizeof(double));
  content_.tracks.push_back({std::move(key)});
  return static_cast<SeriesId>(content_.tracks.size() - 1);
}

double Batch::millis_of(int64_t unix_millis) const {
  return unix_millis != kNoTimestamp ? static_cast<double>(unix_millis)
                                     : std::round(content_.delivery.time.value_or(kNoValue) * 1000);
}

bool Batch::recall(Spelling spelling, int64_t unix_millis, double value) {
  // What comes beyond this is an import, and goes straight to blocks.
  constexpr size_t kMostRecalled = 2'000'000;
  const double millis = millis_of(unix_millis);
  if (!content_.spellings || std::isnan(millis) || content_.recalled.size() >= kMostRecalled)
    return false;
  const std::optional<SeriesId> series = content_.spellings->find(spelling, next_spelling_);
  if (!series) return false;
  // A usual request of remote write.
  if (content_.recalled.empty()) content_.recalled.reserve(2000);
  if (*series != kUnwantedSeries && std::isfinite(value) && admits(millis / 1000))
    content_.recalled.push_back({*series, static_cast<int64_t>(millis), value});
  return true;
}

void Batch::remember(Spelling spelling, SeriesId series) {
  // A series that was left out must be refused aloud each time.
  if (!content_.spellings || (series == kUnwantedSeries && overlong_ > 0)) return;
  count(sizeof(Lesson) / sizeof(double));
  content_.lessons.push_back({spelling, series});
}

void Batch::sample(SeriesId series, int64_t unix_millis, double value) {
  const double millis = millis_of(unix_millis);
  // Prometheus marks the end of a series with a NaN.
  if (!std::isfinite(value) || !admits(millis / 1000)) return;
  count(2);
  std::vector<double>& numbers = content_.tracks[series].numbers;
  numbers.insert(numbers.end(), {millis, value});
}

void Batch::keep(const Track& rows) {
  if (rows.key.size() > kLongestKey) {
    ++overlong_;
    return;
  }
  if (latest_ == SIZE_MAX || content_.tracks[latest_].key != rows.key) {
    const auto [place, added] = places_.try_emplace(rows.key, content_.tracks.size());
    if (added) {
      content_.tracks.push_back({rows.key});
      count(rows.key.size() / sizeof(double));
    }
    latest_ = place->second;
  }
  count(rows.numbers.size());
  std::vector<double>& numbers = content_.tracks[latest_].numbers;
  const size_t width = row_width(rows.key);
  for (size_t at = 0; at < rows.numbers.size(); at += width) {
    const auto row = std::span(rows.numbers).subspan(at, width);
    if (admits(row.front())) numbers.insert(numbers.end(), row.begin(), row.end());
  }
}

void Batch::keep(Fact fact) {
  // An allocation's end, or a state's, may be planned. Whatever else is ahead has a wrong clock.
  const Time start = std::isfinite(fact.valid.from) ? fact.valid.from : kNoValue;
  if (!admits(start)) return;
  for (const Time time : {fact.valid.from, fact.valid.to}) {
    if (std::isfinite(time) && time <= now_ + kMostSecondsAhead) note_span(fact.job, {time, time});
  }
  count(fact.body.size() / sizeof(double));
  content_.facts.push_back(std::move(fact));
}

void Batch::note_span(std::string_view job, Interval times) {
  for (const std::string_view name : {job, std::string_view()}) {
    auto known = content_.spans.find(name);
    if (known == content_.spans.end()) known = content_.spans.emplace(name, times).first;
    known->second.widen_to(times);
  }
}

void Batch::add(const StepRecord& step) {
  keep(track_of(step, step.job.empty() ? content_.delivery.job : step.job));
}

void Batch::add(const JobEvent& event) { keep(fact_of(with_job(event, content_.delivery.job))); }

void Batch::add(const CollectiveDump& dump) {
  keep(fact_of(with_job(dump, content_.delivery.job)));
}

void Batch::add(const JobRecord& job) {
  keep(fact_of(job));
  const auto span = content_.spans.find(job.id);
  if (span == content_.spans.end()) return;
  for (const std::string& alias : job.aliases) note_span(alias, span->second);
}

void Batch::add(const CollectiveFact& fact) {
  const std::string& job = fact.job.empty() ? content_.delivery.job : fact.job;
  const auto* beat = std::get_if<Heartbeat>(&fact.what);
  if (const auto* timings = std::get_if<CollectiveTimings>(&fact.what)) {
    keep(track_of(*timings, job));
  } else if (beat != nullptr && beat->stack.empty()) {
    keep(track_of(*beat, job));
  } else {
    keep(fact_of(with_job(fact, job)));
  }
}

void Batch::set_aside_undated() {
  std::map<std::string, std::vector<Track>> by_job;
  for (Track& track : content_.tracks) {
    Track undated = take_undated_rows(track, row_width(track.key));
    if (!undated.key.empty())
      by_job[std::string(job_of_track(track.key))].push_back(std::move(undated));
  }
  for (const auto& [job, tracks] : by_job) {
    std::vector<TrackPiece> pieces;
    for (const Track& track : tracks) pieces.push_back({track.key, track.numbers});
    content_.facts.push_back({.kind = kUndatedRows, .job = job, .body = pack_frame(pieces)});
  }
}

void Batch::drop_empty_tracks() {
  std::vector<Track>& tracks = content_.tracks;
  std::erase_if(content_.lessons, [&](const Lesson& lesson) {
    return lesson.track != kUnwantedSeries && tracks[lesson.track].numbers.empty();
  });
  std::vector<SeriesId> places(tracks.size());
  for (size_t i = 1; i < tracks.size(); ++i)
    places[i] = places[i - 1] + (tracks[i - 1].numbers.empty() ? 0 : 1);
  for (Lesson& lesson : content_.lessons) {
    if (lesson.track != kUnwantedSeries) lesson.track = places[lesson.track];
  }
  std::erase_if(tracks, [](const Track& track) { return track.numbers.empty(); });
}

void Batch::note_rows(std::string_view job, Interval times) {
  note_span(job, times);
  content_.rows.widen_to(times);
}

Batch::Content Batch::finish() && {
  set_aside_undated();
  drop_empty_tracks();
  if (!content_.recalled.empty()) {
    const auto [first, last] = std::ranges::minmax(content_.recalled, {}, &Recalled::millis);
    note_rows("",
              {static_cast<double>(first.millis) / 1000, static_cast<double>(last.millis) / 1000});
  }
  content_.numbers = 0;
  for (const Track& track : content_.tracks) {
    Interval times = kNever;
    const size_t width = row_width(track.key);
    for (size_t at = 0; at < track.numbers.size(); at += width) {
      times.widen_to(track.numbers[at]);
    }
    const double ticks = ticks_per_second(track.key);
    note_rows(job_of_track(track.key), {times.from / ticks, times.to / ticks});
    content_.numbers += track.numbers.size();
  }
  std::vector<std::string>& refusals = content_.refusals;
  if (future_ > 0) {
    refusals.push_back(
        fmt::format("left out {} samples or records from the future, up to {} ahead of this host's "
                    "clock; check the sender's clock and time zone",
                    future_, describe_duration(farthest_ - now_)));
  }
  if (ancient_ > 0)
    refusals.push_back(fmt::format("left out {} samples or records from before 1970", ancient_));
  if (overlong_ > 0)
    refusals.push_back(
        fmt::format("left out {} series whose labels take over {} bytes", overlong_, kLongestKey));
  return std::move(content_);
}

}  // namespace yg
