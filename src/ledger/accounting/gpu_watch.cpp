#include "ledger/accounting/gpu_watch.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"
#include "ledger/accounting/progress.h"
#include "ledger/accounting/save_rhythm.h"
#include "ledger/unpriced.h"

namespace yg::ledger {
namespace {

// A best level is remembered under this name. Stores also hold levels of GPUs that were busier for
// being late, under the bare signal's, and those cannot be compared.
std::string remembered_name(std::string_view signal) { return std::string(signal) + "/waiting"; }

// Whether the job sends as much for its tensor work at the end as near the start, which it does not
// after a change of batch.
bool keeps_its_work(const Activity& traffic, const Values& tensor) {
  constexpr double kMostChange = 0.05;
  Values ratios;
  for (size_t bin = 0; bin < tensor.size(); ++bin) {
    if (traffic.busy(bin) && tensor[bin] > 0) ratios.push_back(traffic.level[bin] / tensor[bin]);
  }
  const size_t eighth = ratios.size() / 8;
  if (eighth == 0) return true;
  const std::span<const double> all(ratios);
  return std::abs(median(all.last(eighth)) / median(all.subspan(eighth, eighth)) - 1) < kMostChange;
}

// A loss that only the traffic shows goes on after its onset has left the data that a page reads.
std::optional<Activity> traffic_still_slow(const Scope& scope, const JobMemory& memory,
                                           const Values& tensor) {
  if (memory.activity_signal != remembered_name(kTrafficSignal) || !memory.best_activity)
    return std::nullopt;
  std::optional<Activity> traffic = read_activity(scope, kTensorSignal);
  if (!traffic || traffic->signal != kTrafficSignal || !keeps_its_work(*traffic, tensor))
    return std::nullopt;
  const double best_cost = (*memory.best_activity)[place_of(Loss::kSlowSteps)];
  return quantile(traffic->level, 0.9) * best_cost < 1 - kLeastLoss ? traffic : std::nullopt;
}

// The signal that the diagnosis went by. It looks for none in a job that hardly worked, so there
// the tensor activity counts wherever it shows.
std::optional<Activity> choose_activity(const Scope& scope, const Pace& examined,
                                        const Values& tensor) {
  constexpr double kLeastTensorWork = 0.02;
  constexpr double kIdleShare = 0.04;
  std::optional<Activity> activity = read_activity(scope);
  if (activity && examined.basis == Basis::kExporters && examined.signal != activity->signal)
    return read_activity(scope, activity->signal);
  const double most = quantile(tensor, 1);
  if (!activity && most >= kLeastTensorWork)
    return Activity{std::string(kTensorSignal), tensor, kIdleShare * most, true};
  return activity;
}

}  // namespace

GpuWatch::GpuWatch(const Scope& scope, const Examination& examination,
                   const Attribution& attribution, JobMemory& memory)
    : scope_(scope),
      utilisation_(mean_across(scope.read_all(EntityKind::kGpu, "gpu_util"), scope.grid.bins)),
      tensor_(across(scope.read_all(EntityKind::kGpu, kTensorSignal), 0.2)) {
  tensor_.resize(scope.grid.bins, kNoValue);
  activity_ = traffic_still_slow(scope, memory, tensor_);
  if (!activity_) activity_ = choose_activity(scope, examination.pace, tensor_);
  if (activity_) {
    if (Values level = read_unskewed_level(scope, activity_->signal); !level.empty())
      activity_->level = std::move(level);
    saves_ = find_written_saves(scope, *activity_);
    add_work(*activity_, attribution, memory);
  }
  add_rest(activity_, examination.stop || memory.activity_signal.starts_with(kTensorSignal));
  std::ranges::stable_sort(spells_, {}, [](const Spell& spell) { return spell.stretch.span.from; });
}

void GpuWatch::add_work(const Activity& activity, const Attribution& attribution,
                        JobMemory& memory) {
  std::vector<Beat> beats;
  // Whether every bin since the last beat was seen, so that the time between is a pause.
  bool watched = false;
  for (size_t bin = 0; bin < scope_.grid.bins; ++bin) {
    if (std::isnan(activity.level[bin])) watched = false;
    if (!activity.busy(bin)) continue;
    const Interval span = scope_.grid.span_of(bin);
    Beat beat = beat_of({span, activity.follows_pace ? 1 / activity.level[bin] : 1});
    beat.saved = saves_.bins[bin];
    if (watched) {
      beat.span.from = beats.back().span.to;
      beat.wait = span.from - beat.span.from;
      if (beat.wait > 0) beat.saved = saves_.bins[bin - 1] && beat.wait <= kLongestRoutinePause;
    }
    beats.push_back(beat);
    watched = true;
  }
  if (beats.empty()) return;
  if (memory.activity_signal != remembered_name(activity.signal)) memory.best_activity.reset();
  const StepParts standing = attribution.standing_loss_at_best(activity);
  const PaceAgainstTarget pace =
      measure_excess(beats, Basis::kExporters, memory.best_activity, standing);
  const std::optional<Charge> unpriced =
      attribution.of_unpriced_fault(attribution.standing_loss({}), pace);
  memory.activity_signal = remembered_name(activity.signal);
  if (beats.size() >= kFewestSustained) memory.best_activity = pace.best;
  // The first scrape with work in it also holds the end of the start-up.
  const bool warming =
      beats.front().span.from - scope_.attempt().period.from <= kLongestRoutinePause;
  Progress progress = sum_beats(beats, pace, Basis::kExporters, attribution, warming);
  for (Stretch& stretch : progress.stretches) {
    stretch.estimated = true;
    if (unpriced) mark_unpriced(stretch, *unpriced);
    spells_.push_back({State::kWorking, std::move(stretch)});
  }
}

// Utilisation shows that a GPU is idle, but never that it works: a hung job's is 100%.
void GpuWatch::add_rest(const std::optional<Activity>& activity, bool known_to_use_tensors) {
  constexpr double kIdlePercent = 5;
  constexpr double kNoTensorWork = 0.005;
  const size_t worked = spells_.size();
  size_t next = 0;
  for (size_t bin = 0; bin < scope_.grid.bins; ++bin) {
    const Time middle = scope_.grid.middle_of(bin);
    while (next < worked && spells_[next].stretch.span.to <= middle) ++next;
    if (next < worked && spells_[next].stretch.span.contains(middle)) continue;
    const bool no_work = activity ? !std::isnan(activity->level[bin])
                                  : known_to_use_tensors && tensor_[bin] < kNoTensorWork;
    if (!no_work && !(utilisation_[bin] < kIdlePercent)) continue;
    const State state = utilisation_[bin] < 50 ? State::kIdle : State::kSpinning;
    const Interval span = scope_.grid.span_of(bin);
    if (spells_.size() > worked && spells_.back().state == state &&
        spells_.back().stretch.span.to == span.from) {
      spells_.back().stretch.span.to = span.to;
    } else {
      spells_.push_back({state, {.span = span, .basis = Basis::kExporters}});
    }
  }
}

Interval GpuWatch::working() const {
  Interval all = kNever;
  for (const Spell& spell : spells_) {
    if (spell.state != State::kWorking) continue;
    all = {std::min(all.from, spell.stretch.span.from), spell.stretch.span.to};
  }
  return all;
}

std::optional<Time> GpuWatch::last_save() const {
  constexpr int kSureSaves = 3;
  if (!activity_ || saves_.repeated) return saves_.last;
  const std::optional<SaveRhythm> rhythm = find_save_rhythm(*activity_, scope_.grid);
  if (!rhythm) return saves_.last;
  // One burst may be anything, while the saves go where no counter sees them.
  const bool outlasts_burst = !saves_.last || (rhythm->saves >= kSureSaves &&
                                               rhythm->last > *saves_.last + 2 * scope_.grid.step);
  return outlasts_burst ? rhythm->last : saves_.last;
}

double GpuWatch::utilisation(Interval span) const {
  double busy = 0;
  double seen = 0;
  for (size_t bin = scope_.grid.bin_at(span.from); bin <= scope_.grid.bin_at(span.to); ++bin) {
    if (std::isnan(utilisation_[bin])) continue;
    const double seconds = span.clipped_to(scope_.grid.span_of(bin)).length();
    busy += seconds * utilisation_[bin] / 100;
    seen += seconds;
  }
  return seen > span.length() / 2 ? busy / seen : kNoValue;
}

}  // namespace yg::ledger
