#include "analysis/causes/garbage_collection.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/parallel.h"
#include "analysis/sampling.h"
#include "analysis/timeline/step_lookup.h"
#include "model/quantity.h"

namespace yg {
namespace {

// A step waits for whichever rank collects longest.
struct Collections {
  // By step: the seconds, and the rank.
  using Longest = std::vector<std::pair<double, int>>;

  double steps = 0;
  double seconds = 0;
  std::map<int, double> by_rank;

  // It opens no more than `most` of the steps.
  Collections(const JobSteps& all, const std::vector<Interval>& during, size_t most = SIZE_MAX) {
    std::vector<size_t> chosen;
    for (const Interval& interval : during) {
      auto step = std::ranges::upper_bound(all.steps, interval.from, {}, &JobStep::end);
      for (; step != all.steps.end() && step->end <= interval.to; ++step)
        chosen.push_back(static_cast<size_t>(step - all.steps.begin()));
    }
    std::ranges::sort(chosen);
    steps = static_cast<double>(chosen.size());
    std::vector<size_t> opened = sample_of(chosen.size(), most);
    for (size_t& place : opened) place = chosen[place];
    chosen = std::move(opened);
    const StepLookup lookup(all, chosen);
    std::vector<Longest> blocks(Block::count_for(all.runs.size()), Longest(chosen.size(), {0, -1}));
    for_each_block(all.runs.size(), [&](Block block) {
      std::vector<const RankStep*> records;
      Longest& longest = blocks[block.number];
      for (const size_t run : block.places()) {
        lookup.find({&all.runs[run], 1}, records, all.runs[std::min(run + 1, all.runs.size() - 1)]);
        for (size_t i = 0; i < chosen.size(); ++i) {
          if (records[i] != nullptr && records[i]->gc_seconds > longest[i].first)
            longest[i] = {records[i]->gc_seconds, all.runs[run].rank};
        }
      }
    });
    const double weight = steps / static_cast<double>(chosen.size());
    for (size_t i = 0; i < chosen.size(); ++i) {
      const auto [pause, rank] =
          (*std::ranges::max_element(blocks, {}, [&](auto& block) { return block[i].first; }))[i];
      seconds += weight * pause;
      by_rank[rank] += weight * pause;
    }
  }
  [[nodiscard]] double each_step() const { return steps > 0 ? seconds / steps : 0; }
};

bool logs_collections(const JobSteps& all) {
  return std::ranges::any_of(all.steps, [](const JobStep& step) {
    return std::ranges::any_of(step.records,
                               [](auto& one) { return !std::isnan(one.step->gc_seconds); });
  });
}

}  // namespace

void blame_garbage_collection(const Scope& scope, const JobSteps& steps, const Slowdown& slowdown,
                              std::vector<Finding>& findings) {
  constexpr double kLeastPart = 0.6;
  constexpr double kOneRanksPart = 0.8;
  if (slowdown.checkpoints || !logs_collections(steps)) return;
  // What costs that much is in most slow steps, so among many ranks a few steps can rule it out.
  constexpr size_t kFewSteps = 12;
  if (steps.runs.size() > kSampleSize && Collections(steps, slowdown.episodes, kFewSteps).seconds <
                                             kLeastPart / 4 * slowdown.lost_seconds)
    return;
  const Collections slow(steps, slowdown.episodes);
  const Collections calm(steps, slowdown.calm);
  const double added = slow.seconds - slow.steps * calm.each_step();
  if (!(added > 0 && added >= kLeastPart * slowdown.lost_seconds)) return;

  EntityRef entity = scope.job->entity;
  for (const auto& [number, seconds] : slow.by_rank) {
    const auto rank = scope.job->ranks.find(number);
    if (seconds >= kOneRanksPart * slow.seconds && rank != scope.job->ranks.end() &&
        scope.job->ranks.size() > 1)
      entity = rank->second;
  }
  const double before = calm.steps > 0 ? calm.each_step() : kNoValue;
  Finding finding{entity,
                  &scope.catalog.fault("garbage-collection"),
                  0.85,
                  {},
                  {{scope.graph[entity].id, "gc_s", slow.each_step(), before, "s", slowdown.onset}},
                  fmt::format("Python's garbage collector pauses {} for {} a step",
                              entity == scope.job->entity ? "one rank or another" : "it",
                              describe_quantity(slow.each_step(), "s"))};
  finding.phase = Phase::kCompute;
  for (const Finding& guess : findings) {
    if (!guess.anomalies.empty()) continue;
    finding.further_evidence.insert(finding.further_evidence.end(), guess.further_evidence.begin(),
                                    guess.further_evidence.end());
  }
  std::erase_if(findings, [](const Finding& guess) { return guess.anomalies.empty(); });
  findings.push_back(std::move(finding));
  sort_by_score(findings);
}

}  // namespace yg
