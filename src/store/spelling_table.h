#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "model/sink.h"

namespace yg {

class SeriesStore;

// Which series of a store each spelling stands for. One thread adds, and any finds without a lock,
// so a table never grows: a larger copy takes its place.
class SpellingTable {
 public:
  explicit SpellingTable(std::shared_ptr<const SeriesStore> series, size_t room = 0);
  SpellingTable(const SpellingTable&) = delete;
  SpellingTable& operator=(const SpellingTable&) = delete;
  ~SpellingTable();

  // It may be kUnwantedSeries.
  [[nodiscard]] std::optional<SeriesId> find(Spelling spelling) const;
  // There must be room.
  void add(Spelling spelling, SeriesId series);
  // With room for `more`, and for some growth.
  [[nodiscard]] std::shared_ptr<SpellingTable> copy(size_t more, bool with_unwanted) const;

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool has_room(size_t more) const { return (size_ + more) * 5 <= slots_.size() * 4; }
  [[nodiscard]] const SeriesStore& series() const { return *series_; }

 private:
  // 95 bits of the hash are kept.
  struct Slot {
    // Never 0 where it is in use.
    std::atomic<uint64_t> low = 0;
    uint32_t high = 0;
    SeriesId series = 0;
  };
  // That of the spelling, or the free one where it would go.
  [[nodiscard]] size_t place_of(uint64_t low, uint32_t high, bool& found) const;

  std::shared_ptr<const SeriesStore> series_;
  std::span<Slot> slots_;
  size_t size_ = 0;
};

}  // namespace yg
