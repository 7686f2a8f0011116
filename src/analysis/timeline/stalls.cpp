#include "analysis/timeline/stalls.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/statistics.h"

namespace yg {
namespace {

// Only the largest are searched, which bounds the time.
constexpr size_t kMostStalls = 1000;

struct Stall {
  Interval span;
  double seconds = 0;
  bool checkpoint = false;
  // How many points it covers. Slow steps in a row are each a sign, unlike scrapes in a row.
  double count = 1;
};

std::vector<Stall> list_stalls(const Pace& pace, const Levels& levels,
                               std::span<const double> expected) {
  const double least_excess = std::max(3.5 * levels.noise, kLeastLoss);
  std::vector<Stall> stalls;
  bool open = false;
  for (size_t i = 0; i < pace.points.size(); ++i) {
    const PacePoint& point = pace.points[i];
    const bool spike = std::log(point.cost / expected[i]) > least_excess;
    const double seconds = point.pause + (spike ? point.lost_against(expected[i]) : 0);
    if (!spike && point.pause < 0.02 * point.span.length()) {
      open = false;
      continue;
    }
    // The other ranks may wait for a rank that saves in the step after it, but no later.
    const bool joins =
        open && (stalls.back().checkpoint ? stalls.back().count < 2 && !point.checkpoint
                                          : !point.checkpoint);
    if (joins) {
      stalls.back().span.to = point.span.to;
      stalls.back().seconds += seconds;
      if (pace.basis != Basis::kExporters) ++stalls.back().count;
    } else {
      stalls.push_back({point.span, seconds, point.checkpoint});
    }
    open = true;
  }
  if (stalls.size() > kMostStalls) {
    std::ranges::stable_sort(stalls, std::greater(), &Stall::seconds);
    stalls.resize(kMostStalls);
    std::ranges::sort(stalls, {}, [](const Stall& stall) { return stall.span.from; });
  }
  return stalls;
}

std::vector<double> sizes_of(std::span<const Stall> stalls) {
  std::vector<double> sizes;
  for (const Stall& stall : stalls) sizes.push_back(stall.seconds);
  return sizes;
}

double total_of(std::span<const Stall> stalls) {
  return std::accumulate(stalls.begin(), stalls.end(), 0.0,
                         [](double sum, const Stall& stall) { return sum + stall.seconds; });
}

double usual_gap(std::span<const Stall> stalls) {
  return (stalls.back().span.from - stalls.front().span.from) /
         static_cast<double>(stalls.size() - 1);
}

// `margin` is how long before the first stall, and after the last, the fault may have been there.
Slowdown slowdown_of(std::span<const Stall> stalls, Slowdown::Shape shape, Interval whole,
                     double margin) {
  Slowdown slowdown{shape};
  for (const Stall& stall : stalls) slowdown.episodes.push_back(stall.span);
  const Interval window = slowdown.window();
  slowdown.onset = window.from;
  slowdown.until =
      whole.to - window.to > 1.5 * margin ? end_of(slowdown.episodes, whole.to) : std::nullopt;
  slowdown.calm.push_back({whole.from, window.from - margin});
  if (slowdown.until) slowdown.calm.push_back({window.to + margin, whole.to});
  return slowdown;
}

// The `count` largest stalls against the largest of those that came before them.
std::optional<Slowdown> longer_stalls(std::span<const Stall> stalls, size_t count, Interval whole,
                                      bool labelled) {
  std::vector<double> sizes = sizes_of(stalls);
  std::ranges::sort(sizes, std::greater());
  std::vector<Stall> long_ones;
  std::ranges::copy_if(stalls, std::back_inserter(long_ones),
                       [&](const Stall& stall) { return stall.seconds >= sizes[count - 1]; });
  const Interval window{long_ones.front().span.from, long_ones.back().span.to};
  std::vector<Stall> earlier;
  size_t others_inside = 0;
  for (const Stall& stall : stalls) {
    if (stall.seconds >= sizes[count - 1] || stall.seconds < sizes[count] / (labelled ? 20 : 3))
      continue;
    if (stall.span.from < window.from) earlier.push_back(stall);
    if (window.contains(stall.span.from)) ++others_inside;
  }
  if (earlier.empty()) return std::nullopt;
  const double before = median(sizes_of(earlier));
  const double during = median(sizes_of(long_ones));
  // Among ordinary stalls, the long ones are spikes; in their place, they are those stalls grown.
  // Or the ordinary ones are the spikes, which a cause must then decide.
  const bool among_others = !labelled && others_inside > count / 2;
  if (sizes[count - 1] < (among_others ? 3 : 1.4) * before) return std::nullopt;

  // One that is only a little longer is noise beside the others, and would move the onset.
  if (sizes[count - 1] - before < 0.1 * (mean(sizes_of(long_ones)) - before)) return std::nullopt;

  double margin = window.from - earlier.back().span.to;
  // With no labels, the stall before may be a spike, which says nothing of the last sound save.
  if (!labelled && count > 1) margin = std::max(margin, usual_gap(long_ones) - during);
  Slowdown slowdown = slowdown_of(long_ones, Slowdown::Shape::kLongerStalls, whole, margin);
  slowdown.checkpoints = labelled;
  slowdown.before = before;
  slowdown.during = during;
  slowdown.lost_seconds = total_of(long_ones) - before * static_cast<double>(long_ones.size());
  slowdown.severity = slowdown.lost_seconds / (window.length() + margin);
  const double spread = std::max(robust_spread(sizes_of(earlier)), (labelled ? 0.1 : 0.2) * before);
  const bool repeated =
      labelled ? count >= 2 && earlier.size() >= 2 : count >= 3 && earlier.size() >= 2;
  slowdown.tentative = !repeated || during - before < 5 * spread || others_inside > count ||
                       (!labelled && (others_inside > 0 || sizes[count - 1] < 1.8 * sizes[count]));
  return slowdown.severity >= kLeastLoss ? std::optional(slowdown) : std::nullopt;
}

std::optional<Slowdown> find_longer(std::span<const Stall> stalls, Interval whole, bool labelled) {
  constexpr size_t kMostTried = 100;
  std::optional<Slowdown> best;
  // With no labels, any spikes would add to the loss, so the split that fits best is taken.
  const auto worth = [&](const Slowdown& slowdown) {
    const auto count = static_cast<double>(slowdown.episodes.size());
    return std::pair(!slowdown.tentative,
                     slowdown.lost_seconds / (labelled ? 1 : std::sqrt(count)));
  };
  for (size_t count = 1; count < stalls.size(); count += count / kMostTried + 1) {
    auto candidate = longer_stalls(stalls, count, whole, labelled);
    if (candidate && (!best || worth(*candidate) > worth(*best))) best = std::move(candidate);
  }
  return best;
}

// The likelihood-ratio statistic for one rate inside a window and another outside it.
double surprise(double inside, double outside, double time_share) {
  const double expected = (inside + outside) * time_share;
  if (inside <= expected || time_share >= 1) return 0;
  const double rest = outside > 0 ? outside * std::log(outside / (inside + outside - expected)) : 0;
  return 2 * (inside * std::log(inside / expected) + rest);
}

struct Burst {
  size_t first = 0;
  size_t last = 0;
  double surprise = 0;
};

Burst densest_burst(std::span<const Stall> stalls, Interval whole) {
  std::vector<double> counted = {0};
  // A run counts for less than its length, since one hiccup often spills over several steps.
  for (const Stall& stall : stalls) counted.push_back(counted.back() + std::sqrt(stall.count));
  Burst best;
  for (size_t first = 0; first < stalls.size(); ++first) {
    for (size_t last = first + 2; last < stalls.size(); ++last) {
      const double length = stalls[last].span.to - stalls[first].span.from +
                            usual_gap(stalls.subspan(first, last - first + 1));
      const double inside = counted[last + 1] - counted[first];
      const double value = surprise(inside, counted.back() - inside, length / whole.length());
      if (value > best.surprise) best = {first, last, value};
    }
  }
  return best;
}

std::optional<Slowdown> find_more(std::span<const Stall> all, Interval whole) {
  // The best of many windows, so far above what one test would need.
  constexpr double kClearSurprise = 18;
  constexpr double kTentativeSurprise = 4;
  std::optional<Slowdown> best;
  double best_surprise = kTentativeSurprise;
  // A fault's stalls may be lost among many small ones, so the large are also searched alone.
  const std::vector<double> sizes = sizes_of(all);
  for (const double share : {0.0, 0.33, 0.6, 0.8}) {
    // Stalls of about one size are of one kind, and stay together.
    const double least = 0.8 * quantile(sizes, share);
    std::vector<Stall> stalls;
    std::ranges::copy_if(all, std::back_inserter(stalls),
                         [&](auto& stall) { return stall.seconds >= least; });
    const Burst burst = densest_burst(stalls, whole);
    if (burst.surprise <= best_surprise) continue;
    const auto inside = std::span(stalls).subspan(burst.first, burst.last - burst.first + 1);
    Slowdown slowdown = slowdown_of(inside, Slowdown::Shape::kMoreStalls, whole, usual_gap(inside));
    const Interval window{*slowdown.onset, slowdown.until.value_or(whole.to)};
    double within = 0;
    for (const Stall& stall : all) within += window.contains(stall.span.from) ? stall.seconds : 0;
    const double outside = whole.length() - window.length();
    const double usual_share = std::min(0.9, (total_of(all) - within) / outside);
    slowdown.lost_seconds = (within - usual_share * window.length()) / (1 - usual_share);
    slowdown.severity = slowdown.lost_seconds / window.length();
    slowdown.before = 3600 * static_cast<double>(stalls.size() - inside.size()) / outside;
    slowdown.during = 3600 * static_cast<double>(inside.size()) / window.length();
    const bool brief = window.length() < std::min(180.0, 0.15 * whole.length()) ||
                       slowdown.lost_seconds < 0.002 * whole.length();
    slowdown.tentative = burst.surprise < kClearSurprise || brief || slowdown.calm.front().empty();
    if (!(slowdown.severity >= kLeastLoss)) continue;
    best = std::move(slowdown);
    best_surprise = burst.surprise;
  }
  return best;
}

// One long pause may be an evaluation, so it takes a cause to make it a fault.
std::optional<Slowdown> find_lone(std::span<const Stall> stalls, Interval whole) {
  if (stalls.empty()) return std::nullopt;
  const Stall& longest = *std::ranges::max_element(stalls, {}, &Stall::seconds);
  if (longest.seconds < std::max(60.0, kLeastLoss * whole.length())) return std::nullopt;
  Slowdown slowdown = slowdown_of(std::span(&longest, 1), Slowdown::Shape::kMoreStalls, whole, 0);
  slowdown.lost_seconds = longest.seconds;
  slowdown.severity = longest.seconds / longest.span.length();
  slowdown.tentative = true;
  return slowdown;
}

}  // namespace

std::vector<Slowdown> find_stall_changes(const Pace& pace, const Levels& levels,
                                         std::span<const double> expected_cost) {
  const Interval whole{pace.points.front().span.from, pace.points.back().span.to};
  std::vector<Stall> checkpoints;
  std::vector<Stall> others;
  for (const Stall& stall : list_stalls(pace, levels, expected_cost)) {
    (stall.checkpoint ? checkpoints : others).push_back(stall);
  }
  std::vector<Slowdown> found;
  if (auto longer = find_longer(checkpoints, whole, true)) found.push_back(*std::move(longer));

  auto longer = checkpoints.empty() ? find_longer(others, whole, false) : std::nullopt;
  // Samples cannot time a pause more exactly than their own interval, at either end of it.
  if (longer && pace.basis == Basis::kExporters &&
      longer->during - longer->before < 2 * pace.points.back().span.length())
    longer->tentative = true;
  auto more = find_more(others, whole);
  // Both may describe the same stalls. A clear one wins; two doubtful ones each look for a cause.
  if (longer && more && !(longer->tentative && more->tentative))
    (longer->tentative ? longer : more).reset();
  if (!longer && !more) more = find_lone(others, whole);
  if (longer) found.push_back(*std::move(longer));
  if (more) found.push_back(*std::move(more));
  return found;
}

}  // namespace yg
