#pragma once

#include <atomic>
#include <mutex>

namespace yg {

// A value that is made when first asked for, by whichever thread that is.
template <typename Value>
class Lazy {
 public:
  template <typename Make>
  const Value& get(const Make& make) const {
    if (made_.load(std::memory_order_acquire)) return value_;
    const std::lock_guard lock(mutex_);
    if (!made_.load(std::memory_order_relaxed)) value_ = make();
    made_.store(true, std::memory_order_release);
    return value_;
  }

 private:
  mutable std::atomic<bool> made_ = false;
  mutable std::mutex mutex_;
  mutable Value value_{};
};

}  // namespace yg
