#include "store/track.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <compare>
#include <optional>

#include "series/labels.h"
#include "store/store_error.h"

namespace yg {
namespace {

// Stored, so the letters stay, as do the orders of texts and numbers below.
constexpr char kSeriesTrack = 'm';
constexpr char kStepTrack = 's';
constexpr char kHeartbeatTrack = 'h';
constexpr char kCallTrack = 'c';

void add_part(std::string& key, std::string_view text) {
  key += text.substr(0, text.find('\0'));
  key += '\0';
}

void add_part(std::string& key, std::optional<int64_t> number) {
  add_part(key, number ? fmt::to_string(*number) : std::string());
}

std::string key_of(char kind, const auto&... parts) {
  std::string key(1, kind);
  (add_part(key, parts), ...);
  return key;
}

class KeyParts {
 public:
  explicit KeyParts(std::string_view key) : rest_(key.substr(1)) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  std::string_view text() {
    const std::string_view part = rest_.substr(0, rest_.find('\0'));
    rest_.remove_prefix(std::min(rest_.size(), part.size() + 1));
    return part;
  }
  template <typename Number = int>
  std::optional<Number> number() {
    const std::string_view part = text();
    Number value = 0;
    const bool read =
        std::from_chars(part.data(), part.data() + part.size(), value).ec == std::errc();
    return read ? std::optional(value) : std::nullopt;
  }

