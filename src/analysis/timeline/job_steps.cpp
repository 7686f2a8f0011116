#include "analysis/timeline/job_steps.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "analysis/parallel.h"
#include "analysis/sampling.h"
#include "analysis/statistics.h"
#include "analysis/timeline/step_lookup.h"

namespace yg {
namespace {

using Run = JobSteps::Run;

// Some timers report a few microseconds for the steps that save nothing.
bool is_a_save(double checkpoint, const JobStep& step) {
  return checkpoint > std::max(0.002, 0.002 * step.seconds);
}

void summarise(JobStep& step) {
  std::vector<double> ends(step.records.size());
  std::vector<double> seconds(ends.size());
  std::vector<double> checkpoints(ends.size());
  std::vector<double> work(ends.size());
  for (size_t i = 0; i < ends.size(); ++i) {
    const RankStep& record = *step.records[i].step;
    ends[i] = record.end;
    checkpoints[i] = record.part(Phase::kCheckpoint) > 0 ? record.part(Phase::kCheckpoint) : 0;
    seconds[i] = record.seconds - checkpoints[i];
    work[i] = record.work > 0 ? record.work : kNoValue;
  }
  step.end = median(ends);
  step.seconds = median(seconds);
  step.checkpoint = median(checkpoints);
  step.work = mean(work);
  step.saved = is_a_save(std::ranges::max(checkpoints), step);
}

// A restart repeats step numbers, so a rank that comes twice begins another step.
void split_repeats(JobStep merged, std::vector<JobStep>& into) {
  const auto rank_of = [](const JobStep::Record& record) { return record.source->rank; };
  if (std::ranges::adjacent_find(merged.records, {}, rank_of) == merged.records.end()) {
    into.push_back(std::move(merged));
    return;
  }
  std::ranges::stable_sort(merged.records, {}, [](const JobStep::Record& record) {
    return std::isnan(record.step->end) ? 0 : record.step->end;
  });
  std::set<std::pair<int, std::string_view>> seen;
  into.push_back({merged.number, merged.attempt});
  for (const JobStep::Record& record : merged.records) {
    const int rank = record.source->rank;
    const std::pair<int, std::string_view> who(
        rank, rank < 0 ? std::string_view(record.source->host) : "");
    if (!seen.insert(who).second) {
      into.push_back({merged.number, merged.attempt});
      seen = {who};
    }
    into.back().records.push_back(record);
  }
}

double typical_seconds(std::span<const JobStep> steps) {
  std::vector<double> seconds;
  for (const JobStep& step : steps) seconds.push_back(step.seconds);
  return median(seconds);
}

// Twice the batch may take anything from the same time to a little over twice as long. Within that
// range the change is the work's doing, and beyond it a slowdown.
void allow_for_work(std::vector<JobStep>& steps) {
  constexpr size_t kMostBatchSizes = 6;
  constexpr size_t kStepsCompared = 25;
  constexpr double kSteepestGrowth = 1.15;
  std::vector<size_t> starts = {0};
  for (size_t i = 1; i < steps.size(); ++i) {
    if (std::isnan(steps[i].work)) steps[i].work = steps[i - 1].work;
    if (std::abs(steps[i].work / steps[starts.back()].work - 1) > 0.02) starts.push_back(i);
  }
  if (starts.size() > kMostBatchSizes) {
    for (JobStep& step : steps) step.allowance = step.work / steps.front().work;
    // Work that only jitters about one size says nothing if the steps' times do not follow it.
    std::vector<double> work_changes;
    std::vector<double> time_changes;
    for (size_t i = 1; i < steps.size(); ++i) {
      work_changes.push_back(std::log(steps[i].work / steps[i - 1].work));
      time_changes.push_back(
          std::log(steps[i].seconds * steps[i - 1].work / steps[i - 1].seconds / steps[i].work));
    }
    if (!(correlation(work_changes, time_changes) < -0.5)) return;
    std::vector<double> allowances;
    allowances.reserve(steps.size());
    for (const JobStep& step : steps) allowances.push_back(step.allowance);
    allowances = running_median(allowances, kStepsCompared);
    for (size_t i = 0; i < steps.size(); ++i) steps[i].allowance = allowances[i];
    return;
  }
  starts.push_back(steps.size());
  const std::span<const JobStep> all = steps;
  for (size_t part = 1; part + 1 < starts.size(); ++part) {
    const size_t at = starts[part];
    const size_t before = std::min(kStepsCompared, at - starts[part - 1]);
    const size_t after = std::min(kStepsCompared, starts[part + 1] - at);
    const double observed =
        typical_seconds(all.subspan(at, after)) / typical_seconds(all.subspan(at - before, before));
    const double most = std::pow(steps[at].work / steps[at - 1].work, kSteepestGrowth);
    const double allowance =
        steps[at - 1].allowance * std::clamp(observed, std::min(1.0, most), std::max(1.0, most));
    for (size_t i = at; i < starts[part + 1]; ++i) steps[i].allowance = allowance;
  }
}

std::span<const RankStep> records_in(std::span<const RankStep> run, Interval period) {
  // Those with no time come first.
  const auto early = [&](const RankStep& record) { return !(record.end >= period.from); };
  const auto not_late = [&](const RankStep& record) { return record.end <= period.to; };
  if (!run.empty() && early(run.front()))
    run = {std::ranges::partition_point(run, early), run.end()};
  if (!run.empty() && !not_late(run.back()))
    run = {run.begin(), std::ranges::partition_point(run, not_late)};
  return run;
}

// With no steps yet.
JobSteps find_runs(const Job& job, Interval period, bool from_log) {
  JobSteps result{.from_log = from_log, .timed = false};
  for (const auto& [source, run] : runs_of(job, from_log)) {
    result.runs.push_back({&source, run, source.rank, source.attempt, source.stage});
    result.timed = result.timed || !period_of(run).empty();
  }
  for_each_block(result.runs.size(), [&](Block block) {
    for (const size_t place : block.places()) {
      std::span<const RankStep>& records = result.runs[place].records;
      if (result.timed) records = records_in(records, period);
      if (std::ranges::none_of(records, [](auto& one) { return one.seconds > 0; })) records = {};
      if (!records.empty()) result.runs[place].last_end = records.back().end;
    }
  });
  std::erase_if(result.runs, [](const Run& run) { return run.records.empty(); });
  return result;
}

// `runs` are in order of rank.
std::vector<JobStep> steps_of(std::span<const Run> runs, bool timed) {
  std::map<std::pair<int, int64_t>, JobStep> merged;
  for (const Run& run : runs) {
    // A run's next record is nearly always of the next step that is known.
    auto next = merged.begin();
    for (const RankStep& record : run.records) {
      if (!(record.seconds > 0)) continue;
      const std::pair name(run.source->attempt, record.step);
      if (next == merged.end() || next->first != name)
        next = merged.try_emplace(next, name, JobStep{record.step, run.source->attempt});
      (next++)->second.records.push_back({run.source, &record});
    }
  }
  std::vector<JobStep> steps;
  for (auto& [key, step] : merged) split_repeats(std::move(step), steps);
  for (JobStep& step : steps) summarise(step);
  std::erase_if(steps, [](const JobStep& step) { return !(step.seconds > 0); });
  if (timed) std::ranges::stable_sort(steps, {}, &JobStep::end);
  for (size_t i = 0; !timed && i < steps.size(); ++i) {
    const auto count = static_cast<double>(i == 0 ? 1 : steps[i].number - steps[i - 1].number);
    steps[i].end = (i == 0 ? 0 : steps[i - 1].end) + std::max(1.0, count) * steps[i].seconds;
  }
  if (!steps.empty()) allow_for_work(steps);
  return steps;
}

// Each rank's runs. A run that names no rank is one of its own.
std::vector<std::span<const Run>> runs_by_rank(std::span<const Run> runs) {
  std::vector<std::span<const Run>> ranks;
  for (size_t first = 0, end = 1; first < runs.size(); first = end++) {
    const int rank = runs[first].rank;
    while (rank >= 0 && end < runs.size() && runs[end].rank == rank) ++end;
    ranks.push_back(runs.subspan(first, end - first));
  }
  return ranks;
}

// The places of a few ranks that saved a checkpoint in one of the longest steps, or just before.
std::vector<size_t> find_savers(const JobSteps& known,
                                std::span<const std::span<const Run>> ranks) {
  constexpr size_t kLongestSteps = 4;
  constexpr size_t kEnoughSavers = 8;
  std::vector<size_t> longest(known.steps.size());
  std::iota(longest.begin(), longest.end(), 0);
  std::ranges::stable_sort(longest, std::greater(),
                           [&](size_t i) { return known.steps[i].seconds; });
  std::vector<bool> opened(known.steps.size(), false);
  for (const size_t step : std::span(longest).first(std::min(kLongestSteps, longest.size())))
    opened[step] = opened[step - std::min<size_t>(step, 1)] = true;
  const std::vector<size_t> chosen = places_of(opened);
  const StepLookup lookup(known, chosen);
  auto savers = collect_from_blocks<size_t>(ranks.size(), [&](Block block, auto& found) {
    std::vector<const RankStep*> records;
    for (const size_t rank : block.places()) {
      lookup.find(ranks[rank], records, ranks[std::min(rank + 4, ranks.size() - 1)].front());
      bool saved = false;
      for (size_t i = 0; i < chosen.size(); ++i) {
        saved = saved || (records[i] != nullptr &&
                          is_a_save(records[i]->part(Phase::kCheckpoint), known.steps[chosen[i]]));
      }
      if (saved) found.push_back(rank);
    }
  });
  savers.resize(std::min(savers.size(), kEnoughSavers));
  return savers;
}

}  // namespace

std::ranges::subrange<StepTable::Runs::const_iterator> runs_of(const Job& job, bool from_log) {
  const StepTable::Runs& runs = job.steps.runs();
  // The logs' come last, and are few.
  auto logs = runs.end();
  while (logs != runs.begin() && std::prev(logs)->first.from_log) --logs;
  return {from_log ? logs : runs.begin(), from_log ? runs.end() : logs};
}

JobSteps gather_steps(const Job& job, Interval period, bool from_log) {
  JobSteps result = find_runs(job, period, from_log);
  result.steps = steps_of(result.runs, result.timed);
  return result;
}

JobSteps sample_steps(const Job& job, Interval period, bool from_log) {
  JobSteps result = find_runs(job, period, from_log);
  const auto ranks = runs_by_rank(result.runs);
  if (ranks.empty()) return result;
  std::set<size_t> chosen;
  const auto gather_with = [&](const std::vector<size_t>& more) {
    chosen.insert(more.begin(), more.end());
    std::vector<Run> runs;
    for (const size_t rank : chosen)
      runs.insert(runs.end(), ranks[rank].begin(), ranks[rank].end());
    result.steps = steps_of(runs, result.timed);
  };
  // A job has not stopped while any rank's records go on.
  const auto last = std::ranges::max_element(ranks, {}, [](std::span<const Run> runs) {
    Time end = -kForever;
    for (const Run& run : runs) end = std::max(end, run.last_end);
    return end;
  });
  chosen.insert(static_cast<size_t>(last - ranks.begin()));
  gather_with(sample_of(ranks.size()));
  // One rank may save for all.
  if (chosen.size() < ranks.size() && std::ranges::none_of(result.steps, &JobStep::saved)) {
    if (const auto savers = find_savers(result, ranks); !savers.empty()) gather_with(savers);
  }
  return result;
}

}  // namespace yg
