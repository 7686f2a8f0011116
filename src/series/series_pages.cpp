#include "series/series_pages.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace yg {

void SeriesPages::Release::operator()(Series* first) const {
  std::destroy_n(first, count);
  std::free(first);
}

void SeriesPages::grow_to(size_t count) {
  // A scan of very many series waits mostly for the translation of their addresses, which is three
  // times as quick with the processor's huge pages.
  constexpr size_t kHugePage = size_t{2} << 20;
  constexpr size_t kMany = 100'000;
  while (pages_.size() * kPageSize < count) {
    const bool huge = pages_.size() * kPageSize >= kMany;
    const size_t added = huge ? kHugePage / sizeof(Series) / kPageSize * kPageSize : kPageSize;
    void* const room = huge ? std::aligned_alloc(kHugePage, kHugePage)
                            : std::aligned_alloc(alignof(Series), added * sizeof(Series));
    if (room == nullptr) throw std::bad_alloc();
    // Where the system refuses, it is only slower.
    if (huge) madvise(room, kHugePage, MADV_HUGEPAGE);
    auto* const first = static_cast<Series*>(room);
    std::uninitialized_default_construct_n(first, added);
    slabs_.push_back({first, Release{added}});
    for (size_t at = 0; at < added; at += kPageSize) pages_.push_back(first + at);
  }
}

}  // namespace yg
