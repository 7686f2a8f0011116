#include "analysis/lateness/late_ranks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/statistics.h"

namespace yg {
namespace {

using Pattern = Lateness::Pattern;

// A part of the loss smaller than this is not followed up.
constexpr double kLeastShare = 0.22;

struct Comparison {
  Mask slow;
  Mask calm;
  // The seconds by which a slow step is longer.
  double loss = 0;

  [[nodiscard]] double during(const Values& values) const { return median(where(values, slow)); }
  [[nodiscard]] double before(const Values& values) const { return median(where(values, calm)); }
};

// The rows whose growth stands clear of the rest, latest first.
std::vector<size_t> outstanding(const Values& growth, double common, double least) {
  std::vector<size_t> rows(growth.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::erase_if(rows, [&](size_t row) { return !(growth[row] - common >= least); });
  std::ranges::stable_sort(rows, std::greater(), [&](size_t row) { return growth[row]; });
  return rows;
}

void add_own_time(const RankTimes& times, Phase phase, const RankTimes::Profile& profile,
                  const Comparison& steps, std::vector<Lateness>& found) {
  const Values& before = profile.usual;
  const Values& growth = profile.growth;
  const double least = kLeastShare * steps.loss;
  const double common =
      times.ranks() == 1 ? growth[0] : quantile(growth, times.ranks() < 4 ? 0 : 0.2);
  const double largest = quantile(growth, 1);
  const Values& latest = profile.latest;
  const double wandering = steps.during(latest) - steps.before(latest) - std::fmax(0, largest);

  const std::vector<size_t> late = outstanding(
      growth, common, std::max({least, 0.25 * (largest - common), 0.35 * wandering, 0.4 * common}));
  // Where most ranks are somewhat later, and by all manner of amounts, none of them is the culprit.
  const bool diffuse =
      times.ranks() >= 8 &&
      static_cast<double>(late.size()) > 0.6 * static_cast<double>(times.ranks()) &&
      growth[late.back()] - common < 0.6 * (largest - common);
  if (!late.empty() && !diffuse) {
    Lateness some{phase, Pattern::kSome, (largest - std::fmax(0, common)) / steps.loss};
    Values during(before.size());
    std::ranges::transform(before, growth, during.begin(), std::plus());
    some.late = times.describe(late, phase, during, before);
    recognise_split_of_work(some, late, times, steps.slow);
    found.push_back(std::move(some));
  }
  const double usual = median(before);
  if (wandering >= std::max(least, late.empty() || diffuse ? largest : 0) && times.ranks() > 1) {
    const bool uneven = phase == Phase::kCompute && times.time_follows_work(steps.slow);
    found.push_back(
        {phase,
         uneven ? Pattern::kUnevenWork : Pattern::kWandering,
         (wandering + common) / steps.loss,
         {},
         times.describe_job(phase, usual + steps.during(latest), usual + steps.before(latest),
                            "of each step's latest rank")});
  } else if (const double shared = diffuse ? largest : common; shared >= least) {
    found.push_back({phase,
                     times.covers_job() || times.ranks() >= 4 ? Pattern::kAll : Pattern::kUnknown,
                     shared / steps.loss,
                     {},
                     times.describe_job(phase, usual + shared, usual, "of every rank")});
  }
}

// If even the shortest wait has grown, no rank is late: the transfer itself is slow.
void add_transfer_time(const RankTimes& times, const Values& shortest, const Comparison& steps,
                       std::vector<Lateness>& found) {
  if (!times.has(Phase::kCommunication) || !times.covers_job()) return;
  double share = (steps.during(shortest) - steps.before(shortest)) / steps.loss;
  double explained = 0;
  for (const Lateness& own : found) explained += own.share;
  // A slow transfer in one group leaves the other groups' shortest waits as they were.
  if (explained < kLeastShare) {
    const double during = median(times.across_ranks(Phase::kCommunication, steps.slow, 0.5));
    const double before = median(times.across_ranks(Phase::kCommunication, steps.calm, 0.5));
    share = std::fmax(share, (during - before) / steps.loss);
  }
  if (!(share >= kLeastShare)) return;
  // A starved rank is also slow to send, so its own time comes first where it is a fair part.
  if (explained >= 0.4)
    share = std::min(share, 0.99 * std::ranges::max(found, {}, &Lateness::share).share);
  found.push_back({Phase::kCommunication,
                   Pattern::kUnknown,
                   share,
                   {},
                   times.describe_job(Phase::kCommunication, steps.during(shortest),
                                      steps.before(shortest), "of the rank that waits least")});
}

Lateness late_savers(const RankTimes& times, const Slowdown& slowdown, const Mask& slow) {
  Lateness lateness{Phase::kCheckpoint, Pattern::kUnknown, 1};
  if (!times.has(Phase::kCheckpoint)) return lateness;
  const Values longest = times.extremes(Phase::kCheckpoint, slow);
  Mask saving = slow;
  for (size_t i = 0; i < saving.size(); ++i) saving[i] = slow[i] && longest[i] > slowdown.before;
  const RankTimes::Part part = Phase::kCheckpoint;
  const Values seconds = times.profile({&part, 1}, saving, {}).of_parts.front().usual;
  lateness.evidence = times.describe_job(Phase::kCheckpoint, slowdown.during, slowdown.before, "");
  // Where the ranks wait for each other inside the checkpoint, they all report the same time.
  const double usual = median(seconds);
  lateness.late =
      times.describe(outstanding(seconds, usual, 0.5 * (slowdown.during - slowdown.before)),
                     Phase::kCheckpoint, seconds, Values(seconds.size(), usual));
  if (!lateness.late.empty()) lateness.pattern = Pattern::kSome;
  return lateness;
}

}  // namespace

void recognise_split_of_work(Lateness& lateness, const std::vector<size_t>& late_rows,
                             const RankTimes& times, const Mask& steps) {
  if (lateness.phase != Phase::kCompute) return;
  lateness.evidence = lateness.late.front().evidence;
  if (times.time_follows_work(steps, late_rows)) {
    lateness.pattern = Pattern::kUnevenWork;
    return;
  }
  const int stage = times.stage(late_rows.front());
  size_t members = 0;
  for (size_t row = 0; row < times.ranks(); ++row) members += times.stage(row) == stage ? 1 : 0;
  const auto late = static_cast<size_t>(
      std::ranges::count(late_rows, stage, [&](size_t row) { return times.stage(row); }));
  if (stage >= 0 && members > 1 && 4 * late >= 3 * members && 4 * late >= 3 * late_rows.size()) {
    lateness.pattern = Pattern::kStage;
    lateness.evidence.detail = "in pipeline stage " + std::to_string(stage);
  }
}

std::vector<Lateness> find_late_ranks(const RankTimes& times, const Slowdown& slowdown) {
  Comparison steps{times.thinned(times.steps_in(slowdown.episodes)),
                   times.thinned(times.steps_in(slowdown.calm))};
  if (slowdown.checkpoints) return {late_savers(times, slowdown, steps.slow)};
  steps.loss = steps.during(times.step_seconds()) - steps.before(times.step_seconds());
  // Where only some steps are logged, the time may have been lost in the others.
  if (!(steps.loss > kLeastLoss / 2 * steps.before(times.step_seconds()))) return {};
  std::vector<Lateness> found;
  const std::vector<RankTimes::Part> parts = times.own_parts();
  const RankTimes::Profiles profiles = times.profile(parts, steps.calm, steps.slow);
  for (size_t i = 0; i < parts.size(); ++i)
    add_own_time(times, *parts[i], profiles.of_parts[i], steps, found);
  add_transfer_time(times, profiles.shortest_wait, steps, found);
  std::ranges::stable_sort(found, std::greater(), &Lateness::share);
  return found;
}

}  // namespace yg
