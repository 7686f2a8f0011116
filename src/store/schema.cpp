#include "store/schema.h"

#include <fmt/core.h>

#include <array>

#include "model/error.h"
#include "store/postgres.h"

namespace yg {
namespace {

// "YGPH".
constexpr int kApplicationId = 0x59475048;

constexpr std::string_view kVersion1 = R"sql(
  -- Samples and steps that are in no block yet.
  CREATE TABLE journal (id INTEGER PRIMARY KEY, epoch INTEGER NOT NULL, body BLOB NOT NULL);

  -- What the graph and the events are joined from, each in its source's own words.
  CREATE TABLE facts (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, nature TEXT NOT NULL, job TEXT NOT NULL,
    subject TEXT NOT NULL, source TEXT NOT NULL, valid_from REAL NOT NULL, valid_to REAL NOT NULL,
    written REAL NOT NULL, digest BLOB NOT NULL, body BLOB NOT NULL);
  CREATE UNIQUE INDEX facts_once ON facts (digest) WHERE source = '';
  CREATE INDEX facts_by_end ON facts (valid_to);
  CREATE INDEX facts_by_job ON facts (job, nature) WHERE job != '';
  CREATE INDEX facts_by_subject ON facts (subject) WHERE subject != '';
  CREATE INDEX facts_by_source ON facts (source, valid_to) WHERE source != '';

  -- When each job had data, so that a question knows what to read. The job '' is all data.
  CREATE TABLE spans (job TEXT PRIMARY KEY, first REAL NOT NULL, last REAL NOT NULL) WITHOUT ROWID;

  -- The hours, by their start, for which data has come since the ledger last looked.
  CREATE TABLE touched_hours (first REAL, last REAL, PRIMARY KEY (first, last)) WITHOUT ROWID;

  -- The settled ledger, and in one row what is not yet settled. See answers/ledger_bytes.cpp.
  CREATE TABLE ledger (
    hour INTEGER PRIMARY KEY, written REAL NOT NULL, evidence INTEGER NOT NULL, setbacks BLOB,
    memory BLOB, page BLOB NOT NULL);
  CREATE TABLE ledger_state (id INTEGER PRIMARY KEY, body BLOB NOT NULL);

  CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, opened REAL NOT NULL, closed REAL, body TEXT NOT NULL);
  CREATE INDEX incidents_by_end ON incidents (closed);

  -- Alerts that a receiver has not yet taken.
  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL, queued REAL NOT NULL,
    body TEXT NOT NULL);
)sql";

constexpr std::string_view kVersion2 = R"sql(
  -- Samples that are in no block yet. The table `journal` keeps the rows of jobs.
  CREATE TABLE series_journal (id INTEGER PRIMARY KEY, epoch INTEGER NOT NULL, body BLOB NOT NULL);
)sql";

struct Format {
  size_t version = 0;
  // It has tables, and they are not ours.
  bool foreign = false;
};

Format format_in_sqlite(Database& database) {
  const auto version = static_cast<size_t>(database.number("PRAGMA user_version").value_or(0));
  const bool blank = version == 0 && database.number("SELECT count(*) FROM sqlite_schema") == 0;
  return {version, !blank && database.number("PRAGMA application_id") != kApplicationId};
}

Format format_in_postgres(Database& database, std::string_view part) {
  const std::string tables = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema()";
  if (!database.number(tables + " AND tablename = 'yieldgraph_format'"))
    return {0, database.number(tables).has_value()};
  return {static_cast<size_t>(
      database.number("SELECT version FROM yieldgraph_format WHERE part = ?", part).value_or(0))};
}

size_t version_of(Database& database, const std::string& name, size_t latest,
                  std::string_view part) {
  const bool own_file = database.dialect() == Dialect::kSqlite;
  const auto [version, foreign] =
      own_file ? format_in_sqlite(database) : format_in_postgres(database, part);
  if (foreign) {
    throw InputError(name + " is not a yieldgraph store" +
                     (own_file ? "" : ": it has other tables. Give an empty database or schema."));
  }
  if (version > latest) {
    throw InputError(fmt::format(
        "{} has format version {}, and this release knows only up to {}: upgrade yieldgraph", name,
        version, latest));
  }
  return version;
}

void note_version(Database& database, size_t version, std::string_view part) {
  if (database.dialect() == Dialect::kSqlite) {
    database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                 kApplicationId, version));
    return;
  }
  database.execute(
      "CREATE TABLE IF NOT EXISTS yieldgraph_format (part TEXT PRIMARY KEY, version INTEGER)");
  database
      .query(
          "INSERT INTO yieldgraph_format VALUES (?1, ?2) ON CONFLICT (part) DO UPDATE SET version "
          "= ?2",
          part, version)
      .run();
}

}  // namespace

std::span<const std::string_view> migrations() {
  static constexpr std::array kSteps = {kVersion1, kVersion2};
  return kSteps;
}

void migrate(Database& database, const std::string& name, std::span<const std::string_view> steps,
             std::string_view part) {
  Transaction transaction(database);
  // Several servers may start at once.
  if (database.dialect() == Dialect::kPostgres) take_lock(database, PostgresLock::kFormat);
  const size_t version = version_of(database, name, steps.size(), part);
  if (version == steps.size()) return;
  for (const std::string_view step : steps.subspan(version)) database.execute(std::string(step));
  note_version(database, steps.size(), part);
  transaction.commit();
}

void require_readable_format(Database& database, const std::string& name) {
  if (version_of(database, name, migrations().size(), kCommonTables) == 0)
    throw InputError(name + " is empty: 'yieldgraph serve' or 'import' was stopped as it made it");
}

}  // namespace yg
