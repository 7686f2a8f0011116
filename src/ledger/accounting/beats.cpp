#include "ledger/accounting/beats.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analysis/statistics.h"
#include "ledger/accounting/prompt_ranks.h"

namespace yg::ledger {
namespace {

double or_zero(double seconds) { return seconds > 0 ? seconds : 0; }

// All wait for the last rank to arrive. Compute is what even the prompt ranks need, the straggler
// wait what the slowest needs beyond that, and the data wait what loading adds to the last arrival.
StepParts split_step(const JobStep& step, const PromptRanks& prompt_ranks) {
  double slowest = kNoValue;
  double data = 0;
  for (const auto& [source, record] : step.records) {
    slowest = std::fmax(slowest, compute_of(*record));
    data = std::fmax(data, record->part(Phase::kData));
  }
  StepParts parts{};
  if (std::isnan(slowest)) {
    parts[place_of(Loss::kDataWait)] = data;
    parts[place_of(Loss::kSlowSteps)] = step.seconds - data;
    return parts;
  }
  const double arrival = arrival_of(step, [](int) { return true; });
  const double prompt = std::fmin(slowest, prompt_ranks.compute_in(step));
  parts[place_of(Loss::kSlowCompute)] = prompt;
  parts[place_of(Loss::kStragglerWait)] = slowest - prompt;
  parts[place_of(Loss::kDataWait)] = arrival - slowest;
  parts[place_of(Loss::kCommunication)] = step.seconds - arrival;
  return parts;
}

Beat lone_beat(const JobStep& step, bool from_log, int ranks, const PromptRanks& prompt_ranks) {
  Beat beat{.save = step.checkpoint,
            .parts = split_step(step, prompt_ranks),
            .step = step.number,
            .allowance = step.allowance,
            .work = step.work,
            .saved = step.saved};
  std::vector<double> flops;
  for (const auto& [source, record] : step.records) {
    flops.push_back(record->flops);
    beat.owed = std::fmax(beat.owed, record->part(Phase::kCheckpoint) - step.checkpoint);
  }
  const auto logged = static_cast<double>(step.records.size());
  beat.flops = mean(flops);
  // Where no tokens are given, the work is the FLOPs, or a log's batch size.
  const RankStep& first = *step.records.front().step;
  const bool whole_job = step.records.front().source->rank < 0;
  if (!from_log && first.work != first.flops)
    beat.tokens = step.work * (whole_job ? logged : std::max<double>(ranks, logged));
  if (whole_job && !from_log && ranks > 0) beat.flops *= logged / ranks;
  beat.estimated = beat.parts[place_of(Loss::kSlowCompute)] > 0 && logged < 0.9 * ranks;
  return beat;
}

// Accounts for the time since the step before, which `beat.count` steps do not always fill. Gives
// the seconds that are left over, and too few to tell from the clock's error.
double fill_span(Beat& beat, const JobStep& step, bool from_log) {
  const double running = beat.running().length();
  if (beat.count > 1 && !from_log) {
    // One step in several is only a sample, and the clock gives the mean of them all.
    if (running > 0) beat.parts[place_of(Loss::kSlowSteps)] += running / beat.count - step.seconds;
    return 0;
  }
  const double unexplained = running - beat.count * step.seconds;
  const double slack = from_log ? std::max(2.0, 0.03 * running) : 0.25 * step.seconds;
  if (unexplained > (from_log && beat.saved ? 0 : slack)) beat.wait = unexplained;
  return std::abs(unexplained - beat.wait) <= slack ? unexplained - beat.wait : 0;
}

// Over many steps the clock's errors cancel, and a gap that each of them leaves does not.
void spread_untimed(std::vector<Beat>& beats, double seconds) {
  constexpr double kClockError = 2;
  constexpr double kLeastShare = 1e-3;
  double running = 0;
  for (const Beat& beat : beats) running += beat.running().length();
  const double errors =
      kClockError *
      (1 + std::sqrt(static_cast<double>(std::ranges::count_if(beats, &Beat::saved))));
  if (seconds <= std::max(errors, kLeastShare * running)) return;
  for (Beat& beat : beats) beat.untimed = std::min(1.0, seconds / running);
}

}  // namespace

double Beat::cost() const { return std::accumulate(parts.begin(), parts.end(), 0.0); }

double arrival_of(const JobStep& step, const std::function<bool(int rank)>& chosen) {
  double last = kNoValue;
  for (const auto& [source, record] : step.records) {
    if (chosen(source->rank))
      last = std::fmax(last, compute_of(*record) + or_zero(record->part(Phase::kData)));
  }
  return last;
}

int64_t stride_of(const JobSteps& steps) {
  std::vector<double> strides;
  for (size_t i = 1; i < steps.steps.size(); ++i) {
    const int64_t stride = steps.steps[i].number - steps.steps[i - 1].number;
    if (stride > 0) strides.push_back(static_cast<double>(stride));
  }
  return strides.empty() ? 1 : std::llround(median(strides));
}

std::vector<Beat> beats_of(const JobSteps& steps, const Job& job, int ranks, Time start) {
  constexpr int64_t kMostMissing = 3;
  std::set<int64_t> announced;
  for (const JobEvent& event : job.events) {
    if (event.kind == JobEvent::Kind::kCheckpoint && event.step) announced.insert(*event.step);
  }
  const int64_t stride = stride_of(steps);
  const PromptRanks prompt_ranks(steps);
  std::vector<Beat> beats;
  double untimed = 0;
  const JobStep* previous = nullptr;
  for (const JobStep& step : steps.steps) {
    Beat beat = lone_beat(step, steps.from_log, ranks, prompt_ranks);
    beat.relaunched = previous != nullptr && previous->attempt != step.attempt;
    beat.opens_run = previous == nullptr || beat.relaunched || step.number <= previous->number;
    if (beat.opens_run || step.number - previous->number > kMostMissing * stride) {
      const auto covered = static_cast<double>(std::clamp<int64_t>(step.number, 1, stride));
      if (steps.from_log) {
        // A log's line gives the mean of the steps since the line before.
        beat.count = covered;
      } else if (beat.opens_run) {
        // A record of one step in several also stands for those before it, as far as they fit.
        const double room = step.end - beat.save - (previous == nullptr ? start : previous->end);
        beat.count = std::fmax(1, std::fmin(covered, room / step.seconds));
      }
      beat.span = {step.end - beat.count * step.seconds - beat.save, step.end};
    } else {
      beat.count = static_cast<double>(step.number - previous->number);
      beat.span = {previous->end, step.end};
      const auto save = announced.lower_bound(previous->number);
      const bool told = save != announced.end() && *save < step.number && !previous->saved;
      beat.saved = beat.saved || told;
      untimed += fill_span(beat, step, steps.from_log);
      if (told && beat.wait == 0 && !step.saved) beat.owed = beat.span.length();
    }
    for (double& part : beat.parts) part /= step.allowance;
    if (beat.cost() > 0 && std::isfinite(beat.cost())) beats.push_back(beat);
    previous = &step;
  }
  spread_untimed(beats, untimed);
  return beats;
}

std::optional<Time> start_of_due_save(std::span<const Beat> beats,
                                      std::span<const StepMark> trail) {
  if (beats.empty()) return std::nullopt;
  std::vector<int64_t> saved;
  for (const StepMark& mark : trail) {
    if (mark.saved && mark.step < beats.front().step) saved.push_back(mark.step);
  }
  for (const Beat& beat : beats) {
    if (beat.save > 0) saved.push_back(beat.step);
  }
  if (saved.empty()) return std::nullopt;
  const int64_t since = beats.back().step - saved.back();
  const int64_t every = saved.back() - (saved.size() > 1 ? saved[saved.size() - 2] : 0);
  if (every <= 0 || since != every - 1) return std::nullopt;
  std::vector<double> recent;
  for (const Beat& beat : beats.last(std::min<size_t>(5, beats.size())))
    recent.push_back(beat.cost() * beat.allowance);
  return beats.back().span.to + median(recent);
}

Beat beat_of(const PacePoint& point) {
  Beat beat{.span = point.span, .wait = point.pause, .count = kNoValue, .estimated = true};
  beat.parts[place_of(Loss::kSlowSteps)] = point.cost;
  return beat;
}

}  // namespace yg::ledger
