#include "analysis/anomaly/signal_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/statistics.h"
#include "model/quantity.h"

namespace yg {
namespace {

// Events need not come in every bin: it is enough that no fifth of the time is free of them.
bool recurs_throughout(const Mask& bins) {
  constexpr size_t kParts = 5;
  std::set<size_t> parts;
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    if (bins[bin]) parts.insert(bin * kParts / bins.size());
  }
  return parts.size() == kParts;
}

// Judges entities against one choice of calm bins. Several threads may use it.
class CheckRun {
 public:
  CheckRun(const Norms& norms, const Mask& calm)
      : norms_(norms), scope_(norms.scope), check_(norms.check), calm_(places_of(calm)) {}

  [[nodiscard]] std::optional<Anomaly> judge(size_t place, const Values& values) const {
    const size_t seen = count_present(values);
    if (seen == 0) return std::nullopt;
    const EntityRef entity = norms_.entities[place];
    const Values load =
        check_.unless_busier.empty() ? Values() : scope_.read(entity, check_.unless_busier);
    const Past past = past_of(values, load);
    const Values& peers = norms_.peers_of(place);
    const double before = std::isnan(past.value) && counts_events(check_) ? 0 : past.value;
    const auto peer_at = [&](size_t bin) { return peers.empty() ? kNoValue : peers[bin]; };
    const auto has_changed = [&](size_t bin) {
      return is_beyond(check_, values[bin], before, check_.ratio) &&
             is_beyond(check_, values[bin], expected_at(bin, before), check_.ratio);
    };
    const auto is_wrong = [&](size_t bin) {
      return !std::isnan(values[bin]) && is_wrong_state(check_, values[bin], peer_at(bin));
    };
    const size_t fewest = fewest_flagged_bins(check_, seen);
    size_t count = 0;
    for (size_t bin = 0; bin < values.size() && count < fewest; ++bin)
      count += is_wrong(bin) || has_changed(bin) ? 1 : 0;
    if (count < fewest) return std::nullopt;

    Values excess(values.size(), kNoValue);
    Values expected(values.size(), kNoValue);
    Mask flagged(values.size(), false);
    Mask wrong_states;
    for (size_t bin = 0; bin < values.size(); ++bin) {
      if (std::isnan(values[bin])) continue;
      const bool changed = has_changed(bin);
      wrong_states.push_back(is_wrong(bin));
      flagged[bin] = wrong_states.back() || changed;
      if (!flagged[bin]) {
        excess[bin] = 0;
        continue;
      }
      const double norm = std::isnan(peer_at(bin)) ? check_.limit.value_or(kNoValue) : peer_at(bin);
      expected[bin] = changed ? expected_at(bin, before) : norm;
      excess[bin] = std::max(distance(check_, values[bin], expected[bin]), check_.floor);
    }
    drop_flickers(excess, flagged);
    if (static_cast<size_t>(std::ranges::count(flagged, true)) < fewest) return std::nullopt;

    Anomaly anomaly{entity,          &scope_.catalog.fault(check_.fault),
                    check_.strength, &check_,
                    nullptr,         std::move(excess)};
    const bool from_the_start = wrong_states[0] || (seen > 1 && wrong_states[1]);
    anomaly.standing = from_the_start &&
                       5 * std::ranges::count(wrong_states, true) >= 4 * std::ssize(wrong_states);
    if (counts_events(check_) && seen > 1) anomaly.standing = recurs_throughout(wrong_states);
    anomaly.busier =
        !load.empty() && median(where(load, flagged)) >
                             3 * (std::isnan(past.load) ? norms_.load_of_peers(place) : past.load);
    describe(anomaly, values, flagged, median(where(expected, flagged)),
             peers.empty() ? norms_.everyone() : peers);
    return anomaly;
  }

 private:
  [[nodiscard]] Values in_calm(const Values& values) const {
    Values chosen(calm_.size());
    for (size_t i = 0; i < calm_.size(); ++i) chosen[i] = values[calm_[i]];
    return chosen;
  }

  // How far sound entities stray by themselves. GPUs at a power cap dip by 10% now and then.
  [[nodiscard]] double usual_excursion() const {
    if (check_.rare || !check_.unless_busier.empty() || calm_.empty()) return 0;
    Values excursions;
    Values early;
    for (const Values& row : norms_.sample()) {
      const Values calm = in_calm(row);
      const double usual = median(calm);
      for (size_t i = 0; i < calm.size(); ++i) {
        excursions.push_back(distance(check_, calm[i], usual));
        if (2 * i < calm.size()) early.push_back(excursions.back());
      }
    }
    if (count_present(excursions) < 100) return 0;
    // The later calm may hold spells of the fault that the pace did not show.
    return std::fmin(1.2 * quantile(excursions, 0.99), 2 * quantile(early, 0.99));
  }

