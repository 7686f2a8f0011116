#include "analysis/anomaly/screen.h"

#include <bit>
#include <cmath>

#include "analysis/parallel.h"
#include "analysis/sampling.h"
#include "analysis/statistics.h"
#include "analysis/survey.h"

namespace yg {
namespace {

constexpr size_t kWordBits = 64;

double worst_of(const Check& check, Bounds bounds) {
  return check.low ? bounds.least : bounds.greatest;
}
double best_of(const Check& check, Bounds bounds) {
  return check.low ? bounds.greatest : bounds.least;
}

// A median or an expected value may be off by a rounding.
double a_shade_worse(const Check& check, double value) {
  return value + (check.low ? -1e-9 : 1e-9) * std::abs(value);
}

Bounds bounds_of_values(const Values& values) {
  Bounds bounds;
  for (const double value : values) {
    if (!std::isnan(value)) bounds = bounds.joined_with({value, value});
  }
  return bounds;
}

}  // namespace

Screen::Screen(Norms& norms, EntityKind kind, Pruning pruning)
    : norms_(norms),
      pruning_(pruning),
      words_((norms.scope.grid.bins + kWordBits - 1) / kWordBits) {
  if (pruning == Pruning::kByBounds) {
    choose_candidates(kind);
  } else {
    for (uint32_t place = 0; place < norms.entities.size(); ++place)
      candidates_.push_back({place, true, true, true});
  }
  if (!candidates_.empty()) norms_.find_roles();
  bins_.resize(2 * words_ * candidates_.size());
}

void Screen::choose_candidates(EntityKind kind) {
  const Check& check = norms_.check;
  const Survey& survey = Survey::of(norms_.scope, kind);
  const bool by_peers_alone = check.peer_ratio && !check.limit;
  Bounds everyone;
  if (by_peers_alone) {
    survey.each_reporter(norms_.signal,
                         [&](size_t, Bounds bounds) { everyone = everyone.joined_with(bounds); });
    if (everyone.empty()) return;
  }
  const double best_peer = by_peers_alone ? best_of(check, everyone) : kNoValue;
  const bool asks_peers =
      by_peers_alone && is_wrong_state(check, worst_of(check, everyone), best_peer);
  if (asks_peers) norms_.find_roles();
  // Where the peers are no more than a sample, to read them is to read the entity.
  const bool reads_peers = asks_peers && norms_.entities.size() > kSampleSize * norms_.roles();
  const std::vector<Lazy<double>> best_by_role(reads_peers ? norms_.roles() : 0);
  const auto may_be_wrong = [&](size_t place, double worst) {
    if (!is_wrong_state(check, worst, best_peer)) return false;
    return !reads_peers ||
           is_wrong_state(check, worst, best_by_role[norms_.role_at(place)].get([&] {
             return best_of(check, bounds_of_values(norms_.peers_of(place)));
           }));
  };
  candidates_ =
      collect_from_blocks<Candidate>(norms_.entities.size(), [&](Block block, auto& found) {
        survey.each_reporter_in(block.number, norms_.signal, [&](size_t place, Bounds bounds) {
          if (bounds.empty()) return;
          const double worst = worst_of(check, bounds);
          Candidate candidate{static_cast<uint32_t>(place), may_be_wrong(place, worst)};
          candidate.may_be_flagged =
              candidate.may_be_wrong ||
              (counts_events(check) && is_beyond(check, worst, 0, check.ratio));
          candidate.may_have_changed = is_beyond(check, worst, best_of(check, bounds), check.ratio);
          if (candidate.may_be_flagged || candidate.may_have_changed) found.push_back(candidate);
        });
      });
}

// Its past is the median of its calm bins or worse, and its peers' change only excuses it further.
bool Screen::is_suspect(size_t index, const Bits& calm) const {
  const Candidate& candidate = candidates_[index];
  if (candidate.may_be_flagged) return true;
  if (!candidate.may_have_changed) return false;
  const uint64_t* const seen_bins = &bins_[2 * words_ * index];
  int seen = 0;
  int better = 0;
  for (size_t word = 0; word < words_; ++word) {
    if (!candidate.was_read && calm[word] != 0) return true;
    seen += std::popcount(calm[word] & seen_bins[word]);
    better += std::popcount(calm[word] & seen_bins[words_ + word]);
  }
  return seen > 0 && 2 * better >= seen;
}

void Screen::learn(size_t place, std::span<const double> values) {
  if (pruning_ == Pruning::kNone || norms_.check.under_load) return;
  const auto found = std::ranges::lower_bound(candidates_, place, {}, &Candidate::place);
  if (found != candidates_.end() && found->place == place)
    remember(static_cast<size_t>(found - candidates_.begin()), values);
}

void Screen::remember(size_t index, std::span<const double> values) {
  const Check& check = norms_.check;
  Candidate& candidate = candidates_[index];
  candidate.was_read = true;
  const Values* const peers = candidate.may_be_wrong ? &norms_.peers_of(candidate.place) : nullptr;
  size_t seen = 0;
  size_t wrong = 0;
  // The worst two of the other bins, as distances from 0.
  double worst = -kForever;
  double second = -kForever;
  double best = kForever;
  for (size_t bin = 0; bin < values.size(); ++bin) {
    if (std::isnan(values[bin])) continue;
    ++seen;
    const double badness = distance(check, values[bin], 0);
    best = std::min(best, badness);
    if (peers != nullptr &&
        is_wrong_state(check, values[bin], peers->empty() ? kNoValue : (*peers)[bin])) {
      ++wrong;
      continue;
    }
    second = std::max(second, std::min(worst, badness));
    worst = std::max(worst, badness);
  }
  const size_t needed = fewest_flagged_bins(check, seen);
  // Unless this value is flagged, too few are.
  const double decisive =
      a_shade_worse(check, (check.low ? -1 : 1) * (wrong + 1 >= needed ? worst : second));
  // Its past may then be its load's median, which is not bounded so.
  const bool weighted = check.low && !check.unless_busier.empty();
  candidate.may_be_wrong = wrong > 0;
  candidate.may_be_flagged =
      seen > 0 && (wrong >= needed || weighted ||
                   (counts_events(check) && is_beyond(check, decisive, 0, check.ratio)));
  if (!is_beyond(check, decisive, check.low ? -best : best, check.ratio)) {
    candidate.may_have_changed = false;
    return;
  }
  for (size_t word = 0; word < words_; ++word) {
    uint64_t seen_bins = 0;
    uint64_t better_bins = 0;
    for (size_t end = std::min(values.size(), (word + 1) * kWordBits); end > word * kWordBits;
         --end) {
      const double value = values[end - 1];
      seen_bins = 2 * seen_bins + (std::isnan(value) ? 0 : 1);
      better_bins = 2 * better_bins + (is_beyond(check, decisive, value, check.ratio) ? 1 : 0);
    }
    bins_[2 * words_ * index + word] = seen_bins;
    bins_[(2 * index + 1) * words_ + word] = better_bins;
  }
}

std::vector<Anomaly> Screen::sift(const Mask& calm, const ChangeCounts& change_counts,
                                  const Judge& judge) {
  Bits calm_bits(words_);
  for (const size_t bin : places_of(calm))
    calm_bits[bin / kWordBits] |= uint64_t{1} << (bin % kWordBits);
  const bool prunes = pruning_ == Pruning::kByBounds;
  return collect_from_blocks<Anomaly>(candidates_.size(), [&](Block block, auto& found) {
    std::vector<size_t> suspects;
    std::vector<EntityRef> entities;
    for (const size_t index : block.places()) {
      const Candidate& candidate = candidates_[index];
      if (!is_suspect(index, calm_bits)) continue;
      if (!candidate.may_be_wrong && !change_counts(candidate.place)) continue;
      suspects.push_back(index);
      entities.push_back(norms_.entities[candidate.place]);
    }
    Values values(norms_.scope.grid.bins);
    for (size_t i = 0; i < suspects.size(); ++i) {
      const size_t index = suspects[i];
      const Candidate& candidate = candidates_[index];
      norms_.fetch_ahead(std::span(entities).subspan(i));
      if (!norms_.read(entities[i], values)) continue;
      if (prunes && !candidate.was_read) remember(index, values);
      if (!is_suspect(index, calm_bits)) continue;
      if (auto anomaly = judge(candidate.place, values)) found.push_back(*std::move(anomaly));
    }
  });
}

}  // namespace yg
