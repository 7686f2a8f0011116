#include "store/spelling_table.h"

#include <sys/mman.h>

#include <new>
#include <utility>

namespace yg {

// In huge pages where the kernel has them: every search lands far from the last.
SpellingTable::SpellingTable(std::shared_ptr<const SeriesStore> series, size_t room)
    : series_(std::move(series)) {
  const size_t count = 1024 + room * 5 / 4;
  void* const zeros = mmap(nullptr, count * sizeof(Slot), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (zeros == MAP_FAILED) throw std::bad_alloc();
  madvise(zeros, count * sizeof(Slot), MADV_HUGEPAGE);
  slots_ = {static_cast<Slot*>(zeros), count};
  std::ranges::uninitialized_default_construct(slots_);
}

SpellingTable::~SpellingTable() { munmap(slots_.data(), slots_.size_bytes()); }

size_t SpellingTable::place_of(uint64_t low, uint32_t high, bool& found) const {
  for (size_t place = ((low >> 32) * slots_.size()) >> 32;; ++place) {
    if (place == slots_.size()) place = 0;
    const uint64_t there = slots_[place].low.load(std::memory_order_acquire);
    found = there == low && slots_[place].high == high;
    if (found || there == 0) return place;
  }
}

std::optional<SeriesId> SpellingTable::find(Spelling spelling) const {
  bool found = false;
  const size_t place = place_of(spelling.low | 1, static_cast<uint32_t>(spelling.high), found);
  return found ? std::optional(slots_[place].series) : std::nullopt;
}

void SpellingTable::add(Spelling spelling, SeriesId series) {
  bool found = false;
  const auto high = static_cast<uint32_t>(spelling.high);
  Slot& slot = slots_[place_of(spelling.low | 1, high, found)];
  if (found) return;
  slot.high = high;
  slot.series = series;
  slot.low.store(spelling.low | 1, std::memory_order_release);
  ++size_;
}

std::shared_ptr<SpellingTable> SpellingTable::copy(size_t more, bool with_unwanted) const {
  const auto is_kept = [&](const Slot& slot) {
    return slot.low.load(std::memory_order_relaxed) != 0 &&
           (with_unwanted || slot.series != kUnwantedSeries);
  };
  size_t room = more;
  for (const Slot& slot : slots_) room += is_kept(slot) ? 1 : 0;
  auto table = std::make_shared<SpellingTable>(series_, room + room / 2);
  for (const Slot& slot : slots_) {
    if (is_kept(slot))
      table->add({slot.low.load(std::memory_order_relaxed), slot.high}, slot.series);
  }
  return table;
}

}  // namespace yg