  // Within that range, only an excursion that lasts counts.
  void drop_flickers(Values& excess, Mask& flagged) const {
    constexpr size_t kShortestRun = 10;
    const double noise = noise_.get([&] { return usual_excursion(); });
    for (size_t begin = 0; begin < excess.size(); ++begin) {
      size_t end = begin;
      while (end < excess.size() && (flagged[end] || (end > begin && std::isnan(excess[end]))))
        ++end;
      const auto run = std::span(excess).subspan(begin, end - begin);
      if (!run.empty() && count_present(run) < kShortestRun && quantile(run, 1) <= noise) {
        for (size_t bin = begin; bin < end; ++bin) {
          excess[bin] *= 0;
          flagged[bin] = false;
        }
      }
      begin = end;
    }
  }

  // Its own past, moved as its peers have moved since if only the difference counts.
  [[nodiscard]] double expected_at(size_t bin, double before) const {
    if (!check_.beyond_peers) return before;
    const auto& [everyone, usual] = common_.get([&] {
      if (norms_.sample().size() < 3) return Common();
      return Common{norms_.everyone(), median(in_calm(norms_.everyone()))};
    });
    if (std::isnan(usual) || !(distance(check_, everyone[bin], usual) > 0)) return before;
    const double shifted = before + everyone[bin] - usual;
    if (check_.ratio == 1 || check_.low || usual <= 0) return shifted;
    return std::max(shifted, before * everyone[bin] / usual);
  }

  struct Past {
    double value = kNoValue;
    double load = kNoValue;
  };

  // A latency's past is that of its requests, most of which come in bursts, not that of its bins.
  [[nodiscard]] Past past_of(const Values& values, const Values& load) const {
    const Values calm = in_calm(values);
    if (count_present(calm) < (check_.rare ? 1 : 2)) return {};
    if (load.empty()) return {median(calm)};
    const Values weights = in_calm(load);
    return {std::fmax(median(calm), weighted_quantile(calm, weights, 0.5)),
            weighted_quantile(weights, weights, 0.5)};
  }

  void describe(Anomaly& anomaly, const Values& values, const Mask& flagged, double expected,
                const Values& peers) const {
    for (size_t bin = 0; bin < values.size(); ++bin) {
      if (flagged[bin] && (bin == 0 || !flagged[bin - 1]))
        anomaly.starts.push_back(scope_.grid.start_of(bin));
    }
    const Signal& signal = norms_.signal;
    const double observed = median(where(values, flagged));
    anomaly.evidence = {scope_.graph[anomaly.entity].id, check_.signal, observed, expected,
                        signal.unit};
    if (!anomaly.standing) anomaly.evidence.since = anomaly.starts.front();
    if (values.size() > 1) anomaly.evidence.trend = {scope_.grid.period(), values, peers};
    anomaly.summary = fmt::format("{} {}", signal.title, describe_quantity(observed, signal.unit));
    if (signal.unit == "/s" && check_.rare) {
      const Values rates = where(values, flagged);
      const double total = mean(rates) * static_cast<double>(rates.size()) * scope_.grid.step;
      anomaly.summary =
          fmt::format("{}: {}", signal.title, describe_number(std::max(1.0, std::round(total))));
    } else if (expected > 0 && !signal.unit.starts_with("of ")) {
      anomaly.summary += " against " + describe_quantity(expected, signal.unit);
    }
  }

  // The level of all entities, for each bin and in the calm ones.
  struct Common {
    Values levels;
    double before = kNoValue;
  };

  const Norms& norms_;
  const Scope& scope_;
  const Check& check_;
  std::vector<size_t> calm_;
  Lazy<Common> common_;
  Lazy<double> noise_;
};

}  // namespace

std::vector<Anomaly> SignalCheck::run(const Mask& calm, const Screen::ChangeCounts& change_counts) {
  if (screen_.empty()) return {};
  const CheckRun run(norms_, calm);
  std::vector<Anomaly> found =
      screen_.sift(calm, change_counts,
                   [&](size_t place, const Values& values) { return run.judge(place, values); });
  if (!std::ranges::is_sorted(found, {}, &Anomaly::entity))
    std::ranges::sort(found, {}, &Anomaly::entity);
  return found;
}

}  // namespace yg
