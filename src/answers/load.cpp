#include "answers/load.h"

#include <algorithm>
#include <utility>

#include "answers/replayed_view.h"
#include "ingest/collector.h"
#include "store/fact_table.h"

namespace yg {
namespace {

constexpr double kHour = 3600;
// Blocks that take about a second to read.
constexpr uint64_t kUsualBytes = uint64_t{32} << 20;
// A healthy pace is looked for at least this far back.
constexpr double kBaseline = 6 * kHour;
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

}  // namespace

Selection selection_for(const Store& store, const Ask& ask) {
  const Time at = moment_of(store, ask).value_or(kForever);
  Selection selection{.period = {-kForever, at}, .rows_after = kSecondsPastMoment, .job = ask.job};
  if (store.reach(kForever, kUsualBytes) == -kForever) {
    selection.rows_after = kForever;
    return selection;
  }

  const Interval near = surroundings_of(store, ask.job);
  selection.period.to = std::min(at, near.to);
  const Time end = std::min(selection.period.to, store.newest().value_or(0));
  const Time baseline = end - ask.window.value_or(0) - kBaseline;
  selection.period.from =
      std::min(end, std::max(near.from, std::min(baseline, store.reach(end, kUsualBytes))));
  return selection;
}

View load_view(const Store& store, const Catalog& catalog, const Selection& selection,
               Period period) {
  Collector collector(catalog);
  Replayed replayed = store.replay_for_view(selection, collector);
  return view_of_replay(std::move(collector).finish(selection.job), std::move(period), selection,
                        std::move(replayed));
}

View load_view(const Store& store, const Catalog& catalog, const Ask& ask) {
  return load_view(store, catalog, selection_for(store, ask),
                   {moment_of(store, ask), ask.window, ask.zone});
}

}  // namespace yg
