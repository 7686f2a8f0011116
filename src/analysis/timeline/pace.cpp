#include "analysis/timeline/pace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "analysis/sampling.h"
#include "analysis/statistics.h"
#include "analysis/survey.h"

namespace yg {
namespace {

struct ActivitySource {
  EntityKind kind;
  std::string_view signal;
  // Its usual level must reach this, or the job does not use what it measures.
  double least;
  // A hung job shows less than this share of its usual level.
  double idle_share;
  bool follows_pace;
};

// Best first. A collective that spins keeps some SMs busy, and utilisation at 100%.
constexpr std::array<ActivitySource, 4> kActivitySources = {{
    {EntityKind::kGpu, kTensorSignal, 0.02, 0.04, true},
    {EntityKind::kNic, kTrafficSignal, 2e7, 0.03, true},
    {EntityKind::kGpu, "sm_active", 0.25, 0.25, true},
    {EntityKind::kGpu, "power", 160, 0.45, false},
}};

// Under MIG a GPU's activity is several jobs', and only a label tells which part is this one's.
bool has_unknown_share_of_gpus(const Scope& scope) {
  if (!scope.subgraph.of(EntityKind::kMig).empty()) return false;
  const auto gpus = scope.subgraph.of(EntityKind::kGpu);
  return std::ranges::any_of(sample_of(gpus.size(), kSampleSize), [&](size_t place) {
    return scope.graph.parts(gpus[place], EntityKind::kMig).size() > 1;
  });
}

// A throttled GPU is active for more of its slower cycles. Those that wait for it show the pace.
constexpr double kWaitingShare = 0.2;

// Each device counts against its own usual level, so that a gap in one stage's scrapes moves
// nothing. Empty where the job does not use what they measure.
std::vector<Values> at_one_scale(std::vector<Values> rows, double least) {
  constexpr double kUsual = 0.9;
  std::vector<double> usual;
  usual.reserve(rows.size());
  for (const Values& row : rows) usual.push_back(quantile(row, kUsual));
  const double busiest = quantile(usual, kUsual);
  if (!(busiest >= least)) return {};
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!(usual[i] >= busiest / 4)) {
      rows[i].clear();
      usual[i] = kNoValue;
    }
  }
  const double scale = median(usual);
  for (size_t i = 0; i < rows.size(); ++i) {
    for (double& value : rows[i]) value *= scale / usual[i];
  }
  return rows;
}

// A throttled GPU's usual level may be its throttled one, which is higher. So each device counts
// against its level while the job is at its best, and the scale is that of the devices that wait.
std::vector<Values> at_scale_of_best(std::vector<Values> rows, double least) {
  constexpr double kBestShare = 0.25;
  std::vector<Values> scaled = at_one_scale(rows, least);
  if (scaled.empty()) return {};
  const Values level = across(scaled, kWaitingShare);
  const double threshold = std::max(quantile(level, 1 - kBestShare), 0.9 * quantile(level, 0.9));
  Mask best(level.size());
  for (size_t bin = 0; bin < level.size(); ++bin) best[bin] = level[bin] >= threshold;
  Values own(rows.size(), kNoValue);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!scaled[i].empty()) own[i] = median(where(rows[i], best));
  }
  const double scale = quantile(own, kWaitingShare);
  // A job that hardly worked has no best.
  if (!(scale > 0)) return scaled;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!(own[i] > 0)) rows[i].clear();
    for (double& value : rows[i]) value *= scale / own[i];
  }
  return rows;
}

bool same_attempt(const JobStep& earlier, const JobStep& later, const Job& job) {
  return earlier.attempt == later.attempt && later.number > earlier.number &&
         std::ranges::none_of(job.attempts, [&](const Attempt& attempt) {
           return attempt.period.from > earlier.end && attempt.period.from < later.end;
         });
}

// The time between two records that their steps do not account for.
void account_for_gap(PacePoint& point, const JobStep& step, double count, bool from_log) {
  const double running = point.span.length() - point.pause;
  if (count > 1 && !from_log) {
    // One step in several is only a sample, and the clock gives the mean of them all.
    if (running > 0) point.cost = running / count / step.allowance;
    return;
  }
  const double unexplained = running - count * step.seconds;
  const double slack = from_log ? std::max(2.0, 0.03 * running) : 0.25 * step.seconds;
  if (unexplained > slack) point.pause += unexplained;
}

}  // namespace

