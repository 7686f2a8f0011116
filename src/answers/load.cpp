#include "answers/load.h"

#include <algorithm>
#include <utility>

#include "answers/kept_join.h"
#include "answers/replayed_view.h"
#include "ingest/collector.h"
#include "store/fact_table.h"

namespace yg {
namespace {

constexpr double kHour = 3600;
// Blocks that take about a second to read.
constexpr uint64_t kUsualBytes = uint64_t{32} << 20;
// A healthy pace is looked for this far before the window, unless that takes more than these bytes.
constexpr double kBaseline = 6 * kHour;
constexpr uint64_t kBaselineBytes = uint64_t{64} << 20;
// And at least this far, with a window and without.
constexpr double kLeastBeforeWindow = kHour / 2;
constexpr double kLeastWithoutWindow = 2 * kHour;
// With no scheduler, a job that has gone quiet may be hung for this long.
constexpr double kLongestSilence = 12 * kHour;
// A later sample shows that the data went on past the moment asked about.
constexpr double kSecondsPastMoment = 300;

std::optional<Time> moment_of(const Store& store, const Ask& ask) {
  return ask.at ? std::optional(ask.at->resolve(store.newest())) : std::nullopt;
}

// The time in which data may bear on the job.
Interval surroundings_of(const Store& store, const std::string& job) {
  const std::optional<Interval> span = job.empty() ? std::nullopt : store.span_of(job);
  if (!span) return {};
  Database database = store.reader();
  const std::optional<bool> ended = allocation_has_ended(database, job);
  return {span->from - kHour, !ended   ? span->to + kLongestSilence
                              : *ended ? span->to + kHour
                                       : kForever};
}

struct Plan {
  Selection selection;
  // Less will do, from here on, where that is quicker.
  Time needed_from = -kForever;
};

// What must be read to answer. docs/server.md gives the rule.
Plan plan_for(const Store& store, const Ask& ask) {
  const Time at = moment_of(store, ask).value_or(kForever);
  Selection selection{.period = {-kForever, at}, .rows_after = kSecondsPastMoment, .job = ask.job};
  if (store.reach(kForever, kUsualBytes) == -kForever) {
    selection.rows_after = kForever;
    return {selection};
  }

  const Interval near = surroundings_of(store, ask.job);
  selection.period.to = std::min(at, near.to);
  selection.roughly = true;
  const Time end = std::min(selection.period.to, store.newest().value_or(0));
  const auto within_reason = [&](Time from) { return std::min(end, std::max(near.from, from)); };
  const Time start = end - ask.window.value_or(0);
  const Time least = start - (ask.window ? kLeastBeforeWindow : kLeastWithoutWindow);
  const Time affordable = store.reach(start, kBaselineBytes);
  const Time baseline = std::clamp(affordable, start - kBaseline, least);
  selection.period.from = within_reason(std::min(baseline, store.reach(end, kUsualBytes)));
  return {selection, affordable > start - kBaseline ? within_reason(least) : selection.period.from};
}

}  // namespace

double seconds_to_keep_in_memory(double horizon) {
  // An hour is settled in the ledger two hours and five minutes after it began.
  constexpr double kSpare = 1200;
  return std::max(horizon, kLeastWithoutWindow) + kSpare;
}

View load_view(const Store& store, const Catalog& catalog, const Selection& selection,
               Period period, KeptJoin* kept) {
  if (kept != nullptr && kept->covers(selection.period.from))
    return kept->view(selection.job, std::move(period));
  Collector collector(catalog);
  Replayed replayed = store.replay_in_bulk(selection, collector, collector.series_store(),
                                           &collector.step_tables());
  return view_of_replay(std::move(collector).finish(selection.job), std::move(period), selection,
                        std::move(replayed));
}

View load_view(const Store& store, const Catalog& catalog, const Ask& ask, KeptJoin* kept) {
  // Memory knows the state of a live source only as it is now.
  constexpr double kPresentSeconds = 60;
  const Period period{moment_of(store, ask), ask.window, ask.zone};
  const Plan plan = plan_for(store, ask);
  const bool present = !period.at || *period.at >= store.newest().value_or(0) - kPresentSeconds;
  if (kept != nullptr && present && kept->covers(plan.needed_from))
    return kept->view(ask.job, period);
  return load_view(store, catalog, plan.selection, period);
}

}  // namespace yg
