#include "analysis/handover.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/timeline/pace.h"

namespace yg {
namespace {

// Zones differ by whole half hours, and a new job leaves its GPUs idle while it starts up.
std::optional<Time> start_in_another_zone(const Scope& scope, Time trouble_over) {
  constexpr double kZoneStep = 1800;
  constexpr double kWidestOffset = 26 * 3600;
  constexpr double kLongestStartUp = 600;
  const Time start = scope.attempt().period.from;
  const double offset = kZoneStep * std::ceil((trouble_over - kLongestStartUp - start) / kZoneStep);
  const Time moment = start + offset;
  if (!(offset > 0 && offset <= kWidestOffset) || !scope.period.contains(moment)) return {};
  const auto activity = read_activity(scope);
  if (!activity) return {};
  const auto level = std::span(activity->level);
  const size_t first = scope.grid.bin_at(moment);
  const size_t last = scope.grid.bin_at(moment + 1.5 * scope.grid.step);
  const auto is_idle = [&](double value) { return value <= activity->idle; };
  const auto is_busy = [&](double value) { return value > activity->idle; };
  const bool paused = std::ranges::any_of(level.subspan(first, last + 1 - first), is_idle) &&
                      std::ranges::any_of(level.subspan(last), is_busy);
  return paused ? std::optional(moment) : std::nullopt;
}

}  // namespace

void doubt_inherited_causes(const Scope& scope, const Examination& examination,
                            Diagnosis& diagnosis) {
  // A job's own steps say when it ran.
  if (!scope.attempt().scheduled || examination.pace.basis != Basis::kExporters) return;
  bool warned = false;
  for (const Trouble& trouble : examination.troubles) {
    if (trouble.slowdown.episodes.empty()) continue;
    const auto moment = start_in_another_zone(scope, trouble.slowdown.episodes.back().to);
    if (!moment) continue;
    for (Cause& cause : diagnosis.causes) {
      const bool of_trouble = std::ranges::any_of(trouble.findings, [&](const Finding& finding) {
        return finding.holds() && scope.graph[finding.entity].id == cause.entity;
      });
      if (!of_trouble || !std::exchange(cause.action.drain, false)) continue;
      cause.action.advice =
          "The fault may be an earlier job's. Only if it is confirmed: " + cause.action.advice;
    }
    if (std::exchange(warned, true)) continue;
    const std::string message = fmt::format(
        "The GPUs of job {} paused at {}, just {} after its start, and its loss came before that. "
        "If the scheduler's times are not in {}, it started only then; give their zone with "
        "--timezone.",
        scope.job->id, scope.clock(*moment),
        describe_duration(*moment - scope.attempt().period.from), scope.zone.name());
    diagnosis.warnings.push_back(message);
    diagnosis.blind_spots.insert(diagnosis.blind_spots.begin(),
                                 {"time-zone", message, "Give --timezone, or the job's log."});
  }
}

}  // namespace yg