std::optional<Activity> read_activity(const Scope& scope, std::string_view except) {
  if (scope.subgraph.of(EntityKind::kGpu).empty()) return std::nullopt;
  const bool shared = has_unknown_share_of_gpus(scope);
  for (const ActivitySource& source : kActivitySources) {
    if (source.signal == except || (shared && source.kind == EntityKind::kGpu)) continue;
    const auto rows = at_one_scale(read_sample(scope, source.kind, source.signal), source.least);
    if (rows.empty()) continue;
    Values level = across(rows, kWaitingShare);
    const double idle = source.idle_share * quantile(level, 0.9);
    return Activity{std::string(source.signal), std::move(level), idle, source.follows_pace};
  }
  return std::nullopt;
}

Values read_unskewed_level(const Scope& scope, std::string_view signal) {
  constexpr size_t kWidestSpan = 5;
  const auto* const source = std::ranges::find(kActivitySources, signal, &ActivitySource::signal);
  if (source == kActivitySources.end()) return {};
  const auto rows = at_scale_of_best(read_sample(scope, source->kind, signal), source->least);
  if (rows.empty()) return {};
  const size_t bins = scope.grid.bins;
  // A lead that is owed to the time of a scrape is gone from some longer span around the bin.
  Values lead(bins, kNoValue);
  std::vector<Values> sums = rows;
  for (size_t width = 1; width <= std::min(kWidestSpan, bins); ++width) {
    const Values means = mean_across(sums, bins);
    const Values waiting = across(sums, kWaitingShare);
    for (size_t first = 0; first + width <= bins; ++first) {
      for (size_t bin = first; bin < first + width; ++bin)
        lead[bin] = std::fmin(lead[bin], means[first] - waiting[first]);
    }
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t bin = width; bin < rows[row].size(); ++bin)
        sums[row][bin - width] += rows[row][bin];
    }
  }
  Values level = mean_across(rows, bins);
  for (size_t bin = 0; bin < bins; ++bin) {
    if (lead[bin] > 0) level[bin] -= lead[bin];
  }
  return level;
}

Pace pace_of_steps(const JobSteps& steps, const Job& job) {
  Pace pace{steps.from_log ? Basis::kJobLog : Basis::kRankSteps, "", steps.timed};
  std::set<int64_t> saved;
  for (const JobEvent& event : job.events) {
    if (event.kind == JobEvent::Kind::kCheckpoint && event.step) saved.insert(*event.step);
  }
  const JobStep* previous = nullptr;
  for (const JobStep& step : steps.steps) {
    PacePoint point{{step.end - step.seconds - step.checkpoint, step.end},
                    step.seconds / step.allowance,
                    step.checkpoint,
                    step.saved,
                    step.number};
    if (previous != nullptr && same_attempt(*previous, step, job)) {
      point.span.from = previous->end;
      account_for_gap(point, step, static_cast<double>(step.number - previous->number),
                      steps.from_log);
      const auto save = saved.lower_bound(previous->number);
      point.checkpoint = point.checkpoint || (save != saved.end() && *save < step.number);
    }
    pace.points.push_back(point);
    previous = &step;
  }
  return pace;
}

Pace pace_of_activity(const Activity& activity, const Scope& scope) {
  Pace pace{Basis::kExporters, activity.signal};
  if (!activity.follows_pace) return pace;
  for (const Attempt& attempt : scope.job->attempts) {
    const Interval held = attempt.period.clipped_to(scope.period);
    std::vector<size_t> busy;
    for (size_t bin = 0; bin < scope.grid.bins; ++bin) {
      if (held.contains(scope.grid.middle_of(bin)) && activity.busy(bin)) busy.push_back(bin);
    }
    if (busy.size() < 3) continue;
    // The bins at either end are partly idle, or hold only some hosts' scrapes.
    for (size_t bin = busy.front() + 1; bin < busy.back(); ++bin) {
      if (std::isnan(activity.level[bin])) continue;
      pace.points.push_back(
          {scope.grid.span_of(bin), 1 / std::max(activity.level[bin], activity.idle / 4)});
    }
  }
  return pace;
}

}  // namespace yg
