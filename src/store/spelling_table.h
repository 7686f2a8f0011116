#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "model/sink.h"

namespace yg {

class SeriesStore;

// Which series of a store each spelling stands for. One thread adds, and any finds without a lock,
// so a table never grows: a larger copy takes its place.
class SpellingTable {
 public:
  explicit SpellingTable(std::shared_ptr<const SeriesStore> series, size_t room = 1024);

  // It may be kUnwantedSeries. Senders keep to one order, so the spelling that was added after the
  // last one found is tried first. `next` keeps that place from call to call, and may start as any.
  [[nodiscard]] std::optional<SeriesId> find(Spelling spelling, size_t& next) const;
  // There must be room.
  void add(Spelling spelling, SeriesId series);
  // With room for `more`, and for some growth.
  [[nodiscard]] std::shared_ptr<SpellingTable> copy(size_t more, bool with_unwanted) const;

  [[nodiscard]] size_t size() const { return size_.load(std::memory_order_acquire); }
  [[nodiscard]] bool has_room(size_t more) const { return size() + more <= room_; }
  [[nodiscard]] const SeriesStore& series() const { return *series_; }

 private:
  // 96 bits of the hash are kept.
  struct Entry {
    uint64_t low;
    uint32_t high;
    SeriesId series;

    [[nodiscard]] bool has(Spelling spelling) const {
      return low == spelling.low && high == static_cast<uint32_t>(spelling.high);
    }
  };
  // The slot of the spelling, or the free one where it would go; and what that held.
  [[nodiscard]] std::pair<size_t, uint32_t> search(Spelling spelling) const;

  std::shared_ptr<const SeriesStore> series_;
  size_t room_;
  // In order of adding. The room beyond them is untouched, and so takes no memory.
  std::unique_ptr<Entry[]> entries_;
  // By hash: 1 more than a place in `entries_`, or 0.
  std::vector<std::atomic<uint32_t>> slots_;
  std::atomic<size_t> size_ = 0;
};

}  // namespace yg
