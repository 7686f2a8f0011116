#include "ledger/accounting/restarts.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace yg::ledger {
namespace {

// A run goes on after step `resumed`. Drops from the trail the steps that this throws away, and
// gives their time. Nothing where none are lost, or where a new training begins.
std::optional<Interval> rewind_trail(std::vector<StepMark>& trail, int64_t resumed,
                                     bool interrupted) {
  if (trail.empty() || resumed >= trail.back().step) return std::nullopt;
  // A job that has saves and starts from nothing is training something else, unless it was cut
  // short and failed to load them.
  if (resumed <= 0 && !interrupted && std::ranges::any_of(trail, &StepMark::saved)) {
    trail.clear();
    return std::nullopt;
  }
  const auto after = std::ranges::upper_bound(trail, resumed, {}, &StepMark::step);
  Interval lost{after->time, trail.back().time};
  if (after != trail.begin()) {
    const StepMark& before = *std::prev(after);
    lost.from = before.time + (after->time - before.time) *
                                  static_cast<double>(resumed - before.step) /
                                  static_cast<double>(after->step - before.step);
  }
  trail.erase(after, trail.end());
  return lost.empty() ? std::nullopt : std::optional(lost);
}

// Keeps what a later restart may need: the start, the last few saves, and a mark every few minutes.
void thin_trail(std::vector<StepMark>& trail) {
  constexpr size_t kMostMarks = 64;
  constexpr int kSavesKept = 4;
  constexpr double kSecondsApart = 300;
  std::vector<StepMark> kept;
  int saves = 0;
  for (const StepMark& mark : std::views::reverse(trail)) {
    const bool spaced = kept.size() < kMostMarks && saves < kSavesKept &&
                        (kept.empty() || kept.back().time - mark.time >= kSecondsApart);
    if (spaced || (mark.saved && saves < kSavesKept) || &mark == &trail.front()) {
      kept.push_back(mark);
      saves += mark.saved ? 1 : 0;
    }
  }
  trail.assign(kept.rbegin(), kept.rend());
}

}  // namespace

std::optional<Time> first_event_in(const Job& job, Interval span, JobEvent::Kind kind) {
  for (const JobEvent& event : job.events) {
    if (event.kind == kind && event.time >= span.from && event.time <= span.to) return event.time;
  }
  return std::nullopt;
}

std::optional<Time> first_failure_in(const Job& job, Interval span) {
  const auto timeout = first_event_in(job, span, JobEvent::Kind::kCollectiveTimeout);
  return timeout ? timeout : first_event_in(job, span, JobEvent::Kind::kError);
}

bool counts_afresh(const Job& job, const Beat& beat, int64_t stride, Time last) {
  return beat.opens_run && !beat.relaunched && beat.step <= stride &&
         !first_failure_in(job, {last, std::max(last, beat.span.from)});
}

void RunFollower::note_restart(Time time, std::optional<Interval> lost, bool estimated) {
  if (lost) page_.setbacks.push_back({tenure_.holder->job, *lost, memory_.stop_blame, estimated});
  if (lost && !memory_.interrupted) tenure_.interruptions.push_back(time);
  memory_.interrupted = false;
  if (!stopped_) memory_.stop_blame = {};
}

void RunFollower::follow_steps(std::span<const Beat> beats, int64_t stride, Interval own) {
  auto& trail = memory_.trail;
  for (const Beat& beat : beats) {
    if (beat.span.to <= own.from || beat.span.to > own.to) continue;
    const bool follows = memory_.run_goes_on && !trail.empty() && beat.step > trail.back().step &&
                         (!beat.opens_run || &beat == &beats.front());
    if (!follows) {
      const int64_t resumed = beat.step - stride;
      const Time last = trail.empty() ? beat.span.from : trail.back().time;
      if (first_event_in(job_, {last, beat.span.from}, JobEvent::Kind::kFinished) ||
          (memory_.run_goes_on && counts_afresh(job_, beat, stride, last)))
        trail.clear();
      note_restart(beat.span.to, rewind_trail(trail, resumed, memory_.interrupted), false);
      if (trail.empty() || trail.back().step < resumed) trail.push_back({resumed, beat.span.from});
      memory_.run_goes_on = true;
    }
    // A log tells of a save after the line of its step.
    if (beat.saved && beat.wait > 0 && beat.save == 0) trail.back().saved = true;
    trail.push_back({beat.step, beat.span.to, beat.saved && (beat.save > 0 || beat.wait == 0)});
  }
  thin_trail(trail);
}

void RunFollower::follow_work(Interval working, bool requeued) {
  for (const Stretch& stretch : tenure_.stretches) {
    if (stretch.useful() == 0 && stretch.slow() == 0) {
      const bool pauses = std::ranges::any_of(stretch.charges, [](const Charge& charge) {
        return charge.loss == Loss::kBetweenSteps || charge.loss == Loss::kCheckpoint;
      });
      if (pauses) memory_.since_pause = {stretch.span.to, stretch.span.to};
      continue;
    }
    if (!std::exchange(memory_.run_goes_on, true)) {
      note_restart(stretch.span.from,
                   memory_.interrupted || requeued ? memory_.since_pause : std::nullopt, true);
      memory_.since_pause.reset();
    }
    // The last scrape before a stop is only partly filled, which is no pause.
    constexpr double kLeastDip = 0.2;
    const bool dips = std::ranges::any_of(stretch.charges, [](const Charge& charge) {
      return !is_within_steps(charge.loss) && charge.share >= kLeastDip;
    });
    if (dips && stretch.span.to < working.to && stretch.span.from > working.from)
      memory_.since_pause = {stretch.span.to, stretch.span.to};
    if (memory_.since_pause) memory_.since_pause->to = stretch.span.to;
  }
}

}  // namespace yg::ledger
