#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "model/observations.h"
#include "series/step_run.h"

namespace yg {

// Who logged a run of steps. Numbers that the records do not give are -1.
struct StepSource {
  bool from_log = false;
  int rank = -1;
  int attempt = -1;
  int stage = -1;
  int gpu = -1;
  std::string host;
  std::string gpu_uuid;
  std::string pci_address;

  friend auto operator<=>(const StepSource&, const StepSource&) = default;
};

RankStep rank_step_of(const StepRecord& record);

// The steps of one job, as a run for each rank and placement.
class StepTable {
 public:
  using Runs = std::map<StepSource, StepRun>;

  // True where it is the first of its run.
  bool append(const StepRecord& record);
  // The same for several. `record` has all that is said of them besides their numbers.
  bool append(const StepRecord& record, std::span<const RankStep> steps);
  // Adds a run with no steps.
  void place(const RankPlacement& placement);
  void merge(const StepTable& other);
  // The same, but only into the runs that it has.
  void refill(const StepTable& other);
  // Puts each run in order of time, and drops repeated records.
  void seal();
  // Leaves every run with no steps.
  void empty_runs();
  // Drops the steps that ended before `time`, and the runs that this leaves empty.
  void forget_before(Time time);

  [[nodiscard]] const Runs& runs() const { return runs_; }
  // 0 where no record gives it.
  [[nodiscard]] int world_size() const { return world_size_; }
  // By step.
  [[nodiscard]] const std::map<int64_t, std::string>& checkpoint_paths() const {
    return checkpoint_paths_;
  }

 private:
  void note_checkpoint(int64_t step, std::string_view path);

  // The run that was last added to, which a copy of the table must not inherit.
  struct Latest {
    Latest() = default;
    Latest(const Latest& /*other*/) {}
    Latest& operator=(const Latest& other) {
      if (this != &other) run = nullptr;
      return *this;
    }
    ~Latest() = default;

    Runs::value_type* run = nullptr;
  };

  Runs runs_;
  Latest latest_;
  int world_size_ = 0;
  std::map<int64_t, std::string> checkpoint_paths_;
};

// By job. The empty name holds the steps that name none.
using StepTables = std::map<std::string, StepTable, std::less<>>;

}  // namespace yg
