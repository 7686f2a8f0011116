#include "store/store.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "store/fact_table.h"

namespace yg {

void Store::widen_span(Database& database, const std::string& job, Interval times) {
  database
      .query(R"sql(
      INSERT INTO spans VALUES (?1, ?2, ?3) ON CONFLICT (job) DO UPDATE
      SET first = CASE WHEN ?2 < spans.first THEN ?2 ELSE spans.first END,
          last = CASE WHEN ?3 > spans.last THEN ?3 ELSE spans.last END
      WHERE ?2 < spans.first OR ?3 > spans.last)sql",
             job, times.from, times.to)
      .run();
}

bool Store::write_records(Database& database, Batch::Content& content, Time now) const {
  constexpr double kLiveSeconds = 600;
  const bool changed = insert_facts(database, content.facts,
                                    {now, newest_ > now - kLiveSeconds, content.delivery.source});
  if (changed) {
    Interval& all = content.spans.try_emplace("", Interval{now, now}).first->second;
    all.to = std::max(all.to, now);
  }
  for (const auto& [job, times] : content.spans) widen_span(database, job, times);
  touch_hours(database, content.rows);
  return changed;
}

void Store::note_written(const Batch::Content& content) {
  if (const auto all = content.spans.find(""); all != content.spans.end()) {
    for (Time known = newest_; known < all->second.to;)
      newest_.compare_exchange_weak(known, all->second.to);
  }
  ++revision_;
}

std::vector<std::string> Store::replay_records(const Selection& selection,
                                               std::set<std::string> jobs, Sink& sink) const {
  jobs.insert(selection.job);
  Database database = reader();
  const Transaction one_moment(database);
  return replay_facts(database, selection.period, selection.rows_after, std::move(jobs), sink);
}

void Store::open_records(Sink& sink) const {
  Database database = reader();
  replay_open_allocations(database, sink);
}

std::optional<Interval> Store::span_of(const std::string& job) const {
  Database database = reader();
  Statement span = database.query("SELECT first, last FROM spans WHERE job = ?", job);
  if (!span.next()) return std::nullopt;
  return Interval{*span.number(0), *span.number(1)};
}

std::optional<Time> Store::newest() const {
  const Time time = newest_;
  return std::isfinite(time) ? std::optional(std::min(time, clock())) : std::nullopt;
}

std::optional<Time> Store::expiry_due() {
  constexpr double kSecondsBetweenExpiries = 600;
  const Time now = clock();
  if (options_.retention <= 0 ||
      now - expired_at_ < std::min(kSecondsBetweenExpiries, options_.retention / 4))
    return std::nullopt;
  expired_at_ = now;
  return now - options_.retention;
}

void Store::expire_records(Database& database, Time oldest) const {
  const Time oldest_history =
      options_.history > 0 ? std::min(oldest, clock() - options_.history) : -kForever;
  expire_facts(database, oldest, oldest_history);
  database.query("DELETE FROM ledger WHERE hour + 3600 < ?1 AND written < ?1", oldest_history)
      .run();
  database.query("DELETE FROM incidents WHERE closed < ?", oldest_history).run();
  database
      .query(
          "DELETE FROM spans WHERE job != '' AND last < ? AND job NOT IN (SELECT job FROM facts "
          "WHERE job != '')",
          oldest_history)
      .run();
}

}  // namespace yg
