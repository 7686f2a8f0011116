#include "analysis/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>

namespace yg {
namespace {

// Beyond this the scans wait for memory.
constexpr size_t kMostThreads = 16;
// Fewer take about as long as it takes to start a thread.
constexpr size_t kFewestSharedBlocks = 8;

thread_local bool runs_in_parallel = false;

size_t threads_for(size_t tasks) {
  static const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  return runs_in_parallel ? 1 : std::min({tasks, cores, kMostThreads});
}

}  // namespace

void run_in_parallel(size_t count, const std::function<void(size_t)>& task) {
  const size_t threads = threads_for(count);
  if (threads <= 1) {
    for (size_t number = 0; number < count; ++number) task(number);
    return;
  }
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> errors(threads);
  const auto work = [&](size_t thread) {
    runs_in_parallel = true;
    try {
      for (size_t number = next++; number < count; number = next++) task(number);
    } catch (...) {
      errors[thread] = std::current_exception();
      next = count;
    }
    runs_in_parallel = false;
  };
  std::vector<std::jthread> others;
  for (size_t thread = 1; thread < threads; ++thread) {
    try {
      others.emplace_back(work, thread);
    } catch (const std::system_error&) {
      // At the system's limit, the threads that there are do all of it.
      break;
    }
  }
  work(0);
  others.clear();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void for_each_block(size_t items, const std::function<void(Block)>& visit) {
  const auto visit_one = [&](size_t number) {
    visit({number, std::min(items, (number + 1) * Block::kSize)});
  };
  const size_t blocks = Block::count_for(items);
  if (blocks >= kFewestSharedBlocks) {
    run_in_parallel(blocks, visit_one);
    return;
  }
  for (size_t number = 0; number < blocks; ++number) visit_one(number);
}

}  // namespace yg
