#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <ranges>
#include <utility>
#include <vector>

namespace yg {

// Calls `task` with each number below `count`, on several threads unless it is called from one of
// them. If a task throws, so does this, once all threads have stopped.
void run_in_parallel(size_t count, const std::function<void(size_t)>& task);

// A part of a scan over entities or ranks. The parts do not depend on the number of threads, so
// neither does any result that is put together from them in order.
struct Block {
  static constexpr size_t kSize = 1024;
  static size_t count_for(size_t items) { return (items + kSize - 1) / kSize; }

  size_t number = 0;
  size_t end = 0;

  [[nodiscard]] auto places() const { return std::views::iota(number * kSize, end); }
};

// On one thread, unless there are many thousands of items.
void for_each_block(size_t items, const std::function<void(Block)>& visit);

// What `visit(block, found)` adds to `found`, in the order of the blocks.
template <typename Found, typename Visit>
std::vector<Found> collect_from_blocks(size_t items, const Visit& visit) {
  std::vector<std::vector<Found>> parts(Block::count_for(items));
  for_each_block(items, [&](Block block) {
    std::vector<Found> found;
    visit(block, found);
    parts[block.number] = std::move(found);
  });
  std::vector<Found> all;
  for (std::vector<Found>& part : parts)
    all.insert(all.end(), std::make_move_iterator(part.begin()),
               std::make_move_iterator(part.end()));
  return all;
}

}  // namespace yg
