#include "analysis/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/causes/failed_transfers.h"
#include "analysis/statistics.h"
#include "model/quantity.h"

namespace yg {
namespace {

using Shape = Slowdown::Shape;

std::optional<int> gpus_of(const Scope& scope) {
  if (scope.attempt().gpus) return scope.attempt().gpus;
  const auto gpus = scope.subgraph.of(EntityKind::kGpu);
  const int world = scope.job->steps.world_size();
  // Ranks on hosts that are watched and show no GPU may well run on CPUs.
  const bool watched = scope.subgraph.all().size() >
                       1 + scope.job->ranks.size() + scope.subgraph.of(EntityKind::kHost).size();
  if (world > 0 && (!gpus.empty() || !watched)) return world;
  const auto held = std::ranges::count_if(
      gpus, [&](EntityRef gpu) { return scope.subgraph.find(gpu)->held.to >= scope.period.to; });
  return held > 0 ? std::optional(static_cast<int>(held)) : std::nullopt;
}

std::string percent(double share) { return describe_number(std::round(100 * share)) + "%"; }

std::string sentence_of(const Scope& scope, const Pace& pace, const Trouble& trouble) {
  const Slowdown& slowdown = trouble.slowdown;
  const std::string_view when = slowdown.onset ? "before" : "later";
  const auto seconds = [](double value) { return describe_quantity(value, "s"); };
  switch (slowdown.shape) {
    case Shape::kStanding:
      return std::isnan(slowdown.severity)
                 ? "its hardware has been in a wrong state throughout, so it has no healthy pace "
                   "to compare with"
                 : fmt::format("it has lost about {} of every step from the start",
                               percent(slowdown.severity));
    case Shape::kLongerStalls:
      return fmt::format("{} take {}, against {} before",
                         slowdown.checkpoints ? "checkpoints" : "its regular pauses",
                         seconds(slowdown.during), seconds(slowdown.before));
    case Shape::kMoreStalls:
      return fmt::format("it stalled {}, and lost {} in all",
                         describe_count(static_cast<double>(slowdown.episodes.size()), "time"),
                         describe_duration(slowdown.lost_seconds));
    case Shape::kLevel:
      break;
  }
  const std::string spells =
      slowdown.episodes.size() > 1 ? fmt::format(", in {} spells", slowdown.episodes.size()) : "";
  if (pace.basis == Basis::kExporters) {
    return fmt::format("{} is {} lower than {}{}", scope.catalog.signal(pace.signal).title,
                       percent(slowdown.severity), when, spells);
  }
  if (pace.basis == Basis::kCollectiveTimings) {
    return fmt::format("its {} calls come {} less often than {}{}", pace.signal,
                       percent(slowdown.severity), when, spells);
  }
  return fmt::format("steps take {}, against {} {}{}", seconds(slowdown.during),
                     seconds(slowdown.before), when, spells);
}

// With pauses, so that it shows what the job got done.
Trend throughput_of(const Scope& scope, const Examination& examination) {
  constexpr size_t kMostValues = 120;
  const Pace& pace = examination.pace;
  if (pace.points.size() < 2 || !pace.timed) return {};
  std::vector<double> costs;
  costs.reserve(pace.points.size());
  for (const PacePoint& point : pace.points) costs.push_back(point.cost);
  double healthy = median(costs);
  for (const Trouble& trouble : examination.troubles) {
    if (trouble.slowdown.shape == Shape::kLevel)
      healthy = std::min(healthy, trouble.slowdown.before);
  }
  const Interval period{pace.points.front().span.from,
                        examination.stop ? scope.period.to : pace.points.back().span.to};
  if (period.empty()) return {};
  const size_t bins = std::min(kMostValues, pace.points.size());
  const Grid grid{period.from, period.length() / static_cast<double>(bins), bins};
  Values done(bins, 0);
  Values seen(bins, 0);
  const auto add = [&](Interval span, double share) {
    for (size_t bin = grid.bin_at(span.from); bin <= grid.bin_at(span.to); ++bin) {
      const double overlap = span.clipped_to(grid.span_of(bin)).length();
      done[bin] += overlap * share;
      seen[bin] += overlap;
    }
  };
  for (const PacePoint& point : pace.points) {
    if (!point.span.empty())
      add(point.span, 1 - (point.pause + point.lost_against(healthy)) / point.span.length());
  }
  if (examination.stop && examination.stop->since) add({*examination.stop->since, period.to}, 0);
  for (size_t bin = 0; bin < bins; ++bin)
    done[bin] = seen[bin] > 0 ? done[bin] / seen[bin] : kNoValue;
  return {period, done};
}

std::optional<Phase> phase_of(const Trouble& trouble) {
  if (!trouble.lateness.empty() && !trouble.lateness.front().inferred)
    return trouble.lateness.front().phase;
  if (!trouble.findings.empty() && trouble.findings.front().holds())
    return trouble.findings.front().phase;
  return trouble.lateness.empty() ? std::nullopt : std::optional(trouble.lateness.front().phase);
}

// Exporters blur the pace, most of all beside a checkpoint. A counter that jumped at a stroke says
// better when the loss began. Nothing where some firm cause came on gradually.
std::optional<Time> sharp_start_of(const Trouble& trouble) {
  std::optional<Time> first;
  for (const Finding& finding : trouble.findings) {
    if (finding.score < kFirmScore) continue;
    if (finding.anomalies.empty() || finding.score < 0.7) return std::nullopt;
    for (const Anomaly& anomaly : finding.anomalies) {
      if (anomaly.rare() || anomaly.standing) continue;
      const auto begin =
          std::ranges::find_if(anomaly.excess, [](double excess) { return excess > 0; });
      const double early = quantile({begin, std::ranges::next(begin, 3, anomaly.excess.end())}, 1);
      if (early < 0.85 * anomaly.size()) return std::nullopt;
    }
    if (finding.anomalies.front().starts.empty()) return std::nullopt;
    first = std::min(first.value_or(kForever), finding.anomalies.front().starts.front());
  }
  return first;
}

void state_slowdown(const Scope& scope, const Examination& examination, Diagnosis& diagnosis) {
  const Trouble& worst = examination.troubles.front();
  diagnosis.verdict = Verdict::kDegraded;
  diagnosis.summary = sentence_of(scope, examination.pace, worst);
  diagnosis.phase = phase_of(worst);
  if (!std::isnan(worst.slowdown.severity)) diagnosis.throughput_loss = worst.slowdown.severity;
  if (!examination.pace.timed) return;
  diagnosis.onset = worst.slowdown.onset;
  diagnosis.until = worst.slowdown.until;
  if (diagnosis.onset && examination.pace.basis == Basis::kExporters &&
      worst.slowdown.shape == Shape::kLevel) {
    const Time start = sharp_start_of(worst).value_or(kNoValue);
    const bool spell_missed =
        worst.slowdown.episodes.size() > 1 && start < *diagnosis.onset - 2 * scope.grid.step;
    if (spell_missed || start > *diagnosis.onset + scope.grid.step) diagnosis.onset = start;
  }
  for (const Trouble& other : examination.troubles) {
    // A slight loss of its own, with no cause, does not move the times of a large one.
    const auto own_cause = [&](const Finding& one) {
      return one.score >= kFirmScore && !one.anomalies.empty() &&
             std::ranges::none_of(worst.findings, [&](auto& known) {
               return known.holds() && known.entity == one.entity;
             });
    };
    const bool counts = (!other.slowdown.tentative &&
                         other.slowdown.lost_seconds > 0.3 * worst.slowdown.lost_seconds &&
                         (other.slowdown.checkpoints || other.slowdown.shape == Shape::kLevel)) ||
                        std::ranges::any_of(other.findings, own_cause);
    if (!counts) continue;
    if (diagnosis.onset && other.slowdown.onset)
      diagnosis.onset = std::min(diagnosis.onset, other.slowdown.onset);
    diagnosis.until = diagnosis.until && other.slowdown.until
                          ? std::max(diagnosis.until, other.slowdown.until)
                          : std::nullopt;
  }
}

void state_stop(const Scope& scope, const Examination& examination, Diagnosis& diagnosis) {
  const Stop& stop = *examination.stop;
  diagnosis.verdict = stop.kind == Stop::Kind::kFailed ? Verdict::kFailed : Verdict::kHung;
  diagnosis.summary = stop.summary;
  if (stop.kind == Stop::Kind::kEndedWhileHung) {
    diagnosis.verdict = Verdict::kDegraded;
    diagnosis.until = scope.period.to;
    diagnosis.summary = fmt::format("it hung, with {}, and then ended as {}", stop.summary,
                                    scope.attempt().state_text);
  }
  diagnosis.summary += describe_failed_transfers(scope, stop);
  if (stop.basis != Basis::kNone) diagnosis.basis = stop.basis;
  diagnosis.onset = stop.since;
  // A log line gives the time more exactly than the last sign of progress does.
  const auto& findings = examination.stop_findings;
  if (findings.empty() || !findings.front().holds()) return;
  for (const Anomaly& anomaly : findings.front().anomalies) {
    const auto start =
        std::ranges::find_if(anomaly.starts, [&](Time time) { return stop.doubt.contains(time); });
    if (start == anomaly.starts.end() || (anomaly.event == nullptr && stop.basis != Basis::kNone))
      continue;
    diagnosis.onset = *start;
    return;
  }
}

// An error that would stop the job, which no later progress shows it to have survived.
const Finding* last_word_of_hardware(const Examination& examination) {
  const Pace& pace = examination.pace;
  const auto found = std::ranges::find_if(examination.harmless, [&](const Finding& finding) {
    return pace.timed && finding.score >= kFirmScore &&
           std::ranges::any_of(finding.anomalies, [&](const Anomaly& anomaly) {
             return anomaly.event != nullptr && anomaly.fault->stops &&
                    anomaly.event->time >= pace.points.back().span.to;
           });
  });
  return found == examination.harmless.end() ? nullptr : &*found;
}

// Health needs evidence: enough points, and up to the end of the period.
void state_calm(const Scope& scope, const Examination& examination, Diagnosis& diagnosis) {
  const Pace& pace = examination.pace;
  const Attempt& attempt = scope.attempt();
  const bool ended = scope.ended();
  diagnosis.verdict = Verdict::kUnknown;
  if (attempt.state == JobState::kPending || attempt.period.from > scope.now) {
    diagnosis.summary = "it had not started";
  } else if (pace.points.empty()) {
    diagnosis.summary = "no step records, log lines or GPU activity show its pace in this period";
  } else if (!is_enough(pace)) {
    diagnosis.summary =
        fmt::format("too little data: {} of its pace",
                    describe_count(static_cast<double>(pace.points.size()), "measurement"));
  } else if (const double unseen = scope.period.to - pace.points.back().span.to;
             !ended && pace.basis == Basis::kExporters &&
             unseen > std::max(600.0, 6 * scope.grid.step) && attempt.state == JobState::kRunning) {
    diagnosis.summary =
        fmt::format("nothing shows its pace in the last {}", describe_duration(unseen));
  } else if (const Finding* error = ended ? nullptr : last_word_of_hardware(examination)) {
    diagnosis.summary =
        fmt::format("{} logged an error after the last sign of progress, and the data ends there",
                    scope.graph[error->entity].id);
  } else {
    diagnosis.verdict = Verdict::kHealthy;
    std::vector<double> costs;
    costs.reserve(pace.points.size());
    for (const PacePoint& point : pace.points) costs.push_back(point.cost);
    diagnosis.summary = pace.basis == Basis::kExporters
                            ? fmt::format("{} is steady", scope.catalog.signal(pace.signal).title)
                            : fmt::format("steps take {}, with no lasting loss",
                                          describe_quantity(median(costs), "s"));
    if (pace.basis == Basis::kCollectiveTimings)
      diagnosis.summary = fmt::format("its {} calls come at a steady rate", pace.signal);
    if (ended && attempt.state == JobState::kCompleted)
      diagnosis.summary = "it completed, with no lasting loss of pace";
  }
}

}  // namespace

void state_verdict(const Scope& scope, const Examination& examination, Diagnosis& diagnosis) {
  diagnosis.basis = examination.pace.basis;
  diagnosis.gpus = gpus_of(scope);
  diagnosis.throughput = throughput_of(scope, examination);
  if (std::isfinite(scope.period.from) && !scope.period.empty()) diagnosis.period = scope.period;
  if (examination.stop) {
    state_stop(scope, examination, diagnosis);
  } else if (!examination.troubles.empty()) {
    state_slowdown(scope, examination, diagnosis);
  } else {
    state_calm(scope, examination, diagnosis);
  }

  Values losses;
  if (diagnosis.verdict == Verdict::kHealthy) losses.push_back(0);
  if (examination.stop)
    losses.push_back(std::max(
        0.0, scope.period.to - std::max(scope.period.from, diagnosis.onset.value_or(-kForever))));
  for (const Trouble& trouble : examination.troubles)
    losses.push_back(trouble.slowdown.lost_seconds);
  const double seconds = mean(losses) * static_cast<double>(count_present(losses));
  if (diagnosis.gpus && std::isfinite(seconds))
    diagnosis.lost_gpu_hours = *diagnosis.gpus * seconds / 3600;
}

}  // namespace yg
