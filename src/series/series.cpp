#include "series/series.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "series/column.h"
#include "series/open_samples.h"
#include "series/prefetch.h"
#include "series/timelines.h"

namespace yg {
namespace {

constexpr size_t kSamplesAround = 32;
// The interval is that of all samples up to this many, and then of the first 2^n.
constexpr size_t kYoungSeries = 16;
constexpr double kLongSilence = 300;

struct Chunk {
  Timeline* timeline = nullptr;
  std::string_view column;

  [[nodiscard]] const std::vector<Time>& times() const { return timeline->times; }
};

Chunk take_chunk(std::string_view& bytes) {
  void* timeline = nullptr;
  std::memcpy(static_cast<void*>(&timeline), bytes.data(), sizeof timeline);
  const char* next = bytes.data() + sizeof timeline;
  const size_t size = varint::take(next, bytes.data() + bytes.size());
  bytes.remove_prefix(static_cast<size_t>(next - bytes.data()) + size);
  return {static_cast<Timeline*>(timeline), {next, size}};
}

// From `at` on, in room that is not zeroed again where `into` has it. Returns the new end.
size_t decode_chunk(Chunk chunk, std::vector<Sample>& into, size_t at) {
  const std::vector<Time>& times = chunk.times();
  std::array<double, Series::kMostInChunk> values;
  if (!take_column(chunk.column, {values.data(), times.size()})) return at;
  if (into.size() < at + times.size()) into.resize(at + times.size());
  for (size_t i = 0; i < times.size(); ++i) into[at + i] = {times[i], values[i]};
  return at + times.size();
}

// Each lies apart, and its times apart from it.
void fetch_timelines(std::string_view chunks) {
  constexpr size_t kMostFetched = 16;
  constexpr size_t kMostTimes = 32;
  std::array<const Timeline*, kMostFetched> timelines;
  size_t count = 0;
  while (!chunks.empty() && count < kMostFetched)
    prefetch_line(timelines[count++] = take_chunk(chunks).timeline);
  for (const Timeline* timeline : std::span(timelines).first(count))
    prefetch_all(std::span(timeline->times).first(std::min(timeline->times.size(), kMostTimes)));
}

// The value of all the chunks' samples, where they have but one.
std::optional<double> constant_of_chunks(std::string_view chunks) {
  if (chunks.empty()) return std::nullopt;
  const std::string_view first = take_chunk(chunks).column;
  const std::optional<double> value = constant_of_column(first);
  while (value && !chunks.empty()) {
    if (take_chunk(chunks).column != first) return std::nullopt;
  }
  return value;
}

void decode_open(std::string_view bytes, std::vector<Sample>& into) {
  OpenSample sample;
  for (const char *next = bytes.data(), *end = next + bytes.size(); next != end;) {
    sample.take(next);
    into.push_back({static_cast<double>(sample.millis) / 1000, sample.value});
  }
}

// Of two values for one time, the greater stays.
void put_in_order(std::vector<Sample>& samples) {
  std::ranges::stable_sort(samples, {}, &Sample::time);
  size_t kept = 0;
  for (const Sample& sample : samples) {
    if (kept > 0 && samples[kept - 1].time == sample.time) {
      samples[kept - 1].value = std::max(samples[kept - 1].value, sample.value);
    } else {
      samples[kept++] = sample;
    }
  }
  samples.resize(kept);
}

// So that rounding never narrows a range of rises.
std::pair<float, float> floats_around(double rise) {
  if (rise == 0) return {0, 0};
  if (!(std::abs(rise) < 1e38)) return {rise > 0 ? 0 : -INFINITY, INFINITY};
  const double margin = 2e-7 * std::abs(rise) + 1e-37;
  const auto low = static_cast<float>(rise - margin);
  return {rise > 0 ? std::max(low, 0.0F) : low, static_cast<float>(rise + margin)};
}

// Allocators have four sizes for each doubling, so the room between them comes free.
size_t usual_allocation(size_t bytes) {
  const size_t step = std::max<size_t>(16, std::bit_floor(bytes) / 4);
  return (bytes + step - 1) / step * step;
}

// It still has those of its last use.
std::vector<Sample>& scratch_samples() {
  thread_local std::vector<Sample> samples;
  return samples;
}

}  // namespace

// It is held for the time that one series takes, so nobody sleeps for it.
class Series::Lock {
 public:
  explicit Lock(const Series& series) : locked_(series.locked_) {
    while (locked_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& locked_;
};

Series::~Series() { std::free(bytes_.load(kRelaxed)); }

void Series::decode(Interval period, std::vector<Sample>& into) const {
  const bool disordered = is_disordered();
  if (disordered) period = {};
  std::string_view chunks = closed_bytes();
  fetch_timelines(chunks);
  // `near` counts the samples from the first chunk that is kept up to the period.
  size_t near = 0;
  for (std::string_view ahead = chunks; !ahead.empty();) {
    const Chunk chunk = take_chunk(ahead);
    if (chunk.times().back() >= period.from) break;
    near += chunk.times().size();
    for (std::string_view rest = chunks;; chunks = rest) {
      const size_t first = take_chunk(rest).times().size();
      if (near - first < kSamplesAround) break;
      near -= first;
    }
  }
  size_t beyond = 0;
  size_t size = 0;
  while (!chunks.empty() && beyond < kSamplesAround) {
    const Chunk chunk = take_chunk(chunks);
    size = decode_chunk(chunk, into, size);
    if (chunk.times().front() > period.to) beyond += chunk.times().size();
  }
  into.resize(size);
  if (beyond < kSamplesAround) decode_open(open_bytes(), into);
  if (disordered) put_in_order(into);
}

void Series::read(Interval period, std::vector<Sample>& into) const {
  const Lock lock(*this);
  decode(period, into);
}

std::vector<Sample> Series::samples() const {
  std::vector<Sample> all;
  read({}, all);
  return all;
}

void Series::copy_open(std::string& bytes) const {
  const Lock lock(*this);
  bytes += open_bytes();
}

void Series::append_copied(std::string_view bytes, Interval period) {
  OpenSample sample;
  for (const char *next = bytes.data(), *end = next + bytes.size(); next != end;) {
    sample.take(next);
    const Time time = static_cast<double>(sample.millis) / 1000;
    if (time >= period.from && time <= period.to) append(sample.millis, sample.value);
  }
}

void Series::set_untimed(double value) {
  untimed_ = std::fmax(untimed_, value);
  has_untimed_ = !std::isnan(untimed_);
}

void Series::note_value(double value, double before, double seconds) const {
  if (value < least_.load(kRelaxed)) least_.store(value, kRelaxed);
  if (value > greatest_.load(kRelaxed)) greatest_.store(value, kRelaxed);
  if (std::isinf(seconds)) return;
  const auto [low, high] =
      value == before ? std::pair(0.0F, 0.0F) : floats_around((value - before) / seconds);
  if (low < least_rise_.load(kRelaxed)) least_rise_.store(low, kRelaxed);
  if (high > greatest_rise_.load(kRelaxed)) greatest_rise_.store(high, kRelaxed);
}

void Series::note_interval(std::span<const Sample> samples) const {
  if (samples.size() > kYoungSeries) samples = samples.first(std::bit_floor(samples.size()));
  constexpr size_t kGapsToSample = 15;
  const size_t stride = std::max<size_t>(1, samples.size() / kGapsToSample);
  std::array<double, 2 * kGapsToSample> gaps{};
  size_t count = 0;
  for (size_t i = 1; i < samples.size(); i += stride)
    gaps.at(count++) = samples[i].time - samples[i - 1].time;
  std::sort(gaps.begin(), gaps.begin() + count);
  interval_.store(count == 0 ? 0 : gaps.at((count - 1) / 2), kRelaxed);
}

double Series::interval() const {
  if (const double known = interval_.load(kRelaxed); known >= 0) return known;
  std::vector<Sample>& all = scratch_samples();
  const Lock lock(*this);
  decode({}, all);
  note_interval(all);
  return interval_.load(kRelaxed);
}

// While the summary is stale, nobody reads it without the lock.
void Series::summarise(std::span<const Sample> samples) const {
  Summary all;
  if (!samples.empty())
    all = {std::min(all.least, samples.front().value),
           std::max(all.greatest, samples.front().value)};
  for (size_t i = 1; i < samples.size(); ++i) {
    const double value = samples[i].value;
    const double rise = (value - samples[i - 1].value) / (samples[i].time - samples[i - 1].time);
    all = {std::min(all.least, value), std::max(all.greatest, value),
           std::min(all.least_rise, rise), std::max(all.greatest_rise, rise)};
  }
  least_.store(all.least, kRelaxed);
  greatest_.store(all.greatest, kRelaxed);
  const bool rises = samples.size() > 1;
  least_rise_.store(rises ? floats_around(all.least_rise).first : INFINITY, kRelaxed);
  greatest_rise_.store(rises ? floats_around(all.greatest_rise).second : -INFINITY, kRelaxed);
  if (size_ == open_at_) last_value_ = samples.empty() ? 0 : samples.back().value;
  count_.store(static_cast<uint32_t>(samples.size()), kRelaxed);
  note_interval(samples);
  stale_.store(false, std::memory_order_release);
}

void Series::settle() const {
  std::vector<Sample>& all = scratch_samples();
  const Lock lock(*this);
  if (!stale_.load(kRelaxed)) return;
  // Half of all series never change, and such a one from a disk need not be decoded.
  if (const auto value = size_ == open_at_ && !is_disordered() ? constant_of_chunks(closed_bytes())
                                                               : std::nullopt) {
    least_.store(last_value_ = *value, kRelaxed);
    greatest_.store(*value, kRelaxed);
    const bool rises = count_.load(kRelaxed) > 1;
    least_rise_.store(rises ? 0 : INFINITY, kRelaxed);
    greatest_rise_.store(rises ? 0 : -INFINITY, kRelaxed);
    stale_.store(false, std::memory_order_release);
    return;
  }
  decode({}, all);
  summarise(all);
}

char* Series::make_room(size_t bytes) {
  char* start = bytes_.load(kRelaxed);
  if (size_ + bytes > capacity_) {
    const size_t capacity = usual_allocation(size_ + bytes);
    if (capacity > UINT32_MAX) throw std::length_error("a series may hold 4 GiB at most");
    void* const moved = std::realloc(start, capacity);
    if (moved == nullptr) throw std::bad_alloc();
    start = static_cast<char*>(moved);
    bytes_.store(start, kRelaxed);
    capacity_ = static_cast<uint32_t>(capacity);
  }
  return start + size_;
}

void Series::note_times(Interval times) {
  if (times.from <= last_.load(kRelaxed)) disordered_.store(true, kRelaxed);
  if (times.from < first_.load(kRelaxed)) first_.store(times.from, kRelaxed);
  if (times.to > last_.load(kRelaxed)) last_.store(times.to, kRelaxed);
  for (Time newest = metric_->newest.load(kRelaxed); newest < times.to;)
    metric_->newest.compare_exchange_weak(newest, times.to, kRelaxed);
}

bool Series::has_closed(Sample sample) const {
  for (std::string_view chunks = closed_bytes(); !chunks.empty();) {
    Chunk chunk = take_chunk(chunks);
    const std::vector<Time>& times = chunk.times();
    if (times.back() < sample.time) continue;
    const auto place =
        static_cast<size_t>(std::ranges::lower_bound(times, sample.time) - times.begin());
    std::array<double, kMostInChunk> values;
    // Of two values for one time, the greater stays.
    return times[place] == sample.time &&
           take_column(chunk.column, {values.data(), times.size()}) &&
           values[place] >= sample.value;
  }
  return false;
}

bool Series::has_in_chunk(Sample sample) const {
  const Lock lock(*this);
  return has_closed(sample);
}

bool Series::append(int64_t unix_millis, double value) {
  if (unix_millis > OpenSample::kFarthestMillis || unix_millis < -OpenSample::kFarthestMillis)
    return false;
  const Time time = static_cast<double>(unix_millis) / 1000;
  const Lock lock(*this);
  const double seconds = time - last_.load(kRelaxed);
  const double before = last_value_;
  const bool settled = !stale_.load(kRelaxed) && !is_disordered();
  if (settled && seconds == 0 && value == before) return false;
  // What comes while series are being closed is both in a chunk and in the next journal.
  if (seconds <= 0 && has_closed({time, value})) return false;

  OpenSample sample;
  if (size_ > open_at_) sample = {last_millis_, last_gap_, last_value_};
  std::array<char, OpenSample::kMostBytes> bytes;
  const auto size =
      static_cast<uint32_t>(sample.put(bytes.data(), unix_millis, value) - bytes.data());
  if (size_ + bytes.size() <= capacity_) {
    // A copy of a fixed size needs no call.
    std::memcpy(make_room(0), bytes.data(), bytes.size());
  } else {
    std::memcpy(make_room(size), bytes.data(), size);
  }
  size_ += size;
  last_size_.store(size_, kRelaxed);
  last_millis_ = sample.millis;
  last_gap_ = sample.gap;
  last_value_ = value;

  note_times({time, time});
  if (value != before) metric_->changes.store(metric_->changes.load(kRelaxed) + 1, kRelaxed);
  const uint32_t count = count_.load(kRelaxed) + 1;
  count_.store(count, kRelaxed);
  if (!settled || seconds <= 0) {
    stale_.store(true, kRelaxed);
    interval_.store(-1, kRelaxed);
  } else {
    note_value(value, before, seconds);
    if (count <= kYoungSeries || std::has_single_bit(count)) interval_.store(-1, kRelaxed);
  }
  return count <= 2 || seconds <= 0 || seconds > kLongSilence;
}

// Before the open samples.
void Series::put_chunk(Timeline& timeline, std::string_view column) {
  std::array<char, sizeof(void*) + varint::kMostBytes> head{};
  const void* const address = &timeline;
  std::memcpy(head.data(), static_cast<const void*>(&address), sizeof address);
  const auto head_size =
      static_cast<size_t>(varint::put(head.data() + sizeof address, column.size()) - head.data());
  const size_t size = head_size + column.size();
  const size_t open = size_ - open_at_;
  char* const start = make_room(size) - open;
  std::memmove(start + size, start, open);
  std::memcpy(start, head.data(), head_size);
  column.copy(start + head_size, column.size());
  open_at_ += static_cast<uint32_t>(size);
  size_ += static_cast<uint32_t>(size);
  ++timeline.users;
}

void Series::add_chunk(Timeline& timeline, std::string_view column) {
  const Lock lock(*this);
  if (size_ > open_at_) disordered_.store(true, kRelaxed);
  // More are likely to follow, and a move for each would cost more than reading them.
  constexpr size_t kLargestGuess = 256;
  if (const size_t size = column.size() + 2 * sizeof(void*); size_ + size > capacity_)
    make_room(std::max(size, std::min(3 * size, kLargestGuess)));
  put_chunk(timeline, column);
  note_times({timeline.times.front(), timeline.times.back()});
  count_.store(count_.load(kRelaxed) + static_cast<uint32_t>(timeline.times.size()), kRelaxed);
  stale_.store(true, kRelaxed);
  interval_.store(-1, kRelaxed);
}

void Series::put_chunks(std::span<const Sample> samples, Timelines& timelines,
                        const ChunkVisitor& visit) {
  thread_local std::string column;
  std::array<Time, kMostInChunk> times;
  std::array<double, kMostInChunk> values;
  while (!samples.empty()) {
    const Time end = (std::floor(samples.front().time / kChunkSeconds) + 1) * kChunkSeconds;
    size_t count = 0;
    do {
      times[count] = samples[count].time;
      values[count] = samples[count].value;
      ++count;
    } while (count < std::min(samples.size(), kMostInChunk) && samples[count].time < end);
    samples = samples.subspan(count);
    column.clear();
    put_column(column, {values.data(), count});
    Timeline& timeline = timelines.intern({times.data(), count});
    put_chunk(timeline, column);
    if (visit) visit(timeline, column);
  }
}

void Series::close(Timelines& timelines, const ChunkVisitor& visit) {
  std::vector<Sample>& samples = scratch_samples();
  const Lock lock(*this);
  samples.clear();
  decode_open(open_bytes(), samples);
  if (is_disordered()) put_in_order(samples);
  size_ = open_at_;
  put_chunks(samples, timelines, visit);
  if (!is_disordered()) return;

  decode({}, samples);
  for (std::string_view old = closed_bytes(); !old.empty();) --take_chunk(old).timeline->users;
  size_ = open_at_ = 0;
  put_chunks(samples, timelines, {});
  stale_.store(true, kRelaxed);
  summarise(samples);
  disordered_.store(false, kRelaxed);
}

void Series::forget_before(Time time) {
  if (first_.load(kRelaxed) >= time) return;
  std::vector<Sample>& samples = scratch_samples();
  const Lock lock(*this);
  std::string_view kept = closed_bytes();
  const auto hour_of = [](Time moment) { return std::floor(moment / kChunkSeconds); };
  const double first_hour = hour_of(first_.load(kRelaxed));
  size_t forgotten = 0;
  std::optional<Time> next;
  for (std::string_view rest = kept; !rest.empty(); kept = rest) {
    Timeline& timeline = *take_chunk(rest).timeline;
    if (timeline.times.back() >= time) {
      next = timeline.times.front();
      break;
    }
    forgotten += timeline.times.size();
    --timeline.users;
  }
  const uint32_t dropped = open_at_ - static_cast<uint32_t>(kept.size());
  if (dropped == 0) return;
  open_at_ -= dropped;
  size_ -= dropped;
  std::memmove(bytes_.load(kRelaxed), kept.data(), size_);
  if (size_ < capacity_ / 4) {
    capacity_ = 0;
    make_room(1);
  }
  // Decoding all that is left would cost more than taking it in did, so it is done once an hour.
  if (next && hour_of(*next) == first_hour && !is_disordered()) {
    first_.store(*next, kRelaxed);
    count_.store(count_.load(kRelaxed) - static_cast<uint32_t>(forgotten), kRelaxed);
    return;
  }
  stale_.store(true, kRelaxed);
  decode({}, samples);
  first_.store(samples.empty() ? kForever : samples.front().time, kRelaxed);
  last_.store(samples.empty() ? -kForever : samples.back().time, kRelaxed);
  summarise(samples);
}

void Series::copy_from(const Series& other, Timelines& timelines) {
  const Lock lock(other);
  for (std::string_view chunks = other.closed_bytes(); !chunks.empty();) {
    const Chunk chunk = take_chunk(chunks);
    add_chunk(timelines.intern(chunk.times()), chunk.column);
  }
  append_copied(other.open_bytes());
  set_untimed(other.untimed_);
}

}  // namespace yg
