#include "series/step_run.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

namespace yg {
namespace {

auto order_of(const RankStep& step) {
  return std::tuple(std::isnan(step.end) ? -kForever : step.end, step.step,
                    std::isnan(step.seconds) ? 0 : step.seconds);
}

bool comes_before(const RankStep& a, const RankStep& b) {
  return a.end < b.end || (!(a.end > b.end) && order_of(a) < order_of(b));
}

// A count alone would not order what an owner that has gone had read before what is written next.
// Taking a further share does.
bool is_shared(const std::shared_ptr<std::vector<RankStep>>& storage) {
  return std::shared_ptr(storage).use_count() > 2;
}

// The store keeps the few steps that saved a checkpoint apart, so they come a little late.
void sort_nearly_sorted(std::span<RankStep> steps) {
  constexpr std::ptrdiff_t kMovesForStep = 8;
  std::ptrdiff_t moves_left = kMovesForStep * std::ssize(steps);
  for (auto next = steps.begin(); next != steps.end(); ++next) {
    if (next == steps.begin() || !comes_before(*next, next[-1])) continue;
    const auto place = std::upper_bound(steps.begin(), next, *next, comes_before);
    moves_left -= next - place;
    if (moves_left < 0) {
      std::ranges::sort(steps, comes_before);
      return;
    }
    const RankStep late = *next;
    std::move_backward(place, next, next + 1);
    *place = late;
  }
}

}  // namespace

StepRun& StepRun::operator=(const StepRun& other) {
  if (this == &other) return *this;
  storage_ = other.storage_;
  first_ = other.first_;
  size_ = other.size_;
  period_ = other.period_;
  owner_ = false;
  in_order_ = other.in_order_;
  return *this;
}

void StepRun::move_to(size_t capacity) {
  auto larger = std::make_shared<std::vector<RankStep>>();
  larger->reserve(capacity);
  larger->assign(begin(), end());
  storage_ = std::move(larger);
  first_ = storage_->data();
  owner_ = true;
}

void StepRun::reserve(size_t steps) {
  if (steps > size_ && (!owner_ || storage_->capacity() - storage_->size() < steps - size_))
    move_to(std::max(steps, size_ + size_ / 4 + 8));
}

void StepRun::note_period(const RankStep& step) {
  if (std::isnan(step.end)) return;
  if (period_.from == kForever)
    period_.from = step.end - (std::isnan(step.seconds) ? 0 : step.seconds);
  period_.to = step.end;
}

void StepRun::append(std::span<const RankStep> steps) {
  if (steps.empty()) return;
  // Those that come many at a time are read from a disk, and more are likely to follow.
  const bool outgrown = storage_ && storage_->capacity() - storage_->size() < steps.size();
  reserve(size_ +
          (outgrown && steps.size() > size_ / 4 ? std::max(size_, steps.size()) : steps.size()));
  const size_t had = size_;
  storage_->insert(storage_->end(), steps.begin(), steps.end());
  size_ += steps.size();
  for (size_t i = had; i < size_; ++i) {
    in_order_ = in_order_ && (i == 0 || comes_before(first_[i - 1], first_[i]));
    note_period(first_[i]);
  }
}

void StepRun::append(const StepRun& more) {
  if (empty()) {
    *this = more;
    return;
  }
  append(std::span(more.begin(), more.end()));
}

void StepRun::seal() {
  if (in_order_) return;
  if (!owner_ || first_ != storage_->data() || is_shared(storage_)) move_to(size_ + size_ / 8);
  sort_nearly_sorted(*storage_);
  const auto repeats = std::ranges::unique(*storage_, std::not_fn(comes_before));
  storage_->erase(repeats.begin(), repeats.end());
  size_ = storage_->size();
  in_order_ = true;
  period_ = kNever;
  for (const RankStep& step : *this) note_period(step);
}

void StepRun::forget_before(Time time) {
  const RankStep* const kept = std::partition_point(
      begin(), end(), [&](const RankStep& step) { return !(step.end >= time); });
  if (kept == first_) return;
  size_ -= static_cast<size_t>(kept - first_);
  first_ = kept;
  period_ = kNever;
  if (empty()) {
    *this = StepRun();
    return;
  }
  note_period(front());
  note_period(back());
}

}  // namespace yg
