#include "ledger/accounting/progress.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace yg::ledger {
namespace {

// In seconds.
constexpr double kLargeSpike = 10;

class BeatSummer {
 public:
  BeatSummer(Basis basis, const Attribution& attribution)
      : basis_(basis), attribution_(attribution) {}

  void add(const Beat& beat, const Excess& excess, bool warming) {
    const Interval running = beat.running();
    add_pause({beat.span.from, running.from}, beat.saved && beat.save == 0);
    // A period that ends within a stretch takes its losses in proportion, so they are kept short,
    // and a large spike stands alone.
    constexpr double kLongestStretch = 300;
    const double spike = std::accumulate(excess.spike.begin(), excess.spike.end(), 0.0);
    const bool alone = spike * running.length() > kLargeSpike;
    if (open_ && (alone || excess.segment != segment_ || running.from != open_->span.to ||
                  running.to - open_->span.from > kLongestStretch))
      close();
    segment_ = excess.segment;
    if (!running.empty()) add_running(beat, excess, warming);
    if (alone) close();
    add_pause({running.to, beat.span.to}, true);
  }

  Progress finish() && {
    close();
    return std::move(result_);
  }

 private:
  // Until it is closed, its shares and rates are totals.
  void add_running(const Beat& beat, const Excess& excess, bool warming) {
    const Interval span = beat.running();
    if (!open_) open_ = Stretch{.span = span, .basis = basis_, .steps = 0, .tokens = 0, .flops = 0};
    Stretch& stretch = *open_;
    stretch.span.to = span.to;
    stretch.steps += beat.count;
    stretch.tokens += beat.count * beat.tokens;
    stretch.flops += beat.count * beat.flops;
    stretch.estimated = stretch.estimated || beat.estimated;

    stretch.charge(Loss::kBetweenSteps, beat.untimed * span.length());
    const double stepping = (1 - beat.untimed) * span.length();
    // Ranks wait for one that saves in its own step or in the next.
    double owed = beat.owed + owed_;
    double waited = 0;
    for (const Loss part : kStepParts) {
      const size_t place = place_of(part);
      attribution_.charge(stretch, part, excess.level[place] * stepping, span, true);
      double spike = excess.spike[place] * stepping;
      if (part == Loss::kCommunication || part == Loss::kSlowSteps) {
        const double paid = std::min(owed, spike);
        owed -= paid;
        spike -= paid;
        waited += paid;
      }
      if (warming) {
        stretch.charge(Loss::kStartup, spike);
        // The first exchange sets up the connections, which looks just like a stall of the fabric.
        if (part == Loss::kCommunication && spike > kLargeSpike) stretch.estimated = true;
      } else {
        // With no writes to tell, a dip in a scrape is as likely a checkpoint as a slow step.
        const Loss dip = beat.saved ? Loss::kCheckpoint : Loss::kBetweenSteps;
        const Loss kind = basis_ == Basis::kExporters ? dip : part;
        attribution_.charge(stretch, kind, spike, span, false);
      }
    }
    owed_ = std::min(owed, beat.owed);
    if (waited == 0) return;
    attribution_.charge_save(stretch, waited, waited, span);
    note_save(span.to, waited, span.length());
  }

  void add_pause(Interval span, bool saving) {
    if (span.empty()) return;
    close();
    if (!saving && span.length() > kLongestRoutinePause) return;
    Stretch& pause = result_.stretches.emplace_back(Stretch{.span = span, .basis = basis_});
    if (saving) {
      attribution_.charge_save(pause, 1, span.length(), span);
      note_save(span.to, span.length(), span.length());
    } else {
      attribution_.charge(pause, Loss::kBetweenSteps, 1, span, false);
    }
  }

  // It is part of the save before, where that ended no more than `within` seconds earlier.
  void note_save(Time end, double seconds, double within) {
    auto& saves = result_.saves;
    if (saves.empty() || end - saves.back().time > within + 1e-3) saves.emplace_back();
    saves.back() = {end, saves.back().seconds + seconds};
  }

  void close() {
    if (!open_) return;
    const double length = open_->span.length();
    for (Charge& charge : open_->charges) charge.share /= length;
    open_->steps /= length;
    open_->tokens /= length;
    open_->flops /= length;
    result_.stretches.push_back(*std::move(open_));
    open_.reset();
  }

  Basis basis_;
  const Attribution& attribution_;
  Progress result_;
  std::optional<Stretch> open_;
  size_t segment_ = 0;
  double owed_ = 0;
};

}  // namespace

Progress sum_beats(std::span<const Beat> beats, const PaceAgainstTarget& pace, Basis basis,
                   const Attribution& attribution, bool warming) {
  BeatSummer summer(basis, attribution);
  for (size_t i = 0; i < beats.size(); ++i)
    summer.add(beats[i], pace.excess[i], i == 0 ? warming : beats[i].opens_run);
  return std::move(summer).finish();
}

}  // namespace yg::ledger
