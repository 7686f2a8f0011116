#include "store/series_frame.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "series/column.h"
#include "series/timelines.h"
#include "series/varint.h"
#include "store/bytes.h"
#include "store/store_error.h"

namespace yg {
namespace {

// In a list of chunks, 0 starts the next label set, and any other number is 1 more than a metric's
// place.
constexpr uint64_t kNextSet = 0;

// The part of a stored timeline that is wanted.
struct Cut {
  // Null for none.
  Timeline* timeline = nullptr;
  size_t skipped = 0;
  size_t stored = 0;
};

Cut read_timeline(ByteReader& in, const SeriesWanted& wanted, Timelines& timelines) {
  const uint64_t size = in.count();
  std::string_view column = in.text();
  std::array<Time, Series::kMostInChunk> room{};
  if (size > room.size()) throw StoreError("a count of samples is wrong");
  const std::span<Time> times(room.data(), size);
  if (!take_column(column, times)) throw StoreError("a column is wrong");
  Time before = -kForever;
  for (Time& time : times) {
    if (!(std::abs(time) < kFarthestStoredMillis && time / 1000 > before))
      throw StoreError("its times do not rise");
    before = time /= 1000;
  }
  std::span<Time> inside(std::ranges::lower_bound(times, wanted.period.from), times.end());
  inside = {inside.begin(), std::ranges::upper_bound(inside, wanted.period.to)};
  if (inside.empty()) return {};
  if (wanted.whole_chunks) inside = times;
  return {&timelines.intern(inside), static_cast<size_t>(inside.data() - times.data()), size};
}

void add_cut(const Cut& cut, std::string_view column, Series& series, Timelines& timelines) {
  const std::span<const Time> times = cut.timeline->times;
  const Time known_until = series.seen().to;
  if (times.size() == cut.stored && times.front() > known_until) {
    series.add_chunk(*cut.timeline, column);
    return;
  }
  thread_local std::vector<double> values;
  thread_local std::string shorter;
  values.resize(cut.stored);
  if (std::string_view rest = column; !take_column(rest, values))
    throw StoreError("a column is wrong");
  // After a kill, a block may begin with the last samples of the one before. Without them the
  // series stays in order, and need not be sorted.
  size_t known = 0;
  while (known < times.size() && times[known] <= known_until &&
         series.has_in_chunk({times[known], values[cut.skipped + known]}))
    ++known;
  const size_t kept = times.size() - known;
  if (kept == 0) return;
  if (kept < cut.stored) {
    shorter.clear();
    put_column(shorter, std::span(values).subspan(cut.skipped + known, kept));
    column = shorter;
  }
  series.add_chunk(known == 0 ? *cut.timeline : timelines.intern(times.last(kept)), column);
}

}  // namespace

void SeriesFrameWriter::add(const Series& series, const Timeline& timeline,
                            std::string_view column) {
  if (labels_ != &series.labels()) {
    labels_ = &series.labels();
    put_text(sets_, labels_->text);
    put_count(chunks_, kNextSet);
  }
  const auto [metric, new_metric] =
      metrics_.places.try_emplace(&series.metric(), metrics_.places.size());
  if (new_metric) put_text(metrics_.bytes, series.name());
  const auto [times, new_times] =
      timelines_.places.try_emplace(&timeline, timelines_.places.size());
  if (new_times) {
    std::vector<double> millis;
    millis.reserve(timeline.times.size());
    for (const Time time : timeline.times) millis.push_back(std::round(time * 1000));
    std::string bytes;
    put_column(bytes, millis);
    put_count(timelines_.bytes, millis.size());
    put_text(timelines_.bytes, bytes);
  }
  put_count(chunks_, metric->second + 1);
  // Counted back from the latest, which it nearly always is.
  put_count(chunks_, new_times ? 0 : timelines_.places.size() - times->second);
  put_text(columns_, column);
}

bool SeriesFrameWriter::is_full() const {
  constexpr size_t kUsualBytes = size_t{512} << 10;
  return columns_.size() + sets_.size() >= kUsualBytes;
}

std::string SeriesFrameWriter::take() {
  constexpr int kLevel = 1;
  std::string names;
  for (const std::string* part : {&metrics_.bytes, &timelines_.bytes, &sets_, &chunks_})
    put_text(names, *part);
  std::string frame;
  put_text(frame, compressed(names, kLevel));
  frame += compressed(columns_, kLevel);
  *this = {};
  return frame;
}

void load_series_frame(std::string_view frame, const SeriesWanted& wanted, SeriesStore& into) {
  ByteReader parts(frame);
  const std::string names = decompressed(parts.text());
  const std::string all_columns = decompressed(parts.rest());
  ByteReader in(names);
  std::vector<const Metric*> metrics;
  for (ByteReader list(in.text()); list.left() > 0;) metrics.push_back(&into.metric(list.text()));
  ByteReader timelines(in.text());
  ByteReader sets(in.text());
  const std::string_view chunks = in.text();

  std::vector<Cut> cuts;
  const LabelSet* labels = nullptr;
  const char* column = all_columns.data();
  const char* const last_column = column + all_columns.size();
  for (const char *next = chunks.data(), *end = next + chunks.size(); next != end;) {
    const uint64_t metric = varint::take(next, end);
    if (metric == kNextSet) {
      const std::string_view text = sets.text();
      if (!is_label_text(text)) throw StoreError("a series' labels are wrong");
      labels = &into.label_set(text);
      continue;
    }
    const uint64_t back = varint::take(next, end);
    if (back == 0) cuts.push_back(read_timeline(timelines, wanted, into.timelines()));
    const uint64_t size = varint::take(column, last_column);
    if (labels == nullptr || metric > metrics.size() || back > cuts.size() ||
        size > static_cast<uint64_t>(last_column - column))
      throw StoreError("a chunk is wrong");
    const Cut& cut = cuts[cuts.size() - std::max<uint64_t>(back, 1)];
    if (cut.timeline != nullptr)
      add_cut(cut, {column, size}, into[into.intern(*metrics[metric - 1], *labels)],
              into.timelines());
    column += size;
  }
}

}  // namespace yg
