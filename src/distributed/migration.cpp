#include "distributed/migration.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "distributed/shared_schema.h"
#include "model/error.h"
#include "store/store_error.h"
#include "watch/incident_table.h"

namespace yg {
namespace {

// Passes on what a store keeps as dated rows. All else is in its facts, which are copied as they
// are.
class DatedRows final : public Sink {
 public:
  DatedRows(Sink& target, bool with_samples, Migrated& counts)
      : target_(target), with_samples_(with_samples), counts_(counts) {}

  SeriesId series(std::string_view name, std::span<const Label> labels) override {
    return with_samples_ ? target_.series(name, labels) : kUnwantedSeries;
  }
  void sample(SeriesId series, int64_t unix_millis, double value) override {
    if (unix_millis == kNoTimestamp) return;
    ++counts_.samples;
    target_.sample(series, unix_millis, value);
  }
  using Sink::add;
  void add(const StepRecord& step) override {
    if (std::isnan(step.time)) return;
    ++counts_.rows;
    target_.add(step);
  }
  void add(const CollectiveFact& fact) override {
    if (const auto* beat = std::get_if<Heartbeat>(&fact.what);
        beat != nullptr && beat->stack.empty() && !std::isnan(beat->time)) {
      ++counts_.rows;
      target_.add(fact);
    } else if (std::holds_alternative<CollectiveTimings>(fact.what)) {
      CollectiveFact dated = fact;
      auto& calls = std::get<CollectiveTimings>(dated.what).calls;
      std::erase_if(calls,
                    [](const CollectiveTimings::Call& call) { return std::isnan(call.time); });
      counts_.rows += calls.size();
      target_.add(dated);
    }
  }

 private:
  Sink& target_;
  bool with_samples_;
  Migrated& counts_;
};

// Each fits in memory, and none overlap. The oldest come first, as engines need them.
std::vector<Interval> slices_of(const Store& source) {
  constexpr uint64_t kBytesInSlice = uint64_t{8} << 20;
  constexpr double kShortestSlice = 60;
  const std::optional<Interval> all = source.span_of("");
  std::vector<Interval> slices;
  for (Time to = all ? all->to : 0; all && to >= all->from;) {
    slices.push_back({std::min(source.reach(to, kBytesInSlice), to - kShortestSlice), to});
    to = std::nextafter(slices.back().from, -kForever);
  }
  std::ranges::reverse(slices);
  return slices;
}

constexpr std::string_view kAdviceOnRetry =
    "If the engine has all the samples already, give --no-samples; else let it take old ones. Then "
    "migrate again. A Prometheus with no out_of_order_time_window refuses the samples that were "
    "copied so far, and --no-samples leaves out those that were not.";

std::vector<std::string> write_slice(SharedStore& target, Batch&& batch) {
  try {
    return target.write(std::move(batch));
  } catch (const StoreError& error) {
    throw StoreError(fmt::format("{}. {}", error.what(), kAdviceOnRetry));
  }
}

void copy_rows(const Store& source, SharedStore& target, bool with_samples, Migrated& migrated) {
  std::set<std::string> damage;
  for (const Interval slice : slices_of(source)) {
    Batch batch({}, [](auto, auto) { return true; }, target.clock());
    DatedRows rows(batch, with_samples, migrated);
    for (std::string& problem : source.replay({slice}, rows)) damage.insert(std::move(problem));
    const std::vector<std::string> refusals = write_slice(target, std::move(batch));
    if (refusals.empty()) continue;
    throw InputError(fmt::format("{}. {}", refusals.front(), kAdviceOnRetry));
  }
  migrated.damage.assign(damage.begin(), damage.end());
}

// `copy_row` gives the second statement the values of the first one's row.
uint64_t copy_table(Database& from, Database& to, std::string_view table, std::string_view columns,
                    std::string_view order, const auto& copy_row) {
  const std::vector<std::string_view> marks(std::ranges::count(columns, ',') + 1, "?");
  to.execute(fmt::format("DELETE FROM {}", table));
  Statement insert = to.query(
      fmt::format("INSERT INTO {} ({}) VALUES ({})", table, columns, fmt::join(marks, ", ")));
  uint64_t count = 0;
  for (Statement row =
           from.query(fmt::format("SELECT {} FROM {} ORDER BY {}", columns, table, order));
       row.next(); ++count) {
    copy_row(row, insert);
    insert.run();
  }
  return count;
}

void copy_tables(Database& from, Database& to, Migrated& migrated) {
  using Row = const Statement&;
  migrated.facts =
      copy_table(from, to, "facts",
                 "kind, nature, job, subject, source, valid_from, valid_to, written, digest, body",
                 "id", [](Row row, Statement& insert) {
                   insert.with(row.bytes(0), row.bytes(1), row.bytes(2), row.bytes(3), row.bytes(4),
                               row.number(5), row.number(6), row.number(7), Blob{row.bytes(8)},
                               Blob{row.bytes(9)});
                 });
  copy_table(from, to, "spans", "job, first, last", "job", [](Row row, Statement& insert) {
    insert.with(row.bytes(0), row.number(1), row.number(2));
  });
  copy_table(from, to, "touched_hours", "first, last", "first",
             [](Row row, Statement& insert) { insert.with(row.number(0), row.number(1)); });
  migrated.ledger_hours =
      copy_table(from, to, "ledger", "hour, written, evidence, setbacks, memory, page", "hour",
                 [](Row row, Statement& insert) {
                   insert.with(row.integer(0), row.number(1), row.integer(2), Blob{row.bytes(3)},
                               Blob{row.bytes(4)}, Blob{row.bytes(5)});
                 });
  copy_table(from, to, "ledger_state", "id, body", "id",
             [](Row row, Statement& insert) { insert.with(row.integer(0), Blob{row.bytes(1)}); });
  migrated.incidents = copy_table(
      from, to, "incidents", "id, opened, closed, body", "id", [](Row row, Statement& insert) {
        insert.with(row.integer(0), row.number(1), row.number(2), row.bytes(3));
      });
  to.query("UPDATE last_incident SET id = ?", last_incident_id(from)).run();
  copy_table(from, to, "outbox", "receiver, queued, body", "id", [](Row row, Statement& insert) {
    insert.with(row.bytes(0), row.number(1), row.bytes(2));
  });
}

void require_unused(Database& database, const std::string& name) {
  if (database.number(fmt::format("SELECT 1 FROM members WHERE expires > {}", kDatabaseNow)))
    throw InputError(fmt::format("servers run on {}: start them only after the migration", name));
  if (database.number("SELECT 1 WHERE EXISTS (SELECT FROM facts) OR EXISTS (SELECT FROM incidents) "
                      "OR EXISTS (SELECT FROM ledger)"))
    throw InputError(
        fmt::format("{} holds a store already: give an empty database or schema", name));
}

}  // namespace

Migrated copy_store(const Store& source, SharedStore& target, bool with_samples) {
  const std::string& name = target.postgres().name();
  Database early = target.reader();
  require_unused(early, name);
  Migrated migrated;
  copy_rows(source, target, with_samples, migrated);
  target.seal();
  Database from = source.reader();
  target.transact([&](Database& to) {
    require_unused(to, name);
    copy_tables(from, to, migrated);
  });
  return migrated;
}

}  // namespace yg
