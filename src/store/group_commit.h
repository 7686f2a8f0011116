#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace yg {

// Writes that come while one is being committed are committed together, by the thread of one of
// them. So a server needs one connection for writes, and one sync serves many.
template <typename Write>
class GroupCommit {
 public:
  // `commit` keeps all or none. It throws std::length_error for a write that can never be kept.
  explicit GroupCommit(std::function<void(std::span<Write* const>)> commit)
      : commit_(std::move(commit)) {}

  // Returns once it is committed, or throws what its commit threw.
  void submit(Write& write) {
    Waiter own{&write};
    std::unique_lock lock(mutex_);
    waiting_.push_back(&own);
    own.turn.wait(lock, [&] { return own.done || !busy_; });
    if (!own.done) {
      const std::vector<Waiter*> group = std::exchange(waiting_, {});
      busy_ = true;
      lock.unlock();
      run(group);
      lock.lock();
      busy_ = false;
      for (Waiter* const waiter : group) {
        waiter->done = true;
        waiter->turn.notify_one();
      }
      // One is enough to lead the next group, and the others sleep on.
      if (!waiting_.empty()) waiting_.front()->turn.notify_one();
    }
    if (own.failure) std::rethrow_exception(own.failure);
  }

 private:
  struct Waiter {
    Write* write = nullptr;
    bool done = false;
    std::exception_ptr failure;
    std::condition_variable turn;
  };

  void run(std::span<Waiter* const> group) noexcept {
    try {
      std::vector<Write*> writes;
      for (const Waiter* const waiter : group) writes.push_back(waiter->write);
      commit_(writes);
    } catch (const std::length_error&) {
      if (group.size() == 1) {
        group.front()->failure = std::current_exception();
        return;
      }
      for (size_t place = 0; place < group.size(); ++place) run(group.subspan(place, 1));
    } catch (...) {
      for (Waiter* const waiter : group) waiter->failure = std::current_exception();
    }
  }

  std::function<void(std::span<Write* const>)> commit_;
  std::mutex mutex_;
  std::vector<Waiter*> waiting_;
  bool busy_ = false;
};

}  // namespace yg
