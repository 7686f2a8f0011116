#include "analysis/lateness/rank_times.h"

#include <algorithm>
#include <cmath>

#include "analysis/lanes.h"
#include "analysis/parallel.h"
#include "analysis/sampling.h"
#include "analysis/statistics.h"

namespace yg {
namespace {

// These pass over NaN as std::fmax and std::fmin do, which are calls into the C library.
double larger_seen(double known, double value) {
  return value > known || std::isnan(known) ? value : known;
}
double smaller_seen(double known, double value) {
  return value < known || std::isnan(known) ? value : known;
}

inline double part_of(const RankStep& step, Phase phase) {
  const double given = step.parts[static_cast<size_t>(phase)];
  if (phase != Phase::kCompute || !std::isnan(given)) return given;
  // What is left of a step after its waits is its compute.
  return step.seconds - step.part(Phase::kCommunication) - larger_seen(0, step.part(Phase::kData)) -
         larger_seen(0, step.part(Phase::kCheckpoint));
}

std::string signal_of(Phase phase) {
  return (phase == Phase::kCommunication ? "comm" : std::string(name_of(phase))) + "_s";
}

// Where `sign` times a value's distance from its lane's `usual` is greater.
void raise_to(std::span<const Lanes> values, float sign, const std::array<double, kLanes>& usual,
              std::span<Lanes> most) {
  Lanes origin{};
  for (size_t lane = 0; lane < kLanes; ++lane) origin[lane] = static_cast<float>(usual[lane]);
  for (size_t i = 0; i < values.size(); ++i) {
    const Lanes beyond = sign * (values[i] - origin);
    most[i] = beyond > most[i] ? beyond : most[i];
  }
}

Values greatest_of_lanes(std::span<const Lanes> most) {
  Values values;
  for (const Lanes& lanes : most) {
    const float greatest = std::max({lanes[0], lanes[1], lanes[2], lanes[3]});
    values.push_back(greatest > -INFINITY ? greatest : kNoValue);
  }
  return values;
}

// Puts together what each block of ranks found at the `chosen` of so many steps.
Values merge_by_step(std::span<const Values> blocks, std::span<const size_t> chosen, size_t steps,
                     double (*better)(double, double)) {
  Values merged(steps, kNoValue);
  for (const Values& block : blocks) {
    for (size_t i = 0; i < block.size(); ++i)
      merged[chosen[i]] = better(merged[chosen[i]], block[i]);
  }
  return merged;
}

}  // namespace

RankTimes::RankTimes(const Scope& scope, const JobSteps& steps) : scope_(scope), steps_(steps) {
  for (const JobStep& step : steps.steps) {
    step_seconds_.push_back(step.seconds / step.allowance);
    allowances_.push_back(step.allowance);
    ends_.push_back(step.end);
  }
  for (const Phase phase : kPhases) {
    logged_.at(static_cast<size_t>(phase)) =
        std::ranges::any_of(steps.steps, [&](const JobStep& step) {
          return std::ranges::any_of(step.records,
                                     [&](auto& one) { return part_of(*one.step, phase) >= 0; });
        });
  }
  for (auto run = steps.runs.begin(); run != steps.runs.end() && !ends_.empty();) {
    const auto first = run;
    auto latest = run;
    for (++run; run != steps.runs.end() && run->rank == first->rank; ++run) {
      if (!(run->last_end < latest->last_end)) latest = run;
    }
    rows_.push_back({{first, run}, &*latest});
  }
  const int world = scope.job->steps.world_size();
  const int expected = world > 0 ? world : scope.attempt().gpus.value_or(2);
  covers_job_ = static_cast<double>(ranks()) >= 0.9 * expected;
}

inline double RankTimes::seconds_of(const RankStep* record, size_t step, Part part) const {
  if (record == nullptr) return kNoValue;
  if (!part) return record->seconds / allowances_[step];
  const double seconds = part_of(*record, *part);
  if (!(seconds >= 0)) return kNoValue;
  return part == Phase::kCheckpoint ? seconds : seconds / allowances_[step];
}

std::vector<RankTimes::Part> RankTimes::own_parts() const {
  std::vector<Part> parts;
  for (const Phase phase : {Phase::kCompute, Phase::kData}) {
    if (has(phase)) parts.emplace_back(phase);
  }
  return parts;
}

Mask RankTimes::steps_in(std::span<const Interval> intervals) const {
  Mask mask(ends_.size(), false);
  for (const Interval& interval : intervals) {
    auto step = std::ranges::upper_bound(ends_, interval.from);
    for (; step != ends_.end() && *step <= interval.to; ++step)
      mask[static_cast<size_t>(step - ends_.begin())] = true;
  }
  return mask;
}

Mask RankTimes::thinned(const Mask& steps) const {
  // The median of 64 is off by a sixth of one step's noise. Neighbours share lines of the cache.
  constexpr size_t kGroups = 16;
  constexpr size_t kNeighbours = 4;
  if (ranks() <= kSampleSize) return steps;
  const std::vector<size_t> all = places_of(steps);
  Mask fewer(steps.size(), false);
  for (const size_t group : sample_of((all.size() + kNeighbours - 1) / kNeighbours, kGroups)) {
    for (size_t i = group * kNeighbours; i < std::min(all.size(), (group + 1) * kNeighbours); ++i)
      fewer[all[i]] = true;
  }
  return fewer;
}

void RankTimes::find_records(const StepLookup& lookup, size_t row,
                             std::vector<const RankStep*>& records) const {
  lookup.find(rows_[row].runs, records, *rows_[std::min(row + 1, ranks() - 1)].latest);
}

RankTimes::Profiles RankTimes::profile(std::span<const Part> parts, const Mask& calm,
                                       const Mask& slow) const {
  if (slow.empty() && last_profiles_ && last_profiles_->calm == calm &&
      std::ranges::equal(last_profiles_->parts, parts)) {
    Profiles known{last_profiles_->profiles.of_parts};
    for (Profile& profile : known.of_parts) {
      for (size_t step = 0; step < calm.size(); ++step)
        profile.latest[step] = calm[step] ? profile.latest[step] : kNoValue;
    }
    return known;
  }
  last_profiles_ = {{parts.begin(), parts.end()}, calm, measure(parts, calm, slow)};
  return last_profiles_->profiles;
}

RankTimes::Profiles RankTimes::measure(std::span<const Part> parts, const Mask& calm,
                                       const Mask& slow) const {
  std::vector<size_t> chosen;
  std::vector<size_t> calm_places;
  std::vector<size_t> slow_places;
  for (size_t step = 0; step < ends_.size(); ++step) {
    const bool is_slow = !slow.empty() && slow[step];
    if (calm[step]) calm_places.push_back(chosen.size());
    if (is_slow) slow_places.push_back(chosen.size());
    if (calm[step] || is_slow) chosen.push_back(step);
  }
  const StepLookup lookup(steps_, chosen);
  const LaneMedians when_calm(std::move(calm_places));
  const LaneMedians when_slow(std::move(slow_places));
  std::vector<Part> wanted(parts.begin(), parts.end());
  if (!slow.empty()) wanted.emplace_back(Phase::kCommunication);
  Profiles found{std::vector(parts.size(), Profile{Values(ranks()), Values(ranks())})};
  // By part, block and step. Waits are negated, so that the shortest is the greatest.
  std::vector greatest(wanted.size(), std::vector<Values>(Block::count_for(ranks())));
  for_each_block(ranks(), [&](Block block) {
    std::array<std::vector<const RankStep*>, kLanes> records;
    std::vector<Lanes> seconds(chosen.size());
    std::vector most(wanted.size(), std::vector(chosen.size(), Lanes{} - INFINITY));
    for (size_t first = block.places().front(); first < block.end; first += kLanes) {
      // Lanes that are left over repeat the last rank.
      const auto row_in = [&](size_t lane) { return std::min(first + lane, block.end - 1); };
      for (size_t lane = 0; lane < kLanes; ++lane)
        find_records(lookup, row_in(lane), records[lane]);
      for (size_t part = 0; part < wanted.size(); ++part) {
        read_lanes(records, chosen, wanted[part], seconds);
        if (part == parts.size()) {
          raise_to(seconds, -1, {}, most[part]);
          continue;
        }
        const auto usual = when_calm.of(seconds);
        const auto during = when_slow.of(seconds);
        raise_to(seconds, 1, usual, most[part]);
        for (size_t lane = 0; lane < kLanes; ++lane) {
          found.of_parts[part].usual[row_in(lane)] = usual[lane];
          found.of_parts[part].growth[row_in(lane)] = during[lane] - usual[lane];
        }
      }
    }
    for (size_t part = 0; part < wanted.size(); ++part)
      greatest[part][block.number] = greatest_of_lanes(most[part]);
  });
  for (size_t part = 0; part < parts.size(); ++part)
    found.of_parts[part].latest = merge_by_step(greatest[part], chosen, ends_.size(), larger_seen);
  if (slow.empty()) return found;
  found.shortest_wait = merge_by_step(greatest.back(), chosen, ends_.size(), larger_seen);
  for (double& wait : found.shortest_wait) wait = -wait;
  return found;
}

// As `seconds_of`.
void RankTimes::read_lanes(const std::array<std::vector<const RankStep*>, kLanes>& records,
                           std::span<const size_t> chosen, Part part,
                           std::span<Lanes> seconds) const {
  const auto gather = [&](const auto& logged) {
    const auto at = [&](size_t lane, size_t i) -> float {
      return records[lane][i] == nullptr ? NAN : logged(*records[lane][i]);
    };
    for (size_t i = 0; i < chosen.size(); ++i)
      seconds[i] = Lanes{at(0, i), at(1, i), at(2, i), at(3, i)};
  };
  if (!part) {
    gather([](const RankStep& record) { return record.seconds; });
  } else if (part == Phase::kCompute) {
    gather([](const RankStep& record) {
      const float given = record.parts[static_cast<size_t>(Phase::kCompute)];
      return std::isnan(given) ? static_cast<float>(part_of(record, Phase::kCompute)) : given;
    });
  } else {
    gather([place = static_cast<size_t>(*part)](const RankStep& record) {
      return record.parts[place];
    });
  }
  const bool scaled = part != Phase::kCheckpoint;
  for (size_t i = 0; i < chosen.size(); ++i) {
    const float allowance = scaled ? static_cast<float>(allowances_[chosen[i]]) : 1;
    seconds[i] = seconds[i] >= 0 ? seconds[i] / allowance : Lanes{} + NAN;
  }
}

Values RankTimes::extremes(Phase phase, const Mask& steps) const {
  const bool least = phase == Phase::kCommunication;
  const std::vector<size_t> chosen = places_of(steps);
  const StepLookup lookup(steps_, chosen);
  std::vector<Values> blocks(Block::count_for(ranks()), Values(chosen.size(), kNoValue));
  for_each_block(ranks(), [&](Block block) {
    std::vector<const RankStep*> records;
    Values& known = blocks[block.number];
    for (const size_t row : block.places()) {
      find_records(lookup, row, records);
      for (size_t i = 0; i < chosen.size(); ++i) {
        const double seconds = seconds_of(records[i], chosen[i], phase);
        known[i] = least ? smaller_seen(known[i], seconds) : larger_seen(known[i], seconds);
      }
    }
  });
  return merge_by_step(blocks, chosen, ends_.size(), least ? smaller_seen : larger_seen);
}

template <typename Measure>
std::vector<Values> RankTimes::read(std::span<const size_t> rows, const Mask& steps,
                                    const Measure& measure) const {
  const std::vector<size_t> chosen = places_of(steps);
  const StepLookup lookup(steps_, chosen);
  std::vector<const RankStep*> records;
  std::vector<Values> found;
  for (const size_t row : rows) {
    lookup.find(rows_[row].runs, records, *rows_[row].latest);
    Values& values = found.emplace_back(chosen.size());
    for (size_t i = 0; i < chosen.size(); ++i) values[i] = measure(records[i], chosen[i]);
  }
  return found;
}

std::vector<Values> RankTimes::read_phase(std::span<const size_t> rows, const Mask& steps,
                                          Phase phase) const {
  return read(rows, steps,
              [&](const RankStep* record, size_t step) { return seconds_of(record, step, phase); });
}

Values RankTimes::across_ranks(Phase phase, const Mask& steps, double share,
                               std::span<const double> usual) const {
  const std::vector<size_t> sample = sample_of(ranks());
  std::vector<Values> rows = read_phase(sample, steps, phase);
  for (size_t i = 0; i < rows.size() && !usual.empty(); ++i) {
    for (double& seconds : rows[i]) seconds -= usual[sample[i]];
  }
  const Values levels = across(rows, share);
  return merge_by_step({&levels, 1}, places_of(steps), ends_.size(), larger_seen);
}

bool RankTimes::time_follows_work(const Mask& steps, std::span<const size_t> suspects) const {
  std::vector<size_t> rows = sample_of(ranks());
  const size_t sampled = rows.size();
  // A few, so that they do not outweigh the rest.
  for (const size_t row : suspects.first(std::min(suspects.size(), kSampleSize / 8))) {
    if (std::ranges::count(rows, row) == 0) rows.push_back(row);
  }
  const auto against_usual = [&](const std::vector<Values>& all) {
    const Values usual = across(std::span(all).first(sampled));
    Values multiples;
    for (const Values& row : all) {
      for (size_t i = 0; i < row.size(); ++i) multiples.push_back(row[i] / usual[i]);
    }
    return multiples;
  };
  const Values work = against_usual(read(rows, steps, [](const RankStep* record, size_t) -> double {
    return record == nullptr ? kNoValue : record->work;
  }));
  return quantile(work, 1) > 1.05 &&
         correlation(work, against_usual(read_phase(rows, steps, Phase::kCompute))) > 0.6;
}

// Each value of a whole job's trend takes a pass over all ranks.
size_t RankTimes::trend_size() const {
  return std::min<size_t>(ranks() > kSampleSize ? 40 : 120, ends_.size());
}

size_t RankTimes::bin_in_trend(size_t step) const {
  const size_t count = trend_size();
  const Interval period{ends_.front(), ends_.back()};
  const double share = period.empty() ? 0 : (ends_[step] - period.from) / period.length();
  return std::min(count - 1, static_cast<size_t>(share * static_cast<double>(count)));
}

// Of many ranks, one step stands for each of a trend's values.
Mask RankTimes::steps_of_trend() const {
  Mask steps(ends_.size(), true);
  for (size_t step = 1; step < steps.size() && ranks() > kSampleSize; ++step)
    steps[step] = bin_in_trend(step) != bin_in_trend(step - 1);
  return steps;
}

Trend RankTimes::trend_of(const Values& values, const Values& peers) const {
  Trend trend{{ends_.front(), ends_.back()}};
  for (size_t bin = 0, end = 0; bin < trend_size(); ++bin) {
    const size_t first = end;
    while (end < ends_.size() && bin_in_trend(end) <= bin) ++end;
    trend.values.push_back(mean(std::span(values).subspan(first, end - first)));
    if (!peers.empty()) trend.peers.push_back(mean(std::span(peers).subspan(first, end - first)));
  }
  return trend;
}

EntityRef RankTimes::entity(size_t row) const {
  const auto rank = scope_.job->ranks.find(rows_[row].latest->rank);
  return rank == scope_.job->ranks.end() ? scope_.job->entity : rank->second;
}

EntityRef RankTimes::place(size_t row) const {
  const auto places = scope_.graph.from(entity(row), RelationKind::kRunsOn,
                                        {scope_.period.from, scope_.period.to + 1});
  return places.empty() ? kNoEntity : places.back().target;
}

std::vector<Lateness::Late> RankTimes::describe(std::span<const size_t> rows, Phase phase,
                                                const Values& observed,
                                                const Values& expected) const {
  std::vector<Lateness::Late> all(rows.size());
  for_each_block(rows.size(), [&](Block block) {
    for (const size_t i : block.places()) {
      Lateness::Late& late = all[i];
      late.rank = entity(rows[i]);
      late.place = place(rows[i]);
      late.evidence = {scope_.graph[late.rank].id, has(phase) ? signal_of(phase) : "step_s",
                       observed[rows[i]], expected[rows[i]], "s"};
    }
  });
  if (rows.empty() || !has(phase)) return all;
  // Of a great many late ranks, only the first are ever shown.
  const std::vector<Values> own =
      read_phase(rows.first(std::min(rows.size(), kSampleSize)), Mask(ends_.size(), true), phase);
  const Values typical = across_ranks(phase, steps_of_trend(), 0.5);
  for (size_t i = 0; i < own.size(); ++i) all[i].evidence.trend = trend_of(own[i], typical);
  return all;
}

Evidence RankTimes::describe_job(Phase phase, double observed, double expected,
                                 std::string detail) const {
  Evidence evidence{scope_.graph[scope_.job->entity].id, signal_of(phase), observed, expected, "s"};
  evidence.detail = std::move(detail);
  Mask steps = steps_of_trend();
  for (size_t step = 0; step < steps.size() && phase == Phase::kCheckpoint; ++step)
    steps[step] = steps[step] || steps_.steps[step].saved;
  evidence.trend = trend_of(extremes(phase, steps), {});
  return evidence;
}

}  // namespace yg
