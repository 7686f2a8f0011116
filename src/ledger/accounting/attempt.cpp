#include "ledger/accounting/attempt.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ledger/accounting/progress.h"
#include "ledger/accounting/relaunches.h"
#include "ledger/accounting/restarts.h"
#include "ledger/accounting/timesheet.h"
#include "ledger/ending.h"
#include "ledger/unpriced.h"

namespace yg::ledger {
namespace {

// Any longer wait for the first step is idle time, or was not seen.
constexpr double kLongestStartup = kPageContext;

double span_of_steps(const JobSteps& steps) {
  return steps.timed && !steps.steps.empty() ? steps.steps.back().end - steps.steps.front().end
                                             : -1;
}

JobSteps steps_within(const Reservation& reservation, Interval period) {
  const Job& job = *reservation.job;
  JobSteps records = gather_steps(job, period, false);
  JobSteps log = gather_steps(job, period, true);
  if (reservation.untimed_end) {
    JobSteps& steps = records.steps.empty() ? log : records;
    const double shift =
        steps.steps.empty() ? 0 : *reservation.untimed_end - steps.steps.back().end;
    for (JobStep& step : steps.steps) step.end += shift;
    std::erase_if(steps.steps,
                  [&](auto& step) { return step.end < period.from || step.end > period.to; });
    return std::move(steps);
  }
  JobSteps& better = span_of_steps(records) >= span_of_steps(log) / 2 ? records : log;
  return better.timed ? std::move(better) : JobSteps();
}

bool has_known_end(const Attempt& attempt) {
  return std::isfinite(attempt.period.to) ||
         (attempt.scheduled && attempt.state == JobState::kRunning);
}

// The job as it is remembered, now in this attempt.
JobMemory& enter_attempt(const Reservation& reservation, Time from, LedgerMemory& all,
                         Tenure& tenure) {
  const Holder& holder = *reservation.holder;
  const Attempt& attempt = *reservation.attempt;
  JobMemory& memory = all[holder.job];
  if (memory.user != holder.user) memory = {.user = holder.user};
  const bool begins = memory.attempt < 0 || from > memory.until ||
                      (attempt.scheduled && attempt.period.from >= memory.until);
  if (begins) {
    if (++memory.attempt > 0) tenure.waited = std::max(0.0, from - memory.until);
    memory.run_goes_on = memory.stalled = false;
    memory.slow_blame = {};
  }
  if (std::exchange(memory.gpus, holder.gpus) != holder.gpus) {
    memory.best_step.reset();
    memory.best_activity.reset();
  }
  tenure.attempt = memory.attempt;
  return memory;
}

// Accounts for `held`, which reaches beyond the page, and keeps the page's part.
class AttemptAccountant {
 public:
  AttemptAccountant(const Reservation& reservation, const Scope& scope,
                    const Examination& examination, const JobSteps& steps, Interval held,
                    JobMemory& memory, LedgerPage& page)
      : attempt_(*reservation.attempt),
        scope_(scope),
        examination_(examination),
        steps_(steps),
        held_(held),
        own_(held.clipped_to(page.span())),
        memory_(memory),
        page_(page),
        tenure_(page.tenures.back()),
        attribution_(scope, examination, memory.slow_blame),
        watch_(scope, examination, attribution_, memory),
        sheet_(own_, watch_),
        stride_(stride_of(steps)) {}

  void run() && {
    const Progress progress = measure_progress();
    const Interval working =
        progress.stretches.empty()
            ? watch_.working()
            : Interval{progress.stretches.front().span.from, progress.stretches.back().span.to};
    if (!working.empty()) {
      sheet_.fill_until(working.from, rule_before(working.from));
      add_progress(progress, working);
    } else if (!memory_.stalled) {
      add_fruitless_start();
    }
    add_tail(working);
    tenure_.stretches = std::move(sheet_).take();
    std::ranges::copy_if(progress.saves, std::back_inserter(tenure_.saves),
                         [&](const Tenure::Save& save) { return owns(save.time); });
    RunFollower follower(*scope_.job, memory_, page_, stopped_);
    if (steps_.steps.empty()) {
      follower.follow_work(watch_.working().clipped_to(held_), attempt_.scheduled);
    } else {
      follower.follow_steps(beats_, stride_, own_);
    }
    note_end();
    if (steps_.steps.empty()) note_unsaved_work();
    if (!attempt_.scheduled) split_at_relaunches(beats_, memory_, page_);
  }

