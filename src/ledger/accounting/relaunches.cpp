#include "ledger/accounting/relaunches.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace yg::ledger {
namespace {

template <typename Item>
std::vector<Item> take_tail(std::vector<Item>& items, const auto& is_earlier) {
  const auto first = std::ranges::find_if_not(items, is_earlier);
  std::vector<Item> tail(std::make_move_iterator(first), std::make_move_iterator(items.end()));
  items.erase(first, items.end());
  return tail;
}

}  // namespace

void split_at_relaunches(std::span<const Beat> beats, JobMemory& memory, LedgerPage& page) {
  for (const Beat& beat : beats) {
    Tenure& earlier = page.tenures.back();
    const Time start = beat.span.from;
    if (!beat.relaunched || earlier.stretches.empty()) continue;
    // At the very start of a tenure, the gap before it has already made it a new attempt.
    if (start <= earlier.stretches.front().span.from || start > earlier.stretches.back().span.from)
      continue;
    Tenure later{earlier.holder, ++memory.attempt, 0, earlier.target_step_seconds};
    later.stretches =
        take_tail(earlier.stretches, [&](auto& one) { return one.span.from < start; });
    later.saves = take_tail(earlier.saves, [&](auto& save) { return save.time <= start; });
    page.tenures.push_back(std::move(later));
  }
}

}  // namespace yg::ledger
