#include "analysis/timeline/step_lookup.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace yg {

StepLookup::StepLookup(const JobSteps& steps, std::span<const size_t> chosen)
    : timed_(steps.timed) {
  const std::vector<JobStep>& all = steps.steps;
  const auto name_at = [&](size_t place) {
    return std::pair(all[place].attempt, all[place].number);
  };
  std::vector<size_t> by_name(timed_ ? all.size() : 0);
  std::iota(by_name.begin(), by_name.end(), 0);
  if (!std::ranges::is_sorted(by_name, {}, name_at)) std::ranges::stable_sort(by_name, {}, name_at);
  std::vector<Interval> own(all.size());
  for (size_t i = 1; i < by_name.size(); ++i) {
    const size_t earlier = by_name[i - 1];
    const size_t later = by_name[i];
    if (name_at(earlier) == name_at(later))
      own[earlier].to = own[later].from = std::midpoint(all[earlier].end, all[later].end);
  }
  keys_.reserve(chosen.size());
  for (const size_t place : chosen)
    keys_.push_back({place, all[place].number, all[place].attempt, all[place].end, own[place]});
}

const RankStep* StepLookup::search(std::span<const RankStep> run, const Key& key) const {
  const auto after = timed_ ? std::ranges::lower_bound(run, key.end, {}, &RankStep::end)
                            : std::ranges::lower_bound(run, key.number, {}, &RankStep::step);
  // Its clock may be off by several steps, and a restart may lie on either side.
  for (auto at : {std::ranges::prev(after, 1, run.begin()), after}) {
    if (at == run.end()) break;
    while (at->step < key.number && at + 1 != run.end() && at[1].step > at->step) ++at;
    while (at->step > key.number && at != run.begin() && at[-1].step < at->step) --at;
    if (key.fits(*at)) return &*at;
  }
  return nullptr;
}

void StepLookup::find(std::span<const JobSteps::Run> runs, std::vector<const RankStep*>& records,
                      const JobSteps::Run& later) const {
  const std::span<const RankStep> ahead = later.records;
  records.assign(keys_.size(), nullptr);
  for (const JobSteps::Run run : runs) {
    // Most ranks logged the same steps as the job did, so a record is where the last one implies.
    size_t lag = 0;
    for (size_t i = 0; i < keys_.size(); ++i) {
      const Key& key = keys_[i];
      if (key.attempt != run.attempt) continue;
      const size_t guess = key.place - lag;
      if (guess < ahead.size()) {
        __builtin_prefetch(&ahead[guess]);
        __builtin_prefetch(&ahead[guess].gc_seconds);
      }
      const RankStep* record = guess < run.records.size() ? &run.records[guess] : nullptr;
      if (record == nullptr || !key.fits(*record)) {
        record = search(run.records, key);
        if (record == nullptr) continue;
        lag = key.place - static_cast<size_t>(record - run.records.data());
      }
      if (record->seconds > 0 && (records[i] == nullptr || !(record->end < records[i]->end)))
        records[i] = record;
    }
  }
}

}  // namespace yg
