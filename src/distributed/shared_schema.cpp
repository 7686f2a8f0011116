#include "distributed/shared_schema.h"

#include <array>

#include "store/schema.h"

namespace yg {
namespace {

constexpr std::string_view kTeamVersion1 = R"sql(
  -- One job's steps, heartbeats and calls within one hour. A loose one is still to be merged.
  CREATE TABLE row_blocks (
    id INTEGER PRIMARY KEY, job TEXT NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
    written REAL NOT NULL, loose BOOLEAN NOT NULL, hosts TEXT NOT NULL, body BLOB NOT NULL);
  ALTER TABLE row_blocks ALTER body SET STORAGE EXTERNAL;
  CREATE INDEX row_blocks_by_job ON row_blocks (job, last);
  CREATE INDEX row_blocks_by_end ON row_blocks (last);
  CREATE INDEX loose_row_blocks ON row_blocks (job) WHERE loose;

  -- The count of writes, and the time of the newest sample or step.
  CREATE TABLE progress (revision INTEGER NOT NULL, newest_row REAL NOT NULL);
  INSERT INTO progress VALUES (0, -9e999);

  -- Samples from `first` on were forwarded, of a time that servers have read already.
  CREATE TABLE late_samples (first REAL NOT NULL, written REAL NOT NULL);
  CREATE INDEX late_samples_by_arrival ON late_samples (written);

  CREATE TABLE last_incident (id INTEGER NOT NULL);
  INSERT INTO last_incident VALUES (0);

  -- A server's one deadline holds for all its leases and duties.
  CREATE TABLE members (id INTEGER PRIMARY KEY, name TEXT NOT NULL, expires REAL NOT NULL);
  CREATE TABLE applications (
    duty TEXT, member INTEGER REFERENCES members ON DELETE CASCADE, PRIMARY KEY (duty, member));
  CREATE TABLE leases (
    job TEXT PRIMARY KEY, weight INTEGER NOT NULL, offered REAL NOT NULL,
    holder INTEGER REFERENCES members ON DELETE SET NULL);
  CREATE INDEX leases_by_holder ON leases (holder);
)sql";

}  // namespace

void migrate_shared_store(Database& database, const std::string& name) {
  static constexpr std::array kSteps = {kTeamVersion1};
  migrate(database, name);
  migrate(database, name, kSteps, "team");
}

}  // namespace yg
