#include "ledger/accounting/gpu_watch.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"
#include "ledger/accounting/progress.h"
#include "ledger/accounting/save_rhythm.h"

namespace yg::ledger {
namespace {

constexpr std::string_view kTensorSignal = "tensor_active";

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
  activity_ = choose_activity(scope, examination.pace, tensor_);
  if (activity_) {
    if (Values level = read_unskewed_level(scope, activity_->signal); !level.empty())
      activity_->level = std::move(level);
    add_work(*activity_, attribution, memory);
  }
  add_rest(activity_, examination.stop || memory.activity_signal == kTensorSignal);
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
    if (watched) {
      beat.span.from = beats.back().span.to;
      beat.wait = span.from - beat.span.from;
    }
    beats.push_back(beat);
    watched = true;
  }
  if (beats.empty()) return;
  if (memory.activity_signal != activity.signal) memory.best_activity.reset();
  const PaceAgainstTarget pace =
      measure_excess(beats, Basis::kExporters, memory.best_activity, attribution.standing_loss({}));
  memory.activity_signal = activity.signal;
  if (beats.size() >= kFewestSustained) memory.best_activity = pace.best;
  for (Stretch& stretch : sum_beats(beats, pace, Basis::kExporters, attribution, false).stretches) {
    stretch.estimated = true;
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
  Interval all{kForever, -kForever};
  for (const Spell& spell : spells_) {
    if (spell.state != State::kWorking) continue;
    all = {std::min(all.from, spell.stretch.span.from), spell.stretch.span.to};
  }
  return all;
}

std::optional<Time> GpuWatch::last_save() const {
  return activity_ ? last_save_in(*activity_, scope_.grid) : std::nullopt;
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
