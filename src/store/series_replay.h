#pragma once

// Ways of samples into and out of a SeriesStore.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "series/series_store.h"
#include "store/frame.h"

namespace yg {

// The open samples of a store at one moment.
class OpenSamples {
 public:
  OpenSamples() = default;
  // Nothing may close the series meanwhile.
  explicit OpenSamples(std::shared_ptr<const SeriesStore> store);

  // Both ends of `period` are inside.
  void append_to(SeriesStore& into, Interval period) const;

 private:
  std::shared_ptr<const SeriesStore> store_;
  // Each series, and where its bytes end.
  std::vector<std::pair<const Series*, size_t>> ends_;
  std::string bytes_;
};

// For a piece of a series. Both ends of `period` are inside. Throws StoreError for a damaged key.
void append_piece(const TrackPiece& piece, Interval period, SeriesStore& into);

// Tells the sink every timed sample.
void tell_series(const SeriesStore& store, Sink& sink);

}  // namespace yg
