#pragma once

// Whatever repeats over time is kept as rows of numbers under one key: a series' samples, a rank's
// steps, its heartbeats, and its collective calls.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/sink.h"
#include "series/step_table.h"

namespace yg {

struct Track {
  // A letter for its kind, then texts that each end in NUL.
  std::string key;
  // Row after row. The first number of each is its time, or NaN.
  std::vector<double> numbers;
};

// These throw StoreError for a key of no known kind.
size_t row_width(std::string_view key);
// What a row's first number is divided by, to give seconds.
double ticks_per_second(std::string_view key);
// Empty for a series.
std::string_view job_of_track(std::string_view key);
// The host or exporter that it came from.
std::string_view origin_of_track(std::string_view key);
bool is_series(std::string_view key);
bool holds_steps(std::string_view key);
bool holds_calls(std::string_view key);

std::string series_key(std::string_view name, std::span<const Label> labels);
// The name, and the labels as LabelSet has them. Throws StoreError for a key that is damaged.
std::pair<std::string_view, std::string_view> split_series_key(std::string_view key);
Track track_of(const StepRecord& step, std::string_view job);
// Without its stack.
Track track_of(const Heartbeat& beat, std::string_view job);
Track track_of(const CollectiveTimings& timings, std::string_view job);

// Its times rise from row to row.
bool is_tidy(const Track& track);
// Puts the rows in order of time, and drops repeats.
void tidy_rows(Track& track);

SeriesId announce_series(std::string_view key, Sink& sink);
// Tells the sink what the rows were made from.
void replay_track(const Track& track, Sink& sink);
// The same for rows of steps, straight into their job's table.
void append_steps(std::string_view key, std::span<const double> rows, StepTables& tables);

}  // namespace yg
