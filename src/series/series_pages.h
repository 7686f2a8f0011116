#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "series/series.h"

namespace yg {

// Series by number, which never move.
class SeriesPages {
 public:
  Series& operator[](size_t number) const { return pages_[number / kPageSize][number % kPageSize]; }
  // So that there are at least this many.
  void grow_to(size_t count);

 private:
  static constexpr size_t kPageSize = 256;
  // Ends the series of one allocation.
  struct Release {
    size_t count;
    void operator()(Series* first) const;
  };

  std::vector<Series*> pages_;
  std::vector<std::unique_ptr<Series, Release>> slabs_;
};

}  // namespace yg
