#include "distributed/shared_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "distributed/engine_reading.h"
#include "distributed/row_blocks.h"
#include "distributed/shared_schema.h"
#include "ingest/collector.h"
#include "remote/history/history_plan.h"
#include "remote/history/metric_kinds.h"
#include "remote/history/sample_reader.h"
#include "store/fact_table.h"
#include "store/store_error.h"

namespace yg {
namespace {

// They take a few bytes each.
constexpr uint64_t kMostSamplesOfView = 1'000'000'000;
// Half of what each round reads again.
constexpr double kSecondsUntilLate = 30;
// An engine may take a few seconds to show what it has acknowledged.
constexpr double kSecondsUntilShown = 10;

Time newest_row_in(Database& database) {
  return database.number("SELECT newest_row FROM progress").value_or(-kForever);
}

void note_progress(Database& database, Time newest_row) {
  database
      .query("UPDATE progress SET revision = revision + 1, newest_row = greatest(newest_row, ?)",
             newest_row)
      .run();
}

void unless_away(const std::function<void()>& ask) {
  try {
    ask();
  } catch (const StoreError&) {
    return;
  }
}

Interval period_of_rows(const Selection& selection) {
  return {std::max(selection.period.from, selection.rows_from),
          selection.period.to + selection.rows_after};
}

}  // namespace

struct SharedStore::Write {
  // With no series, and with its times moved to the members below.
  Batch::Content content;
  decltype(content.spans) spans;
  Interval rows;
  Time oldest_sample = kForever;
};

SharedStore::SharedStore(SharedConfig config, const Catalog& catalog, StoreOptions options)
    : Store(std::move(options)),
      config_(std::move(config)),
      catalog_(catalog),
      postgres_(config_.store),
      forwarder_(config_),
      commits_([this](std::span<Write* const> writes) { commit(writes); }) {
  if (config_.engine.url.empty())
    throw InputError(
        "a store in PostgreSQL keeps no samples: give the metrics engine with --prometheus");
  const remote::QueryApi checked(config_.engine);
  Database database = postgres_.connect(Database::Access::kWrite);
  migrate_shared_store(database, postgres_.name());
}

Database SharedStore::reader() const { return postgres_.connect(Database::Access::kRead); }

void SharedStore::transact(const std::function<void(Database&)>& change) {
  transact_under(postgres_, PostgresLock::kWrites, change);
}

void SharedStore::transact_beside_writes(const std::function<void(Database&)>& change) {
  transact_under(postgres_, PostgresLock::kIncidents, change);
}

std::vector<std::string> SharedStore::write(Batch&& batch) {
  Write write{std::move(batch).finish()};
  Batch::Content& content = write.content;
  write.spans = std::exchange(content.spans, {});
  write.rows = std::exchange(content.rows, kNever);
  size_t rows = 0;
  std::vector<Track> series;
  for (Track& track : std::exchange(content.tracks, {})) {
    rows += track.numbers.size() / row_width(track.key);
    if (!is_series(track.key)) {
      content.tracks.push_back(std::move(track));
      continue;
    }
    for (size_t at = 0; at < track.numbers.size(); at += 2)
      write.oldest_sample = std::min(write.oldest_sample, track.numbers[at] / 1000);
    series.push_back(std::move(track));
  }
  // The engine first: once the database says that there is news, it can be read.
  if (std::string refusal = forwarder_.forward(std::move(series)); !refusal.empty())
    content.refusals.push_back(std::move(refusal));
  if (rows > 0 || !content.facts.empty() || !content.delivery.source.empty())
    commits_.submit(write);
  rows_written_ += rows;
  return std::move(content.refusals);
}

void SharedStore::commit(std::span<Write* const> writes) {
  const Time now = clock();
  std::vector<TrackPiece> pieces;
  std::map<std::string, Interval> spans;
  std::set<std::pair<Time, Time>> hours;
  Time oldest_sample = kForever;
  Time newest_row = -kForever;
  for (const Write* const write : writes) {
    for (const Track& track : write->content.tracks) pieces.push_back({track.key, track.numbers});
    for (const auto& [job, times] : write->spans)
      spans.try_emplace(job, times).first->second.widen_to(times);
    hours.emplace(3600 * std::floor(write->rows.from / 3600),
                  3600 * std::floor(write->rows.to / 3600));
    oldest_sample = std::min(oldest_sample, write->oldest_sample);
    newest_row = std::max(newest_row, write->rows.to);
  }
  const std::vector<RowBlock> blocks = pack_row_blocks(pieces);

  Database database = postgres_.connect(Database::Access::kWrite);
  Transaction transaction(database);
  insert_row_blocks(database, blocks, now);
  take_lock(database, PostgresLock::kWrites);
  newest_ = database.number("SELECT last FROM spans WHERE job = ''").value_or(-kForever);
  for (Write* const write : writes) write_records(database, write->content, now);
  for (const auto& [job, times] : spans) widen_span(database, job, times);
  for (const auto& [first, last] : hours) touch_hours(database, {first, last});
  note_progress(database, newest_row);
  if (std::isfinite(oldest_sample)) {
    database
        .query(
            fmt::format(
                "INSERT INTO late_samples SELECT ?1, {} FROM progress WHERE ?1 < newest_row - ?2",
                kDatabaseNow),
            oldest_sample, kSecondsUntilLate)
        .run();
  }
  transaction.commit();
}

SharedStore::Lateness SharedStore::late_samples(const Lateness& last) const {
  Database database = reader();
  Statement late = database.query(
      fmt::format("SELECT min(first), {} FROM late_samples WHERE written > ?", kDatabaseNow),
      last.checked - kSecondsUntilShown);
  late.next();
  return {late.number(0).value_or(kForever), *late.number(1)};
}

void SharedStore::note_samples(Time newest) {
  if (Database database = reader(); newest <= newest_row_in(database)) return;
  transact([&](Database& database) {
    widen_span(database, "", {newest, newest});
    note_progress(database, newest);
  });
}

void SharedStore::note_sizes(uint64_t followed_series, uint64_t gpus_of_cluster) {
  followed_series_ = followed_series;
  gpus_ = gpus_of_cluster;
}

void SharedStore::outline(const Selection& selection, Sink& sink) const {
  Database database = reader();
  replay_records(selection, outline_row_blocks(database, period_of_rows(selection), sink), sink);
}

Replayed SharedStore::replay_all_but_samples(const Selection& selection,
                                             const std::set<std::string>* names, Sink& sink) const {
  const Interval period = period_of_rows(selection);
  Replayed replayed;
  RowsRead rows;
  {
    Database database = reader();
    // Before the rows, or a job could seem to have stopped while this read them.
    if (const Time newest = newest_row_in(database); names != nullptr) {
      const bool within = std::isfinite(newest) && newest >= period.from && newest <= period.to;
      replayed.newest = within ? newest : last_row_in(database, period);
    }
    rows = replay_row_blocks(database, period, names, sink);
  }
  replayed.damage = std::move(rows.damage);
  std::ranges::move(replay_records(selection, std::move(rows.jobs), sink),
                    std::back_inserter(replayed.damage));
  return replayed;
}

Interval SharedStore::period_of_samples(const Selection& selection) const {
  const std::optional<Interval> all = span_of("");
  if (!all) return kNever;
  const Interval asked = period_of_rows(selection);
  const Time to = std::min(asked.to, all->to + Batch::kMostSecondsAhead);
  // The engine may be older than the store, but a window of years must not be searched to its end.
  constexpr double kSecondsBeforeStore = 7 * 86400;
  return {asked.from > 0 ? std::max(asked.from, std::min(all->from, to) - kSecondsBeforeStore)
                         : all->from,
          to};
}

Replayed SharedStore::replay_for_view(const Selection& selection, Sink& sink) const {
  const Interval period = period_of_samples(selection);
  remote::QueryApi api(config_.engine);
  std::vector<remote::Selection> plan;
  std::vector<std::string> gaps;
  // What names no job belongs to the one that is asked about.
  std::set<std::string> names = {"", selection.job};
  if (!selection.job.empty()) {
    Collector known(catalog_);
    outline(selection, known);
    const auto add_names = [&](const Snapshot& snapshot) {
      std::vector<const Job*> jobs = jobs_named(snapshot, {selection.job});
      names.merge(written_names_of(jobs));
      return jobs;
    };
    bool surveyed = false;
    gaps = gaps_in(api, [&] {
      if (period.from > period.to) return;
      const remote::Survey survey(api, catalog_, known.observed(), period, selection.job);
      plan = survey.plan(add_names(survey.snapshot()));
      surveyed = true;
    });
    if (!surveyed) add_names(std::move(known).finish(selection.job));
  } else if (period.from <= period.to) {
    gaps = gaps_in(api, [&] { plan = remote::plan_for_cluster(api, catalog_, period); });
  }

  Replayed replayed =
      replay_all_but_samples(selection, selection.job.empty() ? nullptr : &names, sink);
  replayed.gaps = plan.empty() ? std::move(gaps) : gaps_in(api, [&] {
    const Time from =
        remote::read_samples(api, std::move(plan), period, kMostSamplesOfView,
                             [&](const remote::SampleReply& reply) { reply.tell(sink, period); });
    if (from > period.from) replayed.rows_from = from;
  });
  return replayed;
}

std::vector<std::string> SharedStore::replay(const Selection& selection, Sink& sink) const {
  Selection of_all = selection;
  of_all.job.clear();
  Replayed replayed = replay_for_view(of_all, sink);
  std::ranges::move(replayed.gaps, std::back_inserter(replayed.damage));
  return std::move(replayed.damage);
}

std::optional<Time> SharedStore::newest() const {
  unless_away([&] {
    if (const std::optional<Interval> all = span_of("")) known_newest_ = all->to;
  });
  const Time time = known_newest_;
  return std::isfinite(time) ? std::optional(std::min(time, clock())) : std::nullopt;
}

uint64_t SharedStore::revision() const {
  uint64_t revision = known_revision_;
  unless_away([&] {
    known_revision_ = revision =
        static_cast<uint64_t>(reader().number("SELECT revision FROM progress").value_or(0));
  });
  return revision;
}

StoreFigures SharedStore::figures() const {
  unless_away([&] {
    Database database = reader();
    Statement table = database.query(
        "SELECT pg_stat_get_live_tuples('row_blocks'::regclass), "
        "pg_total_relation_size('row_blocks')");
    table.next();
    known_blocks_ = table.integer(0);
    known_bytes_ = table.integer(1);
  });
  return {followed_series_, rows_written_, known_blocks_, known_bytes_};
}

// The engine does not say what its samples take, so this goes by what an embedded store's would.
Time SharedStore::reach(Time to, uint64_t bytes) const {
  constexpr double kBytesPerGpuSecond = 2;
  constexpr double kLongestReach = 86400;
  const auto gpus = static_cast<double>(std::max<uint64_t>(gpus_, 1));
  return std::min(to, clock()) -
         std::min(kLongestReach, static_cast<double>(bytes) / (kBytesPerGpuSecond * gpus));
}

// While any job is followed, its server sees how far the engine's samples go.
void SharedStore::look_for_samples() {
  constexpr double kSecondsOfQuiet = 60;
  constexpr double kSecondsSearched = 3600;
  const Time now = clock();
  Database database = reader();
  const Interval period{std::max(newest_row_in(database), now - kSecondsSearched), now};
  if (period.length() < kSecondsOfQuiet) return;
  remote::QueryApi api(config_.engine, {.seconds = 30});
  const auto kinds = remote::MetricKinds::on(api, catalog_, period);
  for (const std::string& metric : kinds.gpu_rolls) {
    const Time last = api.last_sample(remote::Selection{{metric}}.selectors().front(), period);
    if (std::isfinite(last)) note_samples(last);
  }
}

void SharedStore::maintain() {
  constexpr double kSecondsOfLateMarks = 3600;
  if (const std::optional<Time> oldest = expiry_due()) {
    Database database = postgres_.connect(Database::Access::kWrite);
    expire_row_blocks(database, *oldest);
    transact([&](Database& locked) {
      expire_records(locked, *oldest);
      note_progress(locked, -kForever);
    });
  }
  Database database = postgres_.connect(Database::Access::kWrite);
  database
      .query(fmt::format("DELETE FROM late_samples WHERE written < {} - ?", kDatabaseNow),
             kSecondsOfLateMarks)
      .run();
  merge_row_blocks(database, clock() - options_.seconds_between_blocks);
  look_for_samples();
}

void SharedStore::seal() {
  Database database = postgres_.connect(Database::Access::kWrite);
  merge_row_blocks(database, kForever);
}

}  // namespace yg
