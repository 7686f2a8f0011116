#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"
#include "series/labels.h"
#include "series/prefetch.h"

namespace yg {

struct Timeline;
class Timelines;

struct Sample {
  Time time = 0;
  double value = 0;
};

// Of all of a series' timed samples, and perhaps of some that it has forgotten. With none, each
// least is above its greatest.
struct Summary {
  double least = kForever;
  double greatest = -kForever;
  // Per second, from one sample to the next. They may lie a millionth outside the true ones.
  double least_rise = kForever;
  double greatest_rise = -kForever;
};

// The samples of one series, compressed. They may come in any order, with repeats, and read the
// same whatever that order was. Any thread may read while another adds.
//
// The latest are open: they are in order of arrival, and cheap to add to. Closing turns them into
// chunks, each a column of values and a timeline that other series share.
class alignas(64) Series {
 public:
  // No chunk spans two of these, counted from 1970.
  static constexpr double kChunkSeconds = 3600;
  static constexpr size_t kMostInChunk = 512;
  using ChunkVisitor = std::function<void(const Timeline&, std::string_view column)>;

  Series() = default;
  Series(const Series&) = delete;
  Series& operator=(const Series&) = delete;
  ~Series();

  [[nodiscard]] const Metric& metric() const { return *metric_; }
  [[nodiscard]] const LabelSet& labels() const { return *labels_; }
  [[nodiscard]] std::string_view name() const { return metric_->name; }
  // Empty where it is absent.
  [[nodiscard]] std::string_view label(std::string_view name) const { return (*labels_)[name]; }

  // Replaces the content of `into` with the samples of `period`, at least 32 on either side where
  // there are any, and perhaps more. They are in order of time, one for each time.
  void read(Interval period, std::vector<Sample>& into) const;
  [[nodiscard]] std::vector<Sample> samples() const;
  // Starts to fetch what `read` will need.
  void prefetch() const {
    const char* const bytes = bytes_.load(kRelaxed);
    for (size_t at = 0; at < 256 && bytes != nullptr; at += 64) prefetch_line(bytes + at);
  }

  // The same for `append`.
  void prefetch_end() const {
    const auto start = reinterpret_cast<uintptr_t>(bytes_.load(kRelaxed));
    // The bytes may have moved meanwhile, so this is an address and no pointer into them.
    prefetch_line(std::bit_cast<const void*>(start + last_size_.load(kRelaxed)));
  }
  // The same for `summary`, `seen`, `count` and `untimed`.
  void prefetch_summary() const { prefetch_line(&least_); }
  // The same for all but its samples.
  void prefetch_fields() const {
    prefetch_summary();
    prefetch_line(&open_at_);
  }

  // These decode nothing, except once after samples came out of order or from a disk.
  [[nodiscard]] Summary summary() const {
    settle_if_stale();
    return {least_.load(kRelaxed), greatest_.load(kRelaxed), least_rise_.load(kRelaxed),
            greatest_rise_.load(kRelaxed)};
  }
  [[nodiscard]] size_t count() const {
    if (disordered_.load(kRelaxed)) settle_if_stale();
    return count_.load(kRelaxed);
  }
  // From the first sample to the last, both inside. With none, it ends before it starts.
  [[nodiscard]] Interval seen() const { return {first_.load(kRelaxed), last_.load(kRelaxed)}; }
  // The usual seconds between samples, or 0 with fewer than two.
  [[nodiscard]] double interval() const;
  // The value in a scrape that was saved without timestamps.
  [[nodiscard]] std::optional<double> untimed() const {
    return has_untimed_ ? std::optional(untimed_) : std::nullopt;
  }

  // Whether a chunk has this sample, or a greater value for its time.
  [[nodiscard]] bool has_in_chunk(Sample sample) const;

  // True for a sample that is its first or second, is out of order, or ends a long silence.
  bool append(int64_t unix_millis, double value);
  // Only where no other thread reads.
  void set_untimed(double value);
  // Adds the open samples to `bytes`, in a form that only `append_copied` reads.
  void copy_open(std::string& bytes) const;
  // Those of `period`, with both its ends.
  void append_copied(std::string_view bytes, Interval period = {});

  // The rest are for the one thread that has the timelines.
  void add_chunk(Timeline& timeline, std::string_view column);
  // `visit` hears of the chunks that the open samples became.
  void close(Timelines& timelines, const ChunkVisitor& visit);
  // Drops the chunks that end before `time`.
  void forget_before(Time time);
  void copy_from(const Series& other, Timelines& timelines);
  [[nodiscard]] bool is_disordered() const { return disordered_.load(kRelaxed); }

 private:
  friend class SeriesStore;
  class Lock;
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  void settle_if_stale() const {
    if (stale_.load(std::memory_order_acquire)) settle();
  }
  void settle() const;
  // With the lock held.
  [[nodiscard]] std::string_view closed_bytes() const { return {bytes_.load(kRelaxed), open_at_}; }
  [[nodiscard]] std::string_view open_bytes() const {
    return {bytes_.load(kRelaxed) + open_at_, size_ - open_at_};
  }
  void decode(Interval period, std::vector<Sample>& into) const;
  [[nodiscard]] bool has_closed(Sample sample) const;
  void summarise(std::span<const Sample> samples) const;
  void note_value(double value, double before, double seconds) const;
  void note_interval(std::span<const Sample> samples) const;
  void note_times(Interval times);
  char* make_room(size_t bytes);
  void put_chunk(Timeline& timeline, std::string_view column);
  void put_chunks(std::span<const Sample> samples, Timelines& timelines, const ChunkVisitor& visit);

  // What a scan of many series reads comes first.
  mutable std::atomic<double> least_ = kForever;
  mutable std::atomic<double> greatest_ = -kForever;
  mutable std::atomic<float> least_rise_ = static_cast<float>(kForever);
  mutable std::atomic<float> greatest_rise_ = static_cast<float>(-kForever);
  std::atomic<Time> first_ = kForever;
  std::atomic<Time> last_ = -kForever;
  mutable std::atomic<uint32_t> count_ = 0;
  // The summary must be worked out again.
  mutable std::atomic<bool> stale_ = false;
  // A reading must be sorted.
  std::atomic<bool> disordered_ = false;
  bool has_untimed_ = false;
  // Negative where it must be worked out again.
  mutable std::atomic<double> interval_ = 0;

  // The chunks, then the open samples.
  std::atomic<char*> bytes_ = nullptr;
  uint32_t open_at_ = 0;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
  // Of the sample that came last.
  int32_t last_gap_ = 0;
  int64_t last_millis_ = 0;
  mutable double last_value_ = 0;
  Metric* metric_ = nullptr;
  const LabelSet* labels_ = nullptr;
  double untimed_ = kNoValue;
  mutable std::atomic<bool> locked_ = false;
  // `size_`, for those who lack the lock.
  std::atomic<uint32_t> last_size_ = 0;
};

// For a loop that adds to or closes many series, of which `series_at(0)` is the present one and
// `left` remain.
inline void fetch_ahead(size_t left, const auto& series_at) {
  constexpr size_t kFar = 12;
  if (left <= kFar) return;
  series_at(kFar).prefetch_fields();
  series_at(kFar / 2).prefetch_end();
}

}  // namespace yg
