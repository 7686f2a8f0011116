#pragma once

#include <string>
#include <string_view>

#include "store/database.h"

namespace yg {

// SQL for the database's clock in Unix seconds, which is one for all servers.
inline constexpr std::string_view kDatabaseNow = "date_part('epoch', clock_timestamp())";

// The tables of every store, and those that only servers in a team need. Throws as `migrate` does.
void migrate_shared_store(Database& database, const std::string& name);

}  // namespace yg
