#include "analysis/timeline/stop.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"
#include "analysis/survey.h"

namespace yg {
namespace {

// The last sign that the job made steps.
struct LastProgress {
  Time time = 0;
  // The job may have gone on for this long without another sign.
  double resolution = 0;
  // A silence longer than this is no ordinary pause.
  double patience = 0;
  Basis basis = Basis::kNone;
};

std::optional<LastProgress> progress_in_steps(const Pace& pace, Interval attempt) {
  if (!pace.timed || pace.points.empty() || pace.points.back().span.to < attempt.from) return {};
  std::vector<double> costs;
  std::vector<double> spans;
  for (const PacePoint& point : pace.points) {
    costs.push_back(point.cost);
    spans.push_back(point.span.length());
  }
  constexpr double kUsualSteps = 10;
  constexpr double kShortestHang = 20;
  const double recent = median(std::span(spans).last(std::min<size_t>(spans.size(), 5)));
  // The first step includes compiling, which says nothing of later pauses.
  const double longest = spans.size() > 1 ? std::ranges::max(std::span(spans).subspan(1)) : 0;
  const double patience =
      std::max({kUsualSteps * median(costs), 3 * recent, 2 * longest, kShortestHang});
  return LastProgress{pace.points.back().span.to, recent, patience, pace.basis};
}

std::optional<LastProgress> progress_in_activity(const Activity& activity, const Scope& scope) {
  constexpr double kShortestHang = 120;
  const Interval attempt = scope.attempt().period;
  std::optional<size_t> last;
  double longest_pause = 0;
  for (size_t bin = 0; bin < scope.grid.bins; ++bin) {
    if (!activity.busy(bin) || !attempt.contains(scope.grid.middle_of(bin))) continue;
    if (last)
      longest_pause =
          std::max(longest_pause, scope.grid.start_of(bin) - scope.grid.start_of(*last + 1));
    last = bin;
  }
  if (!last) return std::nullopt;
  const double step = scope.grid.step;
  const double share = std::min(1.0, activity.level[*last] / quantile(activity.level, 0.9));
  return LastProgress{scope.grid.start_of(*last) + share * step, step,
                      std::max({3.5 * step, kShortestHang, 2 * longest_pause}), Basis::kExporters};
}

// The end of the last bin in which the signal was seen at all. Silence beyond it proves nothing.
Time watched_until(const Activity& activity, const Grid& grid) {
  size_t end = grid.bins;
  while (end > 0 && std::isnan(activity.level[end - 1])) --end;
  return grid.start_of(end);
}

// Processes that have gone hold no GPU memory.
bool gpus_were_freed(const Scope& scope) {
  const Values used = across(read_sample(scope, EntityKind::kGpu, "gpu_memory_used"));
  const auto last =
      std::find_if(used.rbegin(), used.rend(), [](double v) { return !std::isnan(v); });
  return last != used.rend() && *last < 0.05 * quantile(used, 1);
}

// A job that hung before the data begins: kernels run all the time, and do no work.
bool spins_throughout(const Scope& scope) {
  constexpr double kShortestSpin = 600;
  const auto typical = [&](std::string_view signal, double share) {
    return quantile(across(read_sample(scope, EntityKind::kGpu, signal)), share);
  };
  constexpr double kIdleWatts = 160;
  return scope.period.length() >= kShortestSpin && typical("gpu_util", 0.1) >= 95 &&
         typical("tensor_active", 1) < 0.005 && typical("power", 1) < kIdleWatts;
}

const JobEvent* last_word(const Scope& scope, JobEvent::Kind kind, const Pace& steps) {
  const PacePoint* last = steps.points.empty() ? nullptr : &steps.points.back();
  const Time after = std::max(last != nullptr && steps.timed ? last->span.to - 1 : -kForever,
                              scope.attempt().period.from);
  const auto found = std::ranges::find_if(scope.job->events, [&](const JobEvent& event) {
    if (event.kind != kind) return false;
    if (event.time) return *event.time >= after && *event.time <= scope.now;
    // A line with no time is about the end of the log, which an earlier period does not reach.
    return scope.now >= scope.snapshot.newest_time().value_or(-kForever);
  });
  return found == scope.job->events.end() ? nullptr : &*found;
}

class StopFinder {
 public:
  StopFinder(const Scope& scope, const Pace& steps, const std::optional<Activity>& activity)
      : scope_(scope), steps_(steps), attempt_(scope.attempt()), seen_until_(scope.period.to) {
    progress_ = progress_in_steps(steps, attempt_.period);
    pulse_ = read_pulse(scope, progress_ ? progress_->time : -kForever);
    if (progress_) step_seconds_ = progress_->resolution;
    const auto busy = activity ? progress_in_activity(*activity, scope) : std::nullopt;
    if (!busy) return;
    // A log in another zone, or saved later, is no sign that time passed without work.
    seen_until_ = std::min(seen_until_, scope.snapshot.signals.period().to);
    // Steps may cease to be logged while the job runs on, and a log's lines may be minutes apart.
    const bool busy_later = progress_ && busy->time > progress_->time + busy->resolution;
    if (progress_ && !busy_later) return;
    if (progress_ && busy->time < progress_->time + progress_->resolution + busy->resolution) {
      progress_->time = busy->time;
      return;
    }
    progress_ = busy;
    seen_until_ = std::min(seen_until_, watched_until(*activity, scope.grid));
  }

