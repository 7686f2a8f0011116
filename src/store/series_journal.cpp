#include "store/series_journal.h"

#include <array>
#include <cmath>

#include "series/varint.h"
#include "store/bytes.h"
#include "store/store_error.h"

namespace yg {
namespace {

// Reads a list's first place, then its items.
template <typename Item, typename Read>
void extend(std::vector<Item*>& items, ByteReader& in, const Read& read) {
  // Places rise by one, except over those that damaged records spelt out.
  constexpr uint64_t kMostSkipped = 4'000'000;
  const uint64_t first = in.count();
  if (first > items.size() + kMostSkipped) throw StoreError("a count is wrong");
  items.resize(first);
  for (ByteReader list(in.text()); list.left() > 0;) items.push_back(read(list));
}

template <typename Item>
Item* item_at(const std::vector<Item*>& items, uint64_t place) {
  return place < items.size() ? items[place] : nullptr;
}

}  // namespace

void SeriesJournalWriter::Places::add(uint32_t number) {
  if (number >= of.size()) of.resize(number + number / 8 + 1);
  added.push_back(number);
  of[number] = ++count;
}

uint32_t SeriesJournalWriter::Places::place_of(uint32_t number, std::string_view text) {
  if (!knows(number)) {
    add(number);
    put_text(spelt, text);
  }
  return of[number] - 1;
}

void SeriesJournalWriter::Places::settle(bool written) {
  if (!written) {
    for (const uint32_t number : added) of[number] = 0;
    count -= static_cast<uint32_t>(added.size());
  }
  added.clear();
  spelt.clear();
}

void SeriesJournalWriter::add(const SeriesStore& store, SeriesId id, int64_t millis, double value) {
  if (!series_.knows(id)) {
    const Series& series = store[id];
    series_.add(id);
    put_count(series_.spelt, metrics_.place_of(series.metric().number, series.name()));
    put_count(series_.spelt, sets_.place_of(series.labels().number, series.labels().text));
  }
  const int64_t place = series_.of[id] - 1;
  std::array<char, size_t{2} * varint::kMostBytes> step;
  char* end = varint::put(step.data(), varint::from_signed(place - last_place_));
  end = varint::put(end, varint::from_signed(millis - last_millis_));
  steps_.append(step.data(), static_cast<size_t>(end - step.data()));
  values_.push_back(value);
  last_place_ = place;
  last_millis_ = millis;
}

std::string SeriesJournalWriter::record() const {
  constexpr int kFastLevel = -1;
  if (values_.empty()) return "";
  std::string bytes;
  for (const Places* places : {&metrics_, &sets_, &series_}) {
    put_count(bytes, places->count - places->added.size());
    put_text(bytes, places->spelt);
  }
  put_text(bytes, steps_);
  bytes.append(reinterpret_cast<const char*>(values_.data()), values_.size() * sizeof(double));
  return compressed(bytes, kFastLevel);
}

void SeriesJournalWriter::settle(bool written) {
  for (Places* places : {&metrics_, &sets_, &series_}) places->settle(written);
  steps_.clear();
  values_.clear();
  last_place_ = last_millis_ = 0;
}

void SeriesJournalReader::restore(std::string_view record) {
  const std::string bytes = decompressed(record);
  ByteReader in(bytes);
  extend(metrics_, in, [&](ByteReader& list) { return &store_.metric(list.text()); });
  extend(sets_, in, [&](ByteReader& list) {
    const std::string_view text = list.text();
    if (!is_label_text(text)) throw StoreError("a series' labels are wrong");
    return &store_.label_set(text);
  });
  extend(series_, in, [&](ByteReader& list) {
    const Metric* const metric = item_at(metrics_, list.count());
    const LabelSet* const labels = item_at(sets_, list.count());
    return metric == nullptr || labels == nullptr ? nullptr
                                                  : &store_[store_.intern(*metric, *labels)];
  });
  const std::string_view steps = in.text();
  bool orphans = false;
  // Unsigned, so that damaged numbers wrap.
  uint64_t place = 0;
  uint64_t millis = 0;
  for (const char *next = steps.data(), *end = next + steps.size(); next != end;) {
    place += static_cast<uint64_t>(varint::to_signed(varint::take(next, end)));
    millis += static_cast<uint64_t>(varint::to_signed(varint::take(next, end)));
    const double value = in.real();
    // A scrape's series were named one after another.
    constexpr uint64_t kAhead = 8;
    if (const Series* soon = item_at(series_, place + kAhead)) soon->prefetch_end();
    Series* const series = item_at(series_, place);
    orphans = orphans || series == nullptr;
    if (series != nullptr && std::isfinite(value))
      series->append(static_cast<int64_t>(millis), value);
  }
  if (orphans) throw StoreError("some of its series were named in a damaged record");
}

}  // namespace yg
