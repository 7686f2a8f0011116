#include "distributed/teammate.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "answers/replayed_view.h"
#include "distributed/engine_reading.h"
#include "ingest/collector.h"
#include "remote/history/history_plan.h"

namespace yg {
namespace {

// An engine that hangs must not hold up the jobs that their own steps show.
constexpr double kSecondsForEngine = 20;
// Longer than the watcher looks at a job that has ended.
constexpr double kSecondsLeasedAfterEnd = 2400;
// Its lease is a key in the database, which has a limit. No scheduler's ids come near.
constexpr size_t kLongestLeasedId = 500;
const std::string kOwnerOfNameless = "unnamed";

std::map<std::string, int64_t> jobs_to_lease(const Snapshot& snapshot, Time now) {
  std::map<std::string, int64_t> jobs;
  for (const Job& job : snapshot.jobs) {
    const Attempt& last = job.attempts.back();
    if (last.state == JobState::kPending || last.period.to < now - kSecondsLeasedAfterEnd ||
        job.id.size() > kLongestLeasedId)
      continue;
    const auto held = std::ssize(snapshot.graph.from(last.entity, RelationKind::kHolds));
    jobs[job.id] = std::max<int64_t>({1, held, last.gpus.value_or(0)});
  }
  return jobs;
}

}  // namespace

Teammate::Teammate(SharedStore& store, const Catalog& catalog, Health& health)
    : store_(store),
      catalog_(catalog),
      health_(health),
      membership_(store.postgres(), store.config().name, store.config().lease_seconds, health),
      samples_(catalog) {}

std::set<std::string> Teammate::held_jobs() const {
  Database database = store_.reader();
  return held_jobs(database);
}

Teammate::Plan Teammate::make_plan(Interval period, const std::set<std::string>& suffering,
                                   const std::stop_token& stop) {
  Collector known(catalog_);
  store_.outline({{period.from, kForever}}, known);
  Plan plan;
  std::optional<remote::Survey> survey;
  remote::QueryApi api(store_.config().engine, {kSecondsForEngine, stop});
  plan.gaps = gaps_in(api, [&] {
    survey.emplace(api, catalog_, known.observed(),
                   Interval{period.from, period.to + Batch::kMostSecondsAhead}, "");
  });
  std::optional<Snapshot> without_engine;
  const Snapshot& cluster =
      survey ? survey->snapshot() : without_engine.emplace(std::move(known).finish(""));
  plan.gpus_of_cluster = cluster.graph.all(EntityKind::kGpu).size();

  std::map<std::string, int64_t> offered = jobs_to_lease(cluster, period.to);
  for (const std::string& job : suffering) offered.try_emplace(job, 1);
  membership_.offer(offered, plan.gaps.empty());
  plan.jobs = held_jobs();
  const std::vector<const Job*> own = jobs_named(cluster, plan.jobs);
  plan.written_names = written_names_of(own);
  // Rows that name no job are a job of their own, or else the only one's.
  if (cluster.find_job(kOwnerOfNameless) == nullptr ? !own.empty()
                                                    : plan.jobs.contains(kOwnerOfNameless))
    plan.written_names.insert("");
  plan.selections = survey ? survey->plan(own) : plan_.selections;
  return plan;
}

Team::Share Teammate::follow(Interval period, const TimeZone& zone,
                             const std::set<std::string>& suffering, const std::stop_token& stop) {
  const uint64_t revision = store_.revision();
  std::set<std::string> jobs = held_jobs();
  if (const double start = steady_seconds();
      start >= next_plan_ || !std::ranges::includes(plan_.jobs, jobs)) {
    plan_ = make_plan(period, suffering, stop);
    jobs = plan_.jobs;
    // Its cost grows with the cluster, so it gets a tenth of the time. A failure is tried again
    // soon.
    const double rest = 9 * (steady_seconds() - start);
    next_plan_ = steady_seconds() + (plan_.gaps.empty() ? rest : std::min(rest, kSecondsForEngine));
  }

  lateness_ = store_.late_samples(lateness_);
  remote::QueryApi api(store_.config().engine, {kSecondsForEngine, stop});
  std::vector<std::string> gaps = gaps_in(api, [&] {
    samples_.catch_up(api, {plan_.selections, plan_.gaps.empty(), period, lateness_.from});
  });
  if (gaps.empty()) gaps = plan_.gaps;
  if (stop.stop_requested()) return {};
  health_.report("metrics engine", gaps.empty() ? "" : gaps.front());
  const bool behind = gaps.empty() && samples_.is_behind();
  if (behind) gaps = {"older samples are still being read"};
  health_.report("followed samples", behind ? gaps.front() : "");
  store_.note_sizes(samples_.series()->size(), plan_.gpus_of_cluster);
  if (std::isfinite(samples_.newest()))
    store_.note_samples(std::min(samples_.newest(), store_.clock()));

  auto viewed = std::tuple(revision, samples_.revision(), jobs, gaps);
  if (viewed_ == viewed) return {};
  const Selection selection{{period.from, kForever}};
  Collector collector(catalog_);
  Replayed replayed = store_.replay_all_but_samples(selection, &plan_.written_names, collector);
  replayed.gaps = std::move(gaps);
  Snapshot snapshot = std::move(collector).finish(
      jobs.contains(kOwnerOfNameless) ? kOwnerOfNameless : "", samples_.series(), false);
  Share share{std::make_shared<const View>(view_of_replay(std::move(snapshot), {.zone = zone},
                                                          selection, std::move(replayed))),
              std::move(jobs)};
  viewed_ = std::move(viewed);
  return share;
}

}  // namespace yg
