#include "answers/kept_join.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "answers/join_triggers.h"

namespace yg {
namespace {

using Steady = std::chrono::steady_clock;

double seconds_since(Steady::time_point start) {
  return std::chrono::duration<double>(Steady::now() - start).count();
}

bool has_nameless_data(const Observed& observed) {
  const auto nameless = [](const auto& item) { return item.job.empty(); };
  return observed.steps.contains("") || std::ranges::any_of(observed.job_events, nameless) ||
         std::ranges::any_of(observed.dumps, nameless) ||
         std::ranges::any_of(observed.collective_facts, [](const CollectiveFact& fact) {
           return fact.job.empty() && !std::holds_alternative<BandwidthTest>(fact.what);
         });
}

}  // namespace

struct KeptJoin::Joined {
  Steady::time_point began;
  uint64_t number = 0;
  uint64_t revision = 0;
  Recent recent;
  JoinTriggers triggers;
  uint64_t news_of_jobs = 0;
  // Its jobs lack the rows that RecentJobs has, and those below.
  Snapshot snapshot;
  // Rows with no time, which are stored as facts.
  StepTables undated_steps;
  std::vector<CollectiveFact> undated_facts;
  std::vector<std::string> damage;
  // Data that names no job goes to the one that is asked about.
  bool depends_on_question = false;
  double seconds = 0;
  // When it was last found to lack nothing.
  std::unique_ptr<std::atomic<Steady::time_point>> whole_at =
      std::make_unique<std::atomic<Steady::time_point>>(began);

  void put_back_undated(Job& job) const {
    for (const std::string& name : job.written_as) {
      if (const auto steps = undated_steps.find(name); steps != undated_steps.end())
        job.steps.refill(steps->second);
    }
    std::ranges::copy_if(
        undated_facts, std::back_inserter(job.collective_facts),
        [&](const CollectiveFact& fact) { return job.written_as.contains(fact.job); });
  }
};

KeptJoin::KeptJoin(Store& store, const Catalog& catalog, KeptJoinOptions options)
    : store_(store),
      catalog_(catalog),
      options_(options),
      damaged_until_(store.newest().value_or(-kForever)) {
  if (store.recent())
    damage_ = store.follow_rows(
        [this](std::span<const Track> tracks, Time from) { jobs_.add(tracks, from); });
}

KeptJoin::~KeptJoin() { store_.follow_rows({}); }

bool KeptJoin::covers(Time from) const {
  const std::optional<Recent> recent = store_.recent();
  return recent && recent->from <= from &&
         recent->series->size() + jobs_.runs() >= options_.least_size;
}

std::shared_ptr<const KeptJoin::Joined> KeptJoin::join(const std::string& default_job) {
  const Steady::time_point began = Steady::now();
  const uint64_t revision = store_.revision();
  const Recent recent = store_.recent().value();
  const auto joined = std::make_shared<Joined>(Joined{began, ++joins_, revision, recent,
                                                      JoinTriggers(*recent.series, catalog_), 0,
                                                      Snapshot(catalog_)});
  Collector collector(catalog_);
  joined->damage = store_.replay_records({.period = {recent.from, kForever}, .job = default_job},
                                         jobs_.names(), collector);
  if (recent.from <= damaged_until_)
    joined->damage.insert(joined->damage.end(), damage_.begin(), damage_.end());
  joined->undated_steps = collector.observed().steps;
  std::ranges::copy_if(collector.observed().collective_facts,
                       std::back_inserter(joined->undated_facts), RecentJobs::keeps);
  joined->news_of_jobs = jobs_.tell(collector);
  const bool nameless = has_nameless_data(collector.observed());

  Snapshot& snapshot = joined->snapshot =
      std::move(collector).finish(default_job, recent.series, false);
  joined->depends_on_question = nameless || snapshot.jobs.empty();
  joined->triggers.note_jobs(snapshot);
  for (Job& job : snapshot.jobs) {
    if (!job.steps_are_traced) job.steps.empty_runs();
    std::erase_if(job.collective_facts, RecentJobs::keeps);
    job.collective_facts.shrink_to_fit();
  }
  joined->seconds = seconds_since(began);
  return joined;
}

std::shared_ptr<const KeptJoin::Joined> KeptJoin::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

bool KeptJoin::is_behind(const Joined& joined) const {
  const Steady::time_point now = Steady::now();
  if (store_.recent().value().news != joined.recent.news || jobs_.news() != joined.news_of_jobs ||
      joined.triggers.have_fired())
    return true;
  *joined.whole_at = now;
  return false;
}

bool KeptJoin::serves(const Joined& joined, const std::string& job) const {
  constexpr double kLongestBehind = 60;
  const double age = seconds_since(joined.began);
  if (!is_behind(joined)) {
    if (job.empty() && joined.recent.from != store_.recent().value().from) return false;
    // Some of what a join works out drifts, such as the timings on its relations. Renewing them is
    // left to the rounds, and takes a hundredth of a core at most.
    const double lifetime = std::max(120.0, 100 * joined.seconds) * (job.empty() ? 1 : 3);
    return age < lifetime || store_.revision() == joined.revision;
  }
  if (job.empty() || joined.seconds < options_.quick_seconds ||
      seconds_since(*joined.whole_at) > kLongestBehind)
    return false;
  // Memory was made compact, and this join's series get no more samples.
  if (joined.recent.series != store_.recent().value().series) return false;
  const Job* const known = joined.snapshot.find_job(job);
  return known != nullptr && !jobs_.has_changed(*known, joined.news_of_jobs);
}

View KeptJoin::view(const std::string& job, Period period) {
  const uint64_t joins_before = joins_;
  const auto is_fresh = [&](const auto& joined) { return joined && joined->number > joins_before; };
  std::shared_ptr<const Joined> joined = latest();
  if (!joined || !serves(*joined, job)) {
    const std::scoped_lock joining(joining_);
    joined = latest();
    if (!is_fresh(joined) && !(joined && serves(*joined, job))) {
      std::shared_ptr<const Joined> replaced = joined = join("");
      const std::scoped_lock lock(mutex_);
      latest_.swap(replaced);
    }
  }
  if (joined->depends_on_question && !job.empty()) joined = join(job);

  View view{joined->snapshot, std::move(period), joined->damage, store_.recent().value().from};
  if (!job.empty() && !is_fresh(joined) && is_behind(*joined)) {
    view.notes.push_back(
        fmt::format("events and records of the last {} may not be in this answer yet",
                    describe_duration(std::max(1.0, seconds_since(*joined->whole_at)))));
  }
  Snapshot& snapshot = view.snapshot;
  for (Job& each : snapshot.jobs) {
    joined->put_back_undated(each);
    jobs_.refill(each, joined->news_of_jobs);
    each.steps.seal();
  }
  snapshot.note_newest_of_jobs();
  if (const Interval bound = snapshot.signals.period(); bound.from <= bound.to)
    snapshot.signals.set_period({bound.from, std::max(bound.to, joined->triggers.newest_sample())});
  return view;
}

}  // namespace yg
