#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/lanes.h"
#include "analysis/lateness/lateness.h"
#include "analysis/scope.h"
#include "analysis/timeline/job_steps.h"
#include "analysis/timeline/step_lookup.h"

namespace yg {

// The seconds that each rank spent in each phase of each step, for equal work. They are read from
// the job's records where those lie. A row is a rank, and NaN stands where it logged nothing.
class RankTimes {
 public:
  // A phase, or nothing for the whole step, which differs only between ranks that do not wait for
  // each other.
  using Part = std::optional<Phase>;

  // One part of all ranks, in calm steps and in slow ones.
  struct Profile {
    // By row: the median of the calm steps, and by how much that of the slow ones is longer.
    Values usual;
    Values growth;
    // By step: the most by which any rank was beyond its usual.
    Values latest;
  };
  struct Profiles {
    // One for each part that was asked for.
    std::vector<Profile> of_parts;
    // By step: the least that any rank waited in collectives.
    Values shortest_wait;
  };

  // Both must outlive it.
  RankTimes(const Scope& scope, const JobSteps& steps);

  [[nodiscard]] size_t ranks() const { return rows_.size(); }
  // Whether any record has that part.
  [[nodiscard]] bool has(Phase phase) const { return logged_.at(static_cast<size_t>(phase)); }
  [[nodiscard]] bool has_parts() const { return has(Phase::kCompute) || has(Phase::kData); }
  // Those of compute and data that it has.
  [[nodiscard]] std::vector<Part> own_parts() const;
  // If not, a longer wait may be for a rank that logs nothing.
  [[nodiscard]] bool covers_job() const { return covers_job_; }
  [[nodiscard]] const Values& step_seconds() const { return step_seconds_; }
  [[nodiscard]] int stage(size_t row) const { return rows_[row].latest->stage; }
  // Its GPU, else its host, else kNoEntity.
  [[nodiscard]] EntityRef place(size_t row) const;
  [[nodiscard]] Mask steps_in(std::span<const Interval> intervals) const;
  // Of many ranks, only so many steps as tell a median well enough are opened.
  [[nodiscard]] Mask thinned(const Mask& steps) const;

  // These two go through all ranks, in the given steps alone. `slow` may be empty.
  [[nodiscard]] Profiles profile(std::span<const Part> parts, const Mask& calm,
                                 const Mask& slow) const;
  // By step: the longest time, or for communication the shortest.
  [[nodiscard]] Values extremes(Phase phase, const Mask& steps) const;
  // By step: a quantile of a sample of the ranks, each less its value in `usual` if that is given.
  [[nodiscard]] Values across_ranks(Phase phase, const Mask& steps, double share,
                                    std::span<const double> usual = {}) const;

  // Whether, in the given steps, the ranks that take longer to compute were given more work.
  // `suspects` are rows that a sample of the ranks must not leave out.
  [[nodiscard]] bool time_follows_work(const Mask& steps,
                                       std::span<const size_t> suspects = {}) const;
  // The rows in their order. Both lists are by row.
  [[nodiscard]] std::vector<Lateness::Late> describe(std::span<const size_t> rows, Phase phase,
                                                     const Values& observed,
                                                     const Values& expected) const;
  [[nodiscard]] Evidence describe_job(Phase phase, double observed, double expected,
                                      std::string detail) const;

 private:
  struct Row {
    std::span<const JobSteps::Run> runs;
    const JobSteps::Run* latest = nullptr;
  };
  struct KnownProfiles {
    std::vector<Part> parts;
    Mask calm;
    Profiles profiles;
  };

  [[nodiscard]] EntityRef entity(size_t row) const;
  [[nodiscard]] Profiles measure(std::span<const Part> parts, const Mask& calm,
                                 const Mask& slow) const;
  void find_records(const StepLookup& lookup, size_t row,
                    std::vector<const RankStep*>& records) const;
  void read_lanes(const std::array<std::vector<const RankStep*>, kLanes>& records,
                  std::span<const size_t> chosen, Part part, std::span<Lanes> seconds) const;
  [[nodiscard]] double seconds_of(const RankStep* record, size_t step, Part part) const;
  // For each of the rows, `measure(record, step)` at the given steps.
  template <typename Measure>
  [[nodiscard]] std::vector<Values> read(std::span<const size_t> rows, const Mask& steps,
                                         const Measure& measure) const;
  [[nodiscard]] std::vector<Values> read_phase(std::span<const size_t> rows, const Mask& steps,
                                               Phase phase) const;
  [[nodiscard]] Mask steps_of_trend() const;
  [[nodiscard]] size_t trend_size() const;
  [[nodiscard]] size_t bin_in_trend(size_t step) const;
  [[nodiscard]] Trend trend_of(const Values& values, const Values& peers) const;

  const Scope& scope_;
  const JobSteps& steps_;
  std::vector<Row> rows_;
  std::array<bool, kPhases.size()> logged_{};
  Values step_seconds_;
  Values allowances_;
  std::vector<Time> ends_;
  bool covers_job_ = false;
  // The calm steps of a slowdown are then searched for a loss that was always there.
  mutable std::optional<KnownProfiles> last_profiles_;
};

}  // namespace yg