  [[nodiscard]] std::optional<Stop> find() const {
    const bool ended = scope_.ended();
    if (ended && attempt_.state == JobState::kFailed) {
      return stop(
          Stop::Kind::kFailed,
          "the scheduler recorded " + attempt_.state_text +
              (std::isfinite(attempt_.period.to) ? " at " + scope_.clock(attempt_.period.to) : ""));
    }
    if (ended && attempt_.state == JobState::kCompleted) return std::nullopt;
    if (last_word(scope_, JobEvent::Kind::kFinished, steps_) != nullptr) return std::nullopt;
    const JobEvent* timeout = last_word(scope_, JobEvent::Kind::kCollectiveTimeout, steps_);
    if (attempt_.state == JobState::kUnknown && !still_running() &&
        last_word(scope_, JobEvent::Kind::kError, steps_) != nullptr) {
      return stop(Stop::Kind::kFailed, "its log ends in an error");
    }
    const Stop::Kind hung = ended ? Stop::Kind::kEndedWhileHung : Stop::Kind::kHung;
    if (const std::optional<bool> still = stands_still(); still && timeout == nullptr) {
      if (!*still) return std::nullopt;
      const Time since = progress_ ? progress_->time : pulse_.last_move;
      return stop(hung, "no step for " + describe_duration(scope_.period.to - since));
    }
    const bool gone = attempt_.state != JobState::kRunning && gpus_were_freed(scope_);
    if (progress_ && seen_until_ - progress_->time > progress_->patience &&
        (!gone || timeout != nullptr)) {
      return stop(
          hung,
          fmt::format("no {} for {}{}",
                      progress_->basis == Basis::kExporters ? "work on its GPUs" : "step",
                      describe_duration(seen_until_ - progress_->time),
                      pulse_.ranks.empty() || timeout != nullptr
                          ? ""
                          : ", and no rank beats: it was killed, or its records no longer arrive"));
    }
    if (still_running()) return std::nullopt;
    if (timeout != nullptr) return stop(hung, "a collective timed out, and no step followed");
    if (!progress_ && spins_throughout(scope_)) {
      return stop(hung, "its GPUs are fully utilised, with no tensor work and little power");
    }
    Stop blocked = stop(hung, "");
    if (!blocked.collectives || !blocked.collectives->conclusive) return std::nullopt;
    blocked.basis = Basis::kCollectiveDumps;
    blocked.summary = blocked.collectives->summary;
    return blocked;
  }

 private:
  // By its heartbeats, which tell an evaluation or a checkpoint from a hang. Empty where they have
  // ceased, or there are none.
  [[nodiscard]] std::optional<bool> stands_still() const {
    // Ranks may also go round and round without a step.
    constexpr double kLongestDetour = 3600;
    using enum RankPulse::State;
    if (pulse_.ranks.empty()) return std::nullopt;
    if (still_running() || (pulse_.count(kFinished) > 0 && pulse_.count(kWaiting) == 0))
      return false;
    const Time last_step = progress_ ? progress_->time : pulse_.last_move;
    if (pulse_.last_beat - std::max(pulse_.last_move, last_step) > pulse_.patience(step_seconds_))
      return true;
    if (scope_.period.to - pulse_.last_beat > 2 * kSilenceSeconds) return std::nullopt;
    return progress_ &&
           pulse_.last_beat - last_step > std::max(kLongestDetour, progress_->patience);
  }

  // The devices show work up to the end, whatever an old log or dump says.
  [[nodiscard]] bool still_running() const {
    return progress_ && progress_->basis == Basis::kExporters &&
           scope_.period.to - progress_->time < 2 * progress_->resolution;
  }

  [[nodiscard]] Stop stop(Stop::Kind kind, std::string summary) const {
    Stop result{.kind = kind, .summary = std::move(summary), .pulse = pulse_};
    const int world = scope_.job->steps.world_size();
    result.collectives =
        find_collective_hang(scope_.job->dumps, world > 0 ? std::optional(world) : std::nullopt);
    const std::optional<Time> blocked =
        result.collectives ? result.collectives->since : std::nullopt;
    // The step timer dumps at every stall, and the job may have gone on since.
    const double oldest =
        !progress_ ? 0 : (pulse_.ranks.empty() ? progress_->patience : step_seconds_ + 1);
    if (blocked && (*blocked > scope_.now || (progress_ && *blocked < progress_->time - oldest))) {
      result.collectives.reset();
    }
    const double slack = std::max(2 * scope_.grid.step, 30.0);
    // A watchdog may take this long to end a job whose rank has gone.
    constexpr double kLongestWatchdog = 1800;
    if (progress_) {
      result.since = std::min(progress_->time, scope_.period.to);
      result.basis = progress_->basis;
      result.doubt = {*result.since - progress_->resolution - slack,
                      *result.since + progress_->resolution + slack};
    } else if (result.collectives && blocked) {
      result.since = blocked;
      result.doubt = {*blocked - 2 * slack, *blocked + 2 * slack};
    } else if (!pulse_.ranks.empty() && kind != Stop::Kind::kFailed) {
      result.since = pulse_.last_move;
      result.doubt = {pulse_.last_move - slack, pulse_.last_move + slack};
    } else if (kind == Stop::Kind::kFailed && std::isfinite(attempt_.period.to) && scope_.ended()) {
      result.since = attempt_.period.to;
      result.doubt = {attempt_.period.to - kLongestWatchdog, attempt_.period.to + slack};
    }
    result.doubt.from = std::max(result.doubt.from, attempt_.period.from);
    return result;
  }

  const Scope& scope_;
  const Pace& steps_;
  const Attempt& attempt_;
  std::optional<LastProgress> progress_;
  Time seen_until_;
  Pulse pulse_;
  double step_seconds_ = 0;
};

}  // namespace

std::optional<Stop> find_stop(const Scope& scope, const Pace& steps,
                              const std::optional<Activity>& activity) {
  return StopFinder(scope, steps, activity).find();
}

}  // namespace yg
