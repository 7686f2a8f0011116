#include "watch/incident_table.h"

#include <fmt/core.h>

#include "store/store_error.h"
#include "watch/incident_json.h"

namespace yg {

StoredIncidents read_incidents(Database& database, Interval during, size_t most) {
  StoredIncidents found;
  Statement rows = database.query(
      "SELECT id, body FROM incidents WHERE (closed IS NULL OR closed >= ?) AND opened <= ? "
      "ORDER BY closed IS NULL DESC, id DESC LIMIT ?",
      during.from, during.to, most);
  while (rows.next()) {
    try {
      found.incidents.push_back(incident_from(rows.bytes(1)));
    } catch (const StoreError& error) {
      found.damage.push_back(
          fmt::format("the stored incident {} is damaged: {}", rows.integer(0), error.what()));
    }
  }
  return found;
}

std::optional<Incident> read_incident(Database& database, int64_t id) {
  Statement row = database.query("SELECT body FROM incidents WHERE id = ?", id);
  return row.next() ? std::optional(incident_from(row.bytes(0))) : std::nullopt;
}

int64_t last_incident_id(Database& database) {
  const char* const sql = database.dialect() == Dialect::kSqlite
                              ? "SELECT seq FROM sqlite_sequence WHERE name = 'incidents'"
                              : "SELECT id FROM last_incident";
  return static_cast<int64_t>(database.number(sql).value_or(0));
}

void save_incident(Database& database, const Incident& incident) {
  database
      .query(R"sql(
      INSERT INTO incidents (id, opened, closed, body) VALUES (?1, ?2, ?3, ?4)
      ON CONFLICT (id) DO UPDATE SET opened = ?2, closed = ?3, body = ?4)sql",
             incident.id, incident.opened, incident.closed, stored_text_of(incident))
      .run();
  if (database.dialect() == Dialect::kPostgres)
    database.query("UPDATE last_incident SET id = ?1 WHERE id < ?1", incident.id).run();
}

}  // namespace yg
