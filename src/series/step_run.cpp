#include "series/step_run.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace yg {
namespace {

auto order_of(const RankStep& step) {
  return std::tuple(std::isnan(step.end) ? -kForever : step.end, step.step,
                    std::isnan(step.seconds) ? 0 : step.seconds);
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

void StepRun::append(const RankStep& step) {
  in_order_ = in_order_ && (empty() || order_of(back()) < order_of(step));
  reserve(size_ + 1);
  storage_->push_back(step);
  ++size_;
  note_period(step);
}

void StepRun::append(const StepRun& more) {
  if (empty()) {
    *this = more;
    return;
  }
  reserve(size_ + more.size());
  for (const RankStep& step : more) append(step);
}

void StepRun::seal() {
  if (in_order_) return;
  move_to(size_);
  std::ranges::sort(*storage_, {}, order_of);
  const auto repeats = std::ranges::unique(*storage_, {}, order_of);
  storage_->erase(repeats.begin(), repeats.end());
  size_ = storage_->size();
  in_order_ = true;
  period_ = {kForever, -kForever};
  for (const RankStep& step : *this) note_period(step);
}

void StepRun::forget_before(Time time) {
  const RankStep* const kept = std::partition_point(
      begin(), end(), [&](const RankStep& step) { return !(step.end >= time); });
  if (kept == first_) return;
  size_ -= static_cast<size_t>(kept - first_);
  first_ = kept;
  period_ = {kForever, -kForever};
  if (empty()) {
    *this = StepRun();
    return;
  }
  note_period(front());
  note_period(back());
}

}  // namespace yg
