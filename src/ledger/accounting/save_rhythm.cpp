#include "ledger/accounting/save_rhythm.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/statistics.h"

namespace yg::ledger {
namespace {

constexpr double kLeastDepth = 0.03;

struct Dip {
  // The work done before its middle, in seconds at the usual pace.
  double place = 0;
  double seconds = 0;
  Time end = 0;
};

struct Dips {
  std::vector<Dip> list;
  double work = 0;
  Time end = 0;
};

// For each value, the level that is left when all dips of up to three values are filled.
Values filled_levels(const Values& levels) {
  const size_t width = std::min<size_t>(4, levels.size());
  Values filled(levels.size(), kNoValue);
  for (size_t first = 0; width > 0 && first + width <= levels.size(); ++first) {
    const double top = std::ranges::max(std::span(levels).subspan(first, width));
    for (size_t i = first; i < first + width; ++i) filled[i] = std::fmin(filled[i], top);
  }
  return filled;
}

// Between the first work and the last, whose own scrapes are only partly filled.
Dips find_dips(const Activity& activity, const Grid& grid) {
  constexpr double kLeastSeconds = 2;
  constexpr size_t kMostDips = 48;
  std::vector<size_t> bins;
  Values levels;
  for (size_t bin = 0; bin < grid.bins; ++bin) {
    if (!activity.busy(bin)) continue;
    bins.push_back(bin);
    levels.push_back(activity.level[bin]);
  }
  const Values filled = filled_levels(levels);
  const double usual = median(filled);
  Dips dips;
  Dip open;
  bool under_way = false;
  for (size_t i = 0; i < bins.size(); ++i) {
    const double work = grid.step * levels[i] / usual;
    const double depth = 1 - levels[i] / filled[i];
    double seconds = depth >= kLeastDepth ? depth * grid.step : 0;
    // Before it may come scrapes that show no work, and missing ones, in which work went on.
    for (size_t bin = i == 0 ? bins[i] : bins[i - 1] + 1; bin < bins[i]; ++bin)
      (std::isnan(activity.level[bin]) ? dips.work : seconds) += grid.step;
    if (seconds > 0) {
      open.place += seconds * (dips.work + work / 2);
      open.end += seconds * grid.middle_of(bins[i]);
      open.seconds += seconds;
    } else {
      if (under_way && open.seconds >= kLeastSeconds)
        dips.list.push_back(
            {open.place / open.seconds, open.seconds, open.end / open.seconds + open.seconds / 2});
      open = {};
      under_way = true;
    }
    dips.work += work;
    dips.end = grid.middle_of(bins[i]);
  }
  if (dips.list.size() > kMostDips) {
    std::ranges::stable_sort(dips.list, std::greater(), &Dip::seconds);
    dips.list.resize(kMostDips);
    std::ranges::sort(dips.list, {}, &Dip::place);
  }
  return dips;
}

struct Rhythm : SaveRhythm {
  double score = 0;
};

// Supposes that two dips are saves in a row, and looks for the others on both sides.
Rhythm follow_rhythm(const Dips& dips, const Dip& first, const Dip& second, double scrape) {
  const double period = second.place - first.place;
  const double size = std::min(first.seconds, second.seconds);
  const double tolerance = std::min(0.5 * scrape + 0.03 * period, period / 4);
  Rhythm rhythm{{second.end, 2}, 2};
  for (const double stride : {-period, period}) {
    // A save at either end of the work is not told from that end.
    for (double place = (stride < 0 ? first : second).place + stride;
         place > -tolerance && place < dips.work + tolerance; place += stride) {
      const auto found = std::ranges::find_if(dips.list, [&](const Dip& dip) {
        return std::abs(dip.place - place) <= tolerance && dip.seconds >= size / 2;
      });
      if (found != dips.list.end()) {
        ++rhythm.score;
        ++rhythm.saves;
        rhythm.last = std::max(rhythm.last, found->end);
        place = found->place;
      } else if (place > 2 * scrape && place < dips.work - 2 * scrape) {
        --rhythm.score;
      } else if (stride > 0 && place < dips.work) {
        rhythm.last = std::max(rhythm.last, dips.end - (dips.work - place));
      }
    }
  }
  // Noise makes many small dips, among which some rhythm can always be found.
  rhythm.score *= std::sqrt(size);
  return rhythm;
}

}  // namespace

Mask dipped_bins(const Activity& activity) {
  Mask busy(activity.level.size());
  Mask dipped(busy.size());
  for (size_t bin = 0; bin < busy.size(); ++bin) {
    busy[bin] = activity.busy(bin);
    dipped[bin] = activity.level[bin] <= activity.idle;
  }
  const std::vector<size_t> bins = places_of(busy);
  const Values filled = filled_levels(where(activity.level, busy));
  for (size_t i = 0; i < bins.size(); ++i)
    dipped[bins[i]] = activity.level[bins[i]] <= (1 - kLeastDepth) * filled[i];
  return dipped;
}

std::optional<SaveRhythm> find_save_rhythm(const Activity& activity, const Grid& grid) {
  const Dips dips = find_dips(activity, grid);
  if (dips.list.empty()) return std::nullopt;
  const Dip& longest = *std::ranges::max_element(dips.list, {}, &Dip::seconds);
  Rhythm best{{longest.end, 1}, std::sqrt(longest.seconds)};
  for (auto first = dips.list.begin(); first != dips.list.end(); ++first) {
    for (auto second = std::next(first); second != dips.list.end(); ++second) {
      if (second->place - first->place < grid.step) continue;
      const Rhythm rhythm = follow_rhythm(dips, *first, *second, grid.step);
      if (rhythm.score > best.score) best = rhythm;
    }
  }
  return SaveRhythm{best.last, best.saves};
}

}  // namespace yg::ledger