 private:
  // For what is noted at its end.
  [[nodiscard]] bool owns(Time time) const { return time > own_.from && time <= own_.to; }

  Progress measure_progress() {
    Basis basis = steps_.from_log ? Basis::kJobLog : Basis::kRankSteps;
    const int world = scope_.job->steps.world_size();
    beats_ = beats_of(steps_, *scope_.job, world > 0 ? world : tenure_.holder->gpus, held_.from);
    if (beats_.empty() && examination_.pace.basis == Basis::kCollectiveTimings) {
      basis = Basis::kCollectiveTimings;
      for (const PacePoint& point : examination_.pace.points) beats_.push_back(beat_of(point));
    }
    if (beats_.empty()) return {};
    const bool are_steps = basis != Basis::kCollectiveTimings;
    const StepParts standing = attribution_.standing_loss(steps_);
    const PaceAgainstTarget pace =
        measure_excess(beats_, basis, are_steps ? earlier_best() : std::nullopt, standing);
    if (are_steps) remember_best(pace);
    Progress progress = sum_beats(beats_, pace, basis, attribution_,
                                  are_steps && starts_here(beats_.front().span.from));
    const std::optional<Charge> unpriced = attribution_.of_unpriced_fault(standing, pace);
    const bool doubtful =
        !steps_.timed || beats_.size() < kFewestSustained || std::ranges::max(standing) > 0;
    for (Stretch& stretch : progress.stretches) {
      stretch.estimated = stretch.estimated || doubtful;
      if (unpriced) mark_unpriced(stretch, *unpriced);
    }
    return progress;
  }

  // Costs are counted in steps of the first beat's size, so it is scaled by a beat of its own size.
  [[nodiscard]] std::optional<StepParts> earlier_best() const {
    const auto alike = std::ranges::find_if(beats_, [&](const Beat& beat) {
      return std::isnan(beat.work) ? std::isnan(memory_.best_step_work)
                                   : std::abs(beat.work / memory_.best_step_work - 1) <= 0.02;
    });
    if (!memory_.best_step || alike == beats_.end()) return std::nullopt;
    StepParts best = *memory_.best_step;
    for (double& part : best) part /= alike->allowance;
    return best;
  }

  void remember_best(const PaceAgainstTarget& pace) {
    const Beat* last = &beats_.front();
    for (const Beat& beat : beats_) last = beat.span.to <= own_.to ? &beat : last;
    tenure_.target_step_seconds = pace.target_cost * last->allowance;
    if (beats_.size() < kFewestSustained) return;
    memory_.best_step = pace.best;
    for (double& part : *memory_.best_step) part *= last->allowance;
    memory_.best_step_work = last->work;
  }

  [[nodiscard]] bool is_first_step(const Beat& beat) const {
    return !steps_.steps.empty() && beat.step <= stride_;
  }

  // Whether the first progress that is seen is the attempt's first.
  [[nodiscard]] bool starts_here(Time first) const {
    if (!beats_.empty() && is_first_step(beats_.front()))
      return !(first - attempt_.period.from > kLongestStartup) ||
             !std::isfinite(attempt_.period.from);
    const double lead = first - attempt_.period.from;
    if (lead > kLongestStartup || held_.from > attempt_.period.from) return false;
    // The data may merely begin late. It does not where the GPUs are seen to rest before.
    const auto& spells = watch_.spells();
    if (!spells.empty() && spells.front().stretch.span.from < first - scope_.grid.step / 2)
      return spells.front().state != GpuWatch::State::kWorking || lead <= kLongestRoutinePause;
    if (steps_.steps.empty() || beats_.empty()) return lead <= kLongestRoutinePause;
    if (memory_.attempt > 0) return true;
    // A new job may have loaded another's checkpoint, if its steps so far would not fit in.
    const double longest = (spells.empty() ? 3 : 1) * kLongestRoutinePause;
    const Beat& beat = beats_.front();
    return lead <= longest && static_cast<double>(beat.step) * beat.cost() > 2 * lead;
  }

