#pragma once

// Chunks of series as a block holds them. The bytes are stored, and so stay.

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "series/series_store.h"

namespace yg {

// A stored time beyond this is damage.
inline constexpr double kFarthestStoredMillis = 1e17;

// The names, the timelines, the label sets with the chunks of each, and then the columns.
class SeriesFrameWriter {
 public:
  // The chunks of one label set should come together. The timeline must last until `take`.
  void add(const Series& series, const Timeline& timeline, std::string_view column);
  [[nodiscard]] bool empty() const { return labels_ == nullptr; }
  [[nodiscard]] bool is_full() const;
  // Compressed. The writer is then empty.
  std::string take();

 private:
  // A list that is stored once, and whose items are then named by their place.
  struct Table {
    boost::unordered_flat_map<const void*, uint32_t, std::hash<const void*>> places;
    std::string bytes;
  };

  Table metrics_;
  Table timelines_;
  const LabelSet* labels_ = nullptr;
  std::string sets_;
  std::string chunks_;
  std::string columns_;
};

struct SeriesWanted {
  // Both ends are inside.
  Interval period;
  // A chunk that is partly inside is taken whole, which is quicker.
  bool whole_chunks = false;
};

// Throws StoreError for a damaged frame.
void load_series_frame(std::string_view frame, const SeriesWanted& wanted, SeriesStore& into);

}  // namespace yg
