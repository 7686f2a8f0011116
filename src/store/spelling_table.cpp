#include "store/spelling_table.h"

#include <algorithm>
#include <span>

namespace yg {

SpellingTable::SpellingTable(std::shared_ptr<const SeriesStore> series, size_t room)
    : series_(std::move(series)),
      room_(room),
      entries_(std::make_unique_for_overwrite<Entry[]>(room)),
      slots_(1 + room * 3 / 2) {}

std::pair<size_t, uint32_t> SpellingTable::search(Spelling spelling) const {
  for (size_t slot = ((spelling.low >> 32) * slots_.size()) >> 32;; ++slot) {
    if (slot == slots_.size()) slot = 0;
    const uint32_t held = slots_[slot].load(std::memory_order_acquire);
    if (held == 0 || entries_[held - 1].has(spelling)) return {slot, held};
  }
}

std::optional<SeriesId> SpellingTable::find(Spelling spelling, size_t& next) const {
  if (next < size() && entries_[next].has(spelling)) return entries_[next++].series;
  const uint32_t held = search(spelling).second;
  if (held == 0) return std::nullopt;
  next = held;
  return entries_[held - 1].series;
}

void SpellingTable::add(Spelling spelling, SeriesId series) {
  const auto [slot, held] = search(spelling);
  if (held != 0) return;
  const size_t place = size();
  entries_[place] = {spelling.low, static_cast<uint32_t>(spelling.high), series};
  slots_[slot].store(static_cast<uint32_t>(place + 1), std::memory_order_release);
  size_.store(place + 1, std::memory_order_release);
}

std::shared_ptr<SpellingTable> SpellingTable::copy(size_t more, bool with_unwanted) const {
  const std::span<const Entry> all(entries_.get(), size());
  const auto is_kept = [&](const Entry& entry) {
    return with_unwanted || entry.series != kUnwantedSeries;
  };
  auto table = std::make_shared<SpellingTable>(
      series_, 2 * (more + static_cast<size_t>(std::ranges::count_if(all, is_kept))));
  for (const Entry& entry : all) {
    if (is_kept(entry)) table->add({entry.low, entry.high}, entry.series);
  }
  return table;
}

}  // namespace yg