  [[nodiscard]] GapRule rule_before(Time first) const {
    if (!starts_here(first)) return rule_of_silence();
    if (!beats_.empty() && (is_first_step(beats_.front()) || memory_.attempt > 0))
      return GapRule::always(Loss::kStartup, memory_.stop_blame, steps_.timed);
    GapRule rule = GapRule::always(Loss::kStartup, memory_.stop_blame, false);
    rule.working.reset();
    return rule;
  }

  [[nodiscard]] GapRule rule_of_silence() const {
    if (!memory_.stalled) return {};
    return {.idle = Loss::kHung, .unseen = Loss::kHung, .blame = memory_.stop_blame};
  }

  // A restart that has made no step so far is still starting.
  void add_fruitless_start() {
    if (memory_.attempt == 0 || !std::isfinite(attempt_.period.from)) return;
    if (held_.to - attempt_.period.from >= kLongestStartup) return;
    sheet_.fill_until(
        held_.to,
        {.spinning = Loss::kStartup, .idle = Loss::kStartup, .blame = memory_.stop_blame});
  }

  void add_progress(const Progress& progress, Interval working) {
    auto beat = beats_.begin();
    Time last = working.from;
    for (const Stretch& stretch : progress.stretches) {
      const Interval gap{last, stretch.span.from};
      while (std::next(beat) != beats_.end() && beat->span.to <= gap.to) ++beat;
      if (!gap.empty()) add_gap(gap, *beat);
      sheet_.add(stretch);
      last = std::max(last, stretch.span.to);
    }
    sheet_.fill_until(working.to, {});
  }

  // `next` is the beat that ends it.
  void add_gap(Interval gap, const Beat& next) {
    const bool next_epoch = counts_afresh(*scope_.job, next, stride_, gap.from);
    if (gap.length() > kLongestStartup && !has_known_end(attempt_)) {
      sheet_.skip_until(gap.to);
    } else if (next.opens_run && gap.length() <= kLongestStartup && !next_epoch) {
      if (const auto failure = first_failure_in(*scope_.job, gap))
        sheet_.fill_until(*failure, GapRule::always(Loss::kHung, {}, true));
      sheet_.fill_until(gap.to, {Loss::kStartup, Loss::kHung, Loss::kStartup, Loss::kStartup});
    } else if (next.span.from <= gap.from || next_epoch) {
      sheet_.fill_until(gap.to, {.working = Loss::kBetweenSteps, .unseen = Loss::kBetweenSteps});
    } else {
      sheet_.fill_until(gap.to, {});
    }
  }

