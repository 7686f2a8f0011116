#include "series/step_table.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <tuple>

namespace yg {

RankStep rank_step_of(const StepRecord& record) {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  return {record.step,
          record.time,
          narrow(record.step_s),
          narrow(std::isnan(record.work) ? record.flops : record.work),
          {narrow(record.compute_s), narrow(record.comm_s), narrow(record.data_s),
           narrow(record.checkpoint_s)},
          narrow(record.flops),
          narrow(record.gc_s)};
}

bool StepTable::append(const StepRecord& record) {
  const RankStep step = rank_step_of(record);
  return append(record, {&step, 1});
}

bool StepTable::append(const StepRecord& record, std::span<const RankStep> steps) {
  const auto numbers =
      std::tuple(record.from_log, record.rank.value_or(-1), record.attempt.value_or(-1),
                 record.stage.value_or(-1), record.gpu.value_or(-1));
  const auto is_of_record = [&](const StepSource& source) {
    return std::tie(source.from_log, source.rank, source.attempt, source.stage, source.gpu) ==
               numbers &&
           source.host == record.host && source.gpu_uuid == record.gpu_uuid &&
           source.pci_address.empty();
  };
  if (latest_.run == nullptr || !is_of_record(latest_.run->first)) {
    const auto [from_log, rank, attempt, stage, gpu] = numbers;
    latest_.run = &*runs_
                        .try_emplace({from_log, rank, attempt, stage, gpu, std::string(record.host),
                                      std::string(record.gpu_uuid)})
                        .first;
  }
  StepRun& run = latest_.run->second;
  run.append(steps);
  world_size_ = std::max(world_size_, record.world_size.value_or(0));
  if (!record.checkpoint_path.empty()) {
    for (const RankStep& step : steps) note_checkpoint(step.step, record.checkpoint_path);
  }
  return run.size() == steps.size();
}

void StepTable::place(const RankPlacement& placement) {
  runs_.try_emplace({.rank = placement.rank,
                     .gpu = placement.gpu.value_or(-1),
                     .host = placement.host,
                     .pci_address = placement.pci_address});
  world_size_ = std::max(world_size_, placement.world_size.value_or(0));
}

void StepTable::note_checkpoint(int64_t step, std::string_view path) {
  std::string& known = checkpoint_paths_[step];
  if (known.empty() || path < known) known = path;
}

void StepTable::merge(const StepTable& other) {
  auto place = runs_.begin();
  for (const auto& [source, steps] : other.runs_) {
    place = runs_.try_emplace(place, source);
    place->second.append(steps);
    ++place;
  }
  world_size_ = std::max(world_size_, other.world_size_);
  for (const auto& [step, path] : other.checkpoint_paths_) note_checkpoint(step, path);
}

void StepTable::refill(const StepTable& other) {
  auto place = runs_.begin();
  for (const auto& [source, steps] : other.runs_) {
    for (; place != runs_.end(); ++place) {
      const auto order = place->first <=> source;
      if (std::is_gt(order)) break;
      if (std::is_lt(order)) continue;
      (place++)->second.append(steps);
      break;
    }
  }
}

void StepTable::seal() {
  for (auto& [source, run] : runs_) run.seal();
}

void StepTable::empty_runs() {
  for (auto& [source, run] : runs_) run = {};
}

void StepTable::forget_before(Time time) {
  seal();
  int64_t first_step = INT64_MAX;
  for (auto& [source, run] : runs_) {
    run.forget_before(time);
    if (!run.empty()) first_step = std::min(first_step, run.front().step);
  }
  latest_.run = nullptr;
  std::erase_if(runs_, [](const auto& run) { return run.second.empty(); });
  checkpoint_paths_.erase(checkpoint_paths_.begin(), checkpoint_paths_.lower_bound(first_step));
}

}  // namespace yg
