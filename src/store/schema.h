#pragma once

#include <span>
#include <string>
#include <string_view>

#include "store/database.h"

namespace yg {

// The SQL that takes a store from each format version to the next, the first from nothing. A
// released step never changes: a change of format is a new one at the end. They run on SQLite and
// on PostgreSQL.
std::span<const std::string_view> migrations();

inline constexpr std::string_view kCommonTables = "store";

// Runs the steps that the database lacks, all or none. Throws InputError for a database that is
// somebody else's, or from a later release. `name` is for messages. In PostgreSQL each `part` of
// the tables has steps and a version of its own.
void migrate(Database& database, const std::string& name,
             std::span<const std::string_view> steps = migrations(),
             std::string_view part = kCommonTables);

// The same checks, for a reader, which cannot migrate, and so reads each version as it is.
void require_readable_format(Database& database, const std::string& name);

}  // namespace yg