  void add_tail(Interval working) {
    const Time last = working.empty() ? held_.from : working.to;
    if (last > own_.from) memory_.stalled = false;
    const auto& stop = examination_.stop;
    if (stop && attempt_.state != JobState::kCompleted && !memory_.stalled) {
      const Time since = std::max(last, stop->since.value_or(last));
      sheet_.fill_until(since, {});
      GapRule rule = GapRule::always(Loss::kHung, attribution_.of_stop(), false);
      // With no steps to go by, GPUs that fall idle may be a notebook's.
      if (stop->basis == Basis::kExporters && beats_.empty() && stop->kind != Stop::Kind::kFailed) {
        rule.idle = Loss::kIdle;
        rule.unseen = Loss::kUnobserved;
      }
      const bool beats_on = stop->pulse.last_beat > std::max(since, held_.to - kSilenceSeconds);
      rule.certain = !beats_.empty() && (!watch_.spells().empty() || stop->collectives || beats_on);
      sheet_.fill_until(held_.to, rule);
      if (since > own_.to) return;
      stopped_ = true;
      memory_.stalled = rule.unseen == Loss::kHung;
      memory_.stop_blame = rule.blame;
      if (!rule.blame.entity.empty() && since >= own_.from)
        page_.mishaps.push_back({since, rule.blame, tenure_.holder->job});
      return;
    }
    GapRule rule = rule_of_silence();
    if (const auto end = first_event_in(*scope_.job, {last, held_.to}, JobEvent::Kind::kFinished)) {
      if (!working.empty()) sheet_.fill_until(*end, GapRule::always(Loss::kBetweenSteps, {}, true));
      rule.unseen = rule.spinning = Loss::kIdle;
    } else if (!memory_.stalled && !working.empty() && held_.to - last <= kLongestRoutinePause) {
      // While it runs, a step or a save may be under way.
      rule.spinning = rule.idle = Loss::kBetweenSteps;
      if (held_.to == attempt_.period.to) {
        rule.unseen = rule.idle = Loss::kIdle;
        // The scrape that holds the last step is no sign of a further one.
        const Time worked = std::min(held_.to, watch_.working().to);
        if (!steps_.steps.empty() && stride_ == 1 && worked - last <= scope_.grid.step)
          rule.working = Loss::kIdle;
      } else if (const auto save = start_of_due_save(beats_, memory_.trail)) {
        sheet_.fill_until(std::min(*save, held_.to), rule);
        rule = GapRule::always(Loss::kCheckpoint, {}, false);
      }
    }
    sheet_.fill_until(held_.to, rule);
  }

  void note_end() {
    const Charge* largest = nullptr;
    for (const Stretch& stretch : tenure_.stretches) {
      if (stretch.useful() == 0) continue;
      largest = nullptr;
      for (const Charge& charge : stretch.charges) {
        if (is_within_steps(charge.loss) && (largest == nullptr || charge.share > largest->share))
          largest = &charge;
      }
      memory_.slow_blame = largest == nullptr ? Blame() : largest->blame;
    }
    const bool cut_short = stopped_ || memory_.stalled || attempt_.state == JobState::kFailed;
    if (cut_short && memory_.run_goes_on && own_.to == attempt_.period.to) {
      tenure_.interruptions.push_back(own_.to);
      memory_.interrupted = true;
    }
  }

  // What a restart would throw away, where only exporters show the job.
  void note_unsaved_work() {
    // Its last scrape may reach beyond its end.
    const Interval working = watch_.working().clipped_to(held_);
    const bool ends = held_.to == attempt_.period.to;
    if (owns(working.to) && (ends || stopped_)) {
      if (const auto save = watch_.last_save()) memory_.since_pause = {*save, working.to};
    }
    if (own_.to != attempt_.period.to || memory_.interrupted) return;
    // A job that is told to stop may save first, and then its GPUs rest before the end.
    const bool rested = held_.to - working.to > 2 * scope_.grid.step;
    if (attempt_.state != JobState::kStopped || rested) memory_.since_pause.reset();
  }

