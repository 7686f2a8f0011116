#include "series/series.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>

#include "series/column.h"
#include "series/open_samples.h"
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

void decode_chunk(Chunk chunk, std::vector<Sample>& into) {
  const std::vector<Time>& times = chunk.times();
  std::array<double, Series::kMostInChunk> values;
  if (!take_column(chunk.column, {values.data(), times.size()})) return;
  const size_t start = into.size();
  into.resize(start + times.size());
  for (size_t i = 0; i < times.size(); ++i) into[start + i] = {times[i], values[i]};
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

std::vector<Sample>& scratch_samples() {
  thread_local std::vector<Sample> samples;
  samples.clear();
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
  into.clear();
  const bool disordered = is_disordered();
  if (disordered) period = {};
  std::string_view chunks = closed_bytes();
  // `near` counts the samples from the first chunk that is kept up to the period.
  size_t near = 0;
  for (std::string_view ahead = chunks; !ahead.empty();) {
    const Chunk chunk = take_chunk(ahead);
    if (chunk.times().back() >= period.from) break;
    near += chunk.times().size();
    for (std::string_view rest = chunks;; chunks = rest) {
      const size_t size = take_chunk(rest).times().size();
      if (near - size < kSamplesAround) break;
      near -= size;
    }
  }
  size_t beyond = 0;
  while (!chunks.empty() && beyond < kSamplesAround) {
    const Chunk chunk = take_chunk(chunks);
    decode_chunk(chunk, into);
    if (chunk.times().front() > period.to) beyond += chunk.times().size();
  }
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

std::optional<double> Series::untimed() const {
  return std::isnan(untimed_) ? std::nullopt : std::optional(untimed_);
}

void Series::set_untimed(double value) { untimed_ = std::fmax(untimed_, value); }

void Series::note_value(double value, double before, double seconds) const {
  if (value < least_.load(kRelaxed)) least_.store(value, kRelaxed);
  if (value > greatest_.load(kRelaxed)) greatest_.store(value, kRelaxed);
  if (std::isinf(seconds)) return;
  float low = 0;
  float high = 0;
  if (value != before) {
    const double rise = (value - before) / seconds;
    // So that rounding never narrows the range.
    const double margin = 2e-7 * std::abs(rise) + 1e-37;
    const bool fits = std::abs(rise) < 1e38;
    low = static_cast<float>(fits ? rise - margin : -kForever);
    high = static_cast<float>(fits ? rise + margin : kForever);
    if (rise > 0) low = std::max(low, 0.0F);
  }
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
  least_.store(kForever, kRelaxed);
  greatest_.store(-kForever, kRelaxed);
  least_rise_.store(static_cast<float>(kForever), kRelaxed);
  greatest_rise_.store(static_cast<float>(-kForever), kRelaxed);
  Sample before{-kForever, 0};
  for (const Sample& sample : samples) {
    note_value(sample.value, before.value, sample.time - before.time);
    before = sample;
  }
  if (size_ == open_at_) last_value_ = before.value;
  count_.store(static_cast<uint32_t>(samples.size()), kRelaxed);
  note_interval(samples);
  stale_.store(false, std::memory_order_release);
}

void Series::settle() const {
  std::vector<Sample>& all = scratch_samples();
  const Lock lock(*this);
  if (!stale_.load(kRelaxed)) return;
  decode({}, all);
  summarise(all);
}

char* Series::make_room(size_t bytes) {
  char* start = bytes_.load(kRelaxed);
  if (size_ + bytes > capacity_) {
    constexpr size_t kSmallestGrowth = 24;
    const size_t capacity = size_ + bytes + std::max(kSmallestGrowth, size_t{size_} / 8);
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

bool Series::append(int64_t unix_millis, double value) {
  if (unix_millis > OpenSample::kFarthestMillis || unix_millis < -OpenSample::kFarthestMillis)
    return false;
  const Time time = static_cast<double>(unix_millis) / 1000;
  const Lock lock(*this);
  const double seconds = time - last_.load(kRelaxed);
  const double before = last_value_;
  const bool settled = !stale_.load(kRelaxed) && !is_disordered();
  if (settled && seconds == 0 && value == before) return false;

  OpenSample sample;
  if (size_ > open_at_) sample = {last_millis_, last_gap_, last_value_};
  char* const start = make_room(OpenSample::kMostBytes);
  size_ += static_cast<uint32_t>(sample.put(start, unix_millis, value) - start);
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
  untimed_ = other.untimed_;
}

}  // namespace yg