 private:
  std::string_view rest_;
};

std::optional<int64_t> whole_of(double number) {
  constexpr double kLargest = 9e18;
  return std::abs(number) < kLargest ? std::optional(static_cast<int64_t>(number)) : std::nullopt;
}

template <typename Visit>
void each_row(const Track& track, const Visit& visit) {
  const size_t width = row_width(track.key);
  for (size_t at = 0; at < track.numbers.size(); at += width)
    visit(std::span(track.numbers).subspan(at, width));
}

// With no numbers yet.
StepRecord step_of_key(std::string_view key) {
  KeyParts parts(key);
  return {.job = parts.text(),
          .host = parts.text(),
          .gpu_uuid = parts.text(),
          .checkpoint_path = parts.text(),
          .attempt = parts.number(),
          .rank = parts.number(),
          .world_size = parts.number(),
          .stage = parts.number(),
          .gpu = parts.number(),
          .from_log = parts.number() == 1};
}

void fill_in(StepRecord& step, std::span<const double> row) {
  step.time = row[0];
  step.step = whole_of(row[1]).value_or(0);
  step.step_s = row[2];
  step.compute_s = row[3];
  step.comm_s = row[4];
  step.data_s = row[5];
  step.checkpoint_s = row[6];
  step.work = row[7];
  step.flops = row[8];
  step.gc_s = row[9];
}

void replay_steps(const Track& track, Sink& sink) {
  StepRecord step = step_of_key(track.key);
  each_row(track, [&](std::span<const double> row) {
    fill_in(step, row);
    sink.add(step);
  });
}

void replay_heartbeats(const Track& track, Sink& sink) {
  KeyParts parts(track.key);
  CollectiveFact fact{std::string(parts.text()), Heartbeat()};
  auto& beat = std::get<Heartbeat>(fact.what);
  beat.host = parts.text();
  beat.rank = parts.number().value_or(0);
  beat.phase = parts.text();
  each_row(track, [&](std::span<const double> row) {
    beat.time = row[0];
    beat.step = whole_of(row[1]);
    beat.since = std::isnan(row[2]) ? std::nullopt : std::optional(row[2]);
    sink.add(fact);
  });
}

void replay_calls(const Track& track, Sink& sink) {
  KeyParts parts(track.key);
  CollectiveFact fact{std::string(parts.text()), CollectiveTimings()};
  auto& timings = std::get<CollectiveTimings>(fact.what);
  timings.host = parts.text();
  timings.communicator = parts.text();
  timings.function = parts.text();
  timings.rank = parts.number().value_or(0);
  timings.size = parts.number().value_or(0);
  timings.hosts = parts.number().value_or(0);
  timings.pid = parts.number<int64_t>().value_or(0);
  each_row(track, [&](std::span<const double> row) {
    timings.calls.push_back({whole_of(row[1]).value_or(0), row[0], row[2], row[3]});
  });
  sink.add(fact);
}

}  // namespace

size_t row_width(std::string_view key) {
  switch (key.empty() ? '\0' : key.front()) {
    case kSeriesTrack:
      return 2;
    case kHeartbeatTrack:
      return 3;
    case kCallTrack:
      return 4;
    case kStepTrack:
      return 10;
    default:
      throw StoreError("a key is of no known kind");
  }
}

bool is_series(std::string_view key) { return key.starts_with(kSeriesTrack); }

bool holds_steps(std::string_view key) { return key.starts_with(kStepTrack); }

bool holds_calls(std::string_view key) { return key.starts_with(kCallTrack); }

double ticks_per_second(std::string_view key) { return is_series(key) ? 1000 : 1; }

std::string_view job_of_track(std::string_view key) {
  return is_series(key) ? "" : KeyParts(key).text();
}

std::string_view origin_of_track(std::string_view key) {
  KeyParts parts(key);
  parts.text();
  if (!is_series(key)) return parts.text();
  std::string_view origin;
  while (!parts.done()) {
    const std::string_view name = parts.text();
    const std::string_view value = parts.text();
    if (name == "instance") return value;
    if (name == "Hostname" || name == "__host_hint__") origin = value;
  }
  return origin;
}

std::string series_key(std::string_view name, std::span<const Label> labels) {
  std::vector<Label> sorted;
  if (!std::ranges::is_sorted(labels, {}, &Label::name)) {
    sorted.assign(labels.begin(), labels.end());
    std::ranges::sort(sorted, {}, &Label::name);
    labels = sorted;
  }
  size_t size = name.size() + 2;
  for (const Label& label : labels) size += label.name.size() + label.value.size() + 2;
  std::string key;
  key.reserve(size);
  key += kSeriesTrack;
  add_part(key, name);
  for (const Label& label : labels) {
    if (label.value.empty()) continue;
    add_part(key, label.name);
    add_part(key, label.value);
  }
  return key;
}

std::pair<std::string_view, std::string_view> split_series_key(std::string_view key) {
  const size_t end = key.find('\0');
  if (end == std::string_view::npos || !is_label_text(key.substr(end + 1)))
    throw StoreError("a series' key is wrong");
  return {key.substr(1, end - 1), key.substr(end + 1)};
}

Track track_of(const StepRecord& step, std::string_view job) {
  return {key_of(kStepTrack, job, step.host, step.gpu_uuid, step.checkpoint_path, step.attempt,
                 step.rank, step.world_size, step.stage, step.gpu, step.from_log ? 1 : 0),
          {step.time, static_cast<double>(step.step), step.step_s, step.compute_s, step.comm_s,
           step.data_s, step.checkpoint_s, step.work, step.flops, step.gc_s}};
}

Track track_of(const Heartbeat& beat, std::string_view job) {
  return {key_of(kHeartbeatTrack, job, beat.host, beat.rank, beat.phase),
          {beat.time, beat.step ? static_cast<double>(*beat.step) : kNoValue,
           beat.since.value_or(kNoValue)}};
}

Track track_of(const CollectiveTimings& timings, std::string_view job) {
  Track track{key_of(kCallTrack, job, timings.host, timings.communicator, timings.function,
                     timings.rank, timings.size, timings.hosts, timings.pid)};
  for (const CollectiveTimings::Call& call : timings.calls) {
    track.numbers.insert(track.numbers.end(),
                         {call.time, static_cast<double>(call.sequence), call.bytes, call.seconds});
  }
  return track;
}

bool is_tidy(const Track& track) {
  const size_t width = row_width(track.key);
  for (size_t at = width; at < track.numbers.size(); at += width) {
    if (!(track.numbers[at - width] < track.numbers[at])) return false;
  }
  return true;
}

void tidy_rows(Track& track) {
  if (is_tidy(track)) return;
  using Row = std::span<const double>;
  const auto before = [](Row a, Row b) {
    return std::ranges::lexicographical_compare(
        a, b, [](double x, double y) { return std::isnan(y) ? !std::isnan(x) : x < y; });
  };
  std::vector<Row> rows;
  each_row(track, [&](Row row) { rows.push_back(row); });
  std::ranges::sort(rows, before);
  std::vector<double> numbers;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || before(rows[i - 1], rows[i]))
      numbers.insert(numbers.end(), rows[i].begin(), rows[i].end());
  }
  track.numbers = std::move(numbers);
}

SeriesId announce_series(std::string_view key, Sink& sink) {
  KeyParts parts(key);
  const std::string_view name = parts.text();
  std::vector<Label> labels;
  while (!parts.done()) labels.push_back({parts.text(), parts.text()});
  return sink.series(name, labels);
}

void append_steps(std::string_view key, std::span<const double> rows, StepTables& tables) {
  StepRecord step = step_of_key(key);
  const size_t width = row_width(key);
  std::vector<RankStep> steps;
  steps.reserve(rows.size() / width);
  for (size_t at = 0; at < rows.size(); at += width) {
    fill_in(step, rows.subspan(at, width));
    steps.push_back(rank_step_of(step));
  }
  tables[std::string(step.job)].append(step, steps);
}

void replay_track(const Track& track, Sink& sink) {
  if (holds_steps(track.key)) {
    replay_steps(track, sink);
  } else if (track.key.starts_with(kHeartbeatTrack)) {
    replay_heartbeats(track, sink);
  } else if (track.key.starts_with(kCallTrack)) {
    replay_calls(track, sink);
  } else if (const SeriesId id = announce_series(track.key, sink); id != kUnwantedSeries) {
    each_row(track, [&](std::span<const double> row) {
      sink.sample(id, whole_of(row[0]).value_or(kNoTimestamp), row[1]);
    });
  }
}

}  // namespace yg
