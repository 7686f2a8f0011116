#pragma once

// The records in which samples wait for their block. The bytes are stored, and so stay. Within an
// epoch, a record spells out a name, a label set or a series only the first time, and later ones
// give its place.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "series/series_store.h"

namespace yg {

// For one epoch of one store.
class SeriesJournalWriter {
 public:
  [[nodiscard]] bool has_named(SeriesId id) const { return series_.knows(id); }
  [[nodiscard]] size_t series_named() const { return series_.count; }

  void add(const SeriesStore& store, SeriesId id, int64_t millis, double value);
  // Of what was added since the last `settle`. Empty where that is nothing.
  [[nodiscard]] std::string record() const;
  // What a record that was not written had spelt out must be spelt out again.
  void settle(bool written);

 private:
  struct Places {
    // By number in the store: 1 more than the place, or 0.
    std::vector<uint32_t> of;
    uint32_t count = 0;
    // Those that the present record spells out, and how.
    std::vector<uint32_t> added;
    std::string spelt;

    [[nodiscard]] bool knows(uint32_t number) const {
      return number < of.size() && of[number] != 0;
    }
    void add(uint32_t number);
    uint32_t place_of(uint32_t number, std::string_view text);
    void settle(bool written);
  };

  Places metrics_;
  Places sets_;
  Places series_;
  // For each sample, how its place and time differ from the last one's.
  std::string steps_;
  std::vector<double> values_;
  int64_t last_place_ = 0;
  int64_t last_millis_ = 0;
};

// For one epoch, whose records come in order.
class SeriesJournalReader {
 public:
  explicit SeriesJournalReader(SeriesStore& store) : store_(store) {}

  // Throws StoreError for a record that is damaged, or follows one that was.
  void restore(std::string_view record);

 private:
  SeriesStore& store_;
  // By place, and null where a damaged record spelt it out.
  std::vector<const Metric*> metrics_;
  std::vector<const LabelSet*> sets_;
  std::vector<Series*> series_;
};

}  // namespace yg