  const Attempt& attempt_;
  const Scope& scope_;
  const Examination& examination_;
  const JobSteps& steps_;
  Interval held_;
  Interval own_;
  JobMemory& memory_;
  LedgerPage& page_;
  Tenure& tenure_;
  Attribution attribution_;
  GpuWatch watch_;
  Timesheet sheet_;
  int64_t stride_;
  std::vector<Beat> beats_;
  // It stopped on this page or before.
  bool stopped_ = false;
};

// With no scheduler, a job that has gone quiet is known to hold its GPUs only if something else
// than its steps shows it. Heartbeats show it only for as long as they go on.
Time seen_to_hang_until(const Scope& scope, const Examination& examination) {
  if (!examination.stop || examination.stop->kind != Stop::Kind::kHung) return -kForever;
  const bool held = examination.stop->collectives ||
                    std::ranges::any_of(scope.subgraph.all(), [&](EntityRef entity) {
                      return scope.snapshot.signals.last_seen(entity, scope.now) >
                             examination.stop->since.value_or(-kForever);
                    });
  if (held) return kForever;
  return examination.stop->pulse.last_beat;
}

// A scope takes the last attempt that has begun for the job's own.
Time last_moment_of(const Reservation& reservation, Time now) {
  const auto* const next = std::next(reservation.attempt);
  const bool followed =
      reservation.attempt != &reservation.job->attempts.back() && std::isfinite(next->period.from);
  return followed ? std::min(now, next->period.from - 1e-3) : now;
}

}  // namespace

void account_for_attempt(const Snapshot& snapshot, const Reservation& reservation, Time now,
                         LedgerMemory& memory, LedgerPage& page) {
  const Attempt& attempt = *reservation.attempt;
  const Interval context{page.from - kPageContext, std::min(now, page.span().to + kPageContext)};
  Interval held = reservation.bounds.clipped_to(context);
  const Interval sampled = snapshot.signals.period();
  const bool recorded = reservation.recorded.overlaps(held);
  const JobSteps steps = recorded ? steps_within(reservation, held) : JobSteps();

  // Where its steps have no clock, the exporters cannot be set beside them.
  Interval seen = steps.timed ? held.clipped_to(sampled) : kNever;
  if (recorded) {
    const Interval own = held.clipped_to(reservation.recorded);
    seen = {seen.empty() ? own.from : std::min(seen.from, own.from), held.to};
  }
  if (!steps.steps.empty() && !std::isfinite(attempt.period.from)) {
    const JobStep& first = steps.steps.front();
    held.from = seen.from = std::max(held.from, first.end - first.seconds - first.checkpoint);
  }
  const bool needs_steps = !has_known_end(attempt) && !reservation.job->steps.runs().empty() &&
                           !reservation.recorded.empty();
  if ((needs_steps && steps.steps.empty()) || held.clipped_to(page.span()).empty()) return;

  std::optional<Scope> scope;
  Examination examination;
  if (!seen.empty()) {
    const Time moment = last_moment_of(reservation, context.to);
    scope.emplace(snapshot, reservation.job, Interval{seen.from, std::min(held.to, moment)}, moment,
                  TimeZone());
    if (steps.timed) examination = examine_job(*scope, true);
  }
  if (needs_steps) {
    Time end = steps.steps.back().end;
    for (const JobEvent& event : reservation.job->events) {
      if (event.time > end && event.time <= steps.steps.back().end + kPageContext)
        end = *event.time;
    }
    if (scope) {
      end = std::clamp(seen_to_hang_until(*scope, examination), end,
                       steps.steps.back().end + kPageContext);
    }
    held.to = std::min(held.to, end);
  }
  const Interval own = held.clipped_to(page.span());
  if (own.empty()) return;

  Tenure& tenure = page.tenures.emplace_back(Tenure{reservation.holder});
  JobMemory& remembered = enter_attempt(reservation, own.from, memory, tenure);
  if (scope) {
    AttemptAccountant(reservation, *scope, examination, steps, held, remembered, page).run();
  } else {
    const bool hung = remembered.stalled;
    tenure.stretches.push_back({.span = own, .estimated = hung});
    tenure.stretches.back().charge(hung ? Loss::kHung : Loss::kUnobserved, 1,
                                   hung ? remembered.stop_blame : Blame());
  }
  remembered.until = own.to;
  if (attempt.state == JobState::kCompleted && own.to == attempt.period.to)
    memory.erase(reservation.holder->job);
  if (page.tenures.back().stretches.empty()) {
    page.tenures.pop_back();
  } else if (own.to == attempt.period.to) {
    mark_ending(page.tenures.back());
  }
}

}  // namespace yg::ledger
