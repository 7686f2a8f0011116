#include "analysis/timeline/pulse.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "ingest/matched_collectives.h"
#include "model/in_job.h"

namespace yg {
namespace {

// One sender's last beat, and the last that had a stack.
struct LastBeats {
  const Heartbeat* last = nullptr;
  const Heartbeat* stalled = nullptr;

  void note(const Heartbeat* one) {
    const auto follows = [&](const Heartbeat* known) {
      return known == nullptr || std::tie(known->time, known->phase, known->stack) <
                                     std::tie(one->time, one->phase, one->stack);
    };
    if (follows(last)) last = one;
    if (!one->stack.empty() && follows(stalled)) stalled = one;
  }
  [[nodiscard]] Time since() const { return std::min(last->time, last->since.value_or(kForever)); }
  [[nodiscard]] std::string stack() const {
    return stalled != nullptr && stalled->time >= since() ? stalled->stack : "";
  }
};

struct RankBeats {
  LastBeats timer;
  LastBeats plugin;
};

RankPulse::State state_of_beats(const Heartbeat* timer, const Heartbeat* plugin) {
  using enum RankPulse::State;
  if (timer != nullptr && timer->phase == beat::kFailed) return kFailed;
  if (timer != nullptr ? timer->phase == beat::kFinished : plugin->phase == beat::kPluginClosed)
    return kFinished;
  // The host runs ahead of its GPU, so the plugin knows better.
  if (plugin != nullptr && plugin->phase == beat::kKernelRunning) return kWaiting;
  if (plugin != nullptr && plugin->phase == beat::kKernelQueued) return kBusy;
  return timer != nullptr && timer->phase == name_of(Phase::kCommunication) ? kWaiting : kBusy;
}

RankPulse pulse_of_rank(int rank, const RankBeats& beats) {
  const LastBeats& own = beats.timer.last != nullptr ? beats.timer : beats.plugin;
  RankPulse pulse{rank,
                  state_of_beats(beats.timer.last, beats.plugin.last),
                  own.last->phase,
                  own.last->step,
                  own.since(),
                  own.last->time};
  if (beats.timer.last != nullptr) pulse.stack = beats.timer.stack();
  if (const Heartbeat* plugin = beats.plugin.last) {
    pulse.operation = beats.plugin.stack();
    pulse.since = std::max(pulse.since, beats.plugin.since());
    pulse.last_beat = std::max(pulse.last_beat, plugin->time);
    if (plugin->phase == beat::kKernelQueued && pulse.state == RankPulse::State::kBusy)
      pulse.phase = plugin->phase;
  }
  return pulse;
}

double longest_checkpoint(const Job& job, Time until) {
  double longest = 0;
  for (const auto& [source, run] : job.steps.runs()) {
    for (const RankStep& step : run) {
      if (step.end <= until) longest = std::max(longest, step.part(Phase::kCheckpoint));
    }
  }
  return longest;
}

}  // namespace

size_t Pulse::count(RankPulse::State state) const {
  return static_cast<size_t>(std::ranges::count(ranks, state, &RankPulse::state));
}

double Pulse::patience(double step_seconds) const {
  using enum RankPulse::State;
  // A first checkpoint, a first step, or whatever the job does between its loops.
  constexpr double kUnknownTask = 600;
  constexpr double kFewestSteps = 3;
  const bool silent = count(kSilent) > 0;
  const bool waiting = count(kWaiting) > 0;
  double seconds = std::max(kFewestSteps * step_seconds, silent ? 20.0 : (waiting ? 30.0 : 45.0));
  if (step_seconds == 0 && !silent) seconds = kUnknownTask;
  // A wait says how long another rank once took, unless there is no other.
  const RankPulse::State telling = silent ? kSilent : (count(kBusy) > 0 ? kBusy : kWaiting);
  for (const RankPulse& rank : ranks) {
    if (rank.state != telling) continue;
    seconds = std::max(seconds, 2 * rank.longest_stay);
    const bool saving = rank.phase == name_of(Phase::kCheckpoint);
    if ((saving && rank.longest_stay == 0) || (rank.phase.empty() && !silent))
      seconds = std::max(seconds, kUnknownTask);
  }
  return seconds;
}

bool has_heartbeats(const Job& job) {
  return std::ranges::any_of(job.collective_facts, [](const CollectiveFact& fact) {
    return std::holds_alternative<Heartbeat>(fact.what);
  });
}

Pulse read_pulse(const Scope& scope, Time last_step) {
  const Interval attempt = scope.attempt().period;
  std::map<int, RankBeats> by_rank;
  std::map<std::string_view, double> longest_stays;
  for (const Heartbeat* one : facts_of<Heartbeat>(*scope.job)) {
    if (one->time < attempt.from || one->time > scope.period.to) continue;
    RankBeats& beats = by_rank[one->rank];
    (one->phase.starts_with(beat::kOfPlugin) ? beats.plugin : beats.timer).note(one);
    // What came before the first step says nothing of later pauses.
    if (one->since && one->time < last_step && *one->since >= scope.period.from) {
      double& longest = longest_stays[one->phase];
      longest = std::max(longest, one->time - *one->since);
    }
  }
  const auto is_saving = [](const auto& entry) {
    const Heartbeat* const last = entry.second.timer.last;
    return last != nullptr && last->phase == name_of(Phase::kCheckpoint);
  };
  // A short checkpoint falls between two beats.
  if (std::ranges::any_of(by_rank, is_saving)) {
    double& longest = longest_stays[name_of(Phase::kCheckpoint)];
    longest = std::max(longest, longest_checkpoint(*scope.job, last_step));
  }
  Pulse pulse;
  for (const auto& [rank, beats] : by_rank) {
    RankPulse one = pulse_of_rank(rank, beats);
    if (one.last_beat < last_step - kSilenceSeconds) continue;
    one.longest_stay = longest_stays[one.phase];
    pulse.last_beat = std::max(pulse.last_beat, one.last_beat);
    pulse.last_move = std::max(pulse.last_move, one.since);
    pulse.ranks.push_back(std::move(one));
  }
  for (RankPulse& one : pulse.ranks) {
    // One that was seen to wait for long, and then went, was ended for waiting.
    const bool alive =
        one.state == RankPulse::State::kBusy || (one.state == RankPulse::State::kWaiting &&
                                                 one.last_beat - one.since < kSilenceSeconds / 2);
    if (alive && pulse.last_beat - one.last_beat > kSilenceSeconds)
      one.state = RankPulse::State::kSilent;
  }
  return pulse;
}

}  // namespace yg
