#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "model/phase.h"
#include "model/time.h"

namespace yg {

// One step of one rank. Absent values are NaN.
struct RankStep {
  int64_t step = 0;
  Time end = 0;
  float seconds = 0;
  float work = 0;
  std::array<float, kPhases.size()> parts{};
  float flops = std::numeric_limits<float>::quiet_NaN();
  float gc_seconds = std::numeric_limits<float>::quiet_NaN();

  [[nodiscard]] double part(Phase phase) const { return parts.at(static_cast<size_t>(phase)); }
};

// The steps of one rank. A copy shares them, and stays as it was while the original grows, so
// another thread may read it.
class StepRun {
 public:
  StepRun() = default;
  StepRun(const StepRun& other) { *this = other; }
  StepRun& operator=(const StepRun& other);
  StepRun(StepRun&&) = default;
  StepRun& operator=(StepRun&&) = default;
  ~StepRun() = default;

  [[nodiscard]] const RankStep* data() const { return first_; }
  [[nodiscard]] const RankStep* begin() const { return first_; }
  [[nodiscard]] const RankStep* end() const { return first_ + size_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const RankStep& operator[](size_t place) const { return first_[place]; }
  [[nodiscard]] const RankStep& front() const { return *first_; }
  [[nodiscard]] const RankStep& back() const { return first_[size_ - 1]; }
  // From the start of the first step to the end of the last, once sealed. Empty where none has a
  // time.
  [[nodiscard]] Interval period() const { return period_; }

  void reserve(size_t steps);
  void append(const RankStep& step) { append({&step, 1}); }
  void append(std::span<const RankStep> steps);
  void append(const StepRun& more);
  // Puts them in order of time, and drops repeats.
  void seal();
  // Once sealed. Drops those that ended before `time`.
  void forget_before(Time time);

 private:
  void move_to(size_t capacity);
  void note_period(const RankStep& step);

  std::shared_ptr<std::vector<RankStep>> storage_;
  const RankStep* first_ = nullptr;
  size_t size_ = 0;
  Interval period_ = kNever;
  // Only one of those that share the storage may add to it.
  bool owner_ = false;
  bool in_order_ = true;
};

inline Interval period_of(const StepRun& run) { return run.period(); }

}  // namespace yg
