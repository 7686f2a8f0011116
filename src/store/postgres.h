#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "store/database.h"

namespace yg {

// Connections to one database of PostgreSQL, which are kept for use again. Nothing is left in a
// session between transactions. Any thread may call it.
class Postgres {
 public:
  // Throws InputError, which never quotes the URL, for one that libpq cannot read.
  explicit Postgres(const std::string& url);

  // Throws StoreError. So does a statement that is not answered within two minutes; one with a
  // value that PostgreSQL can never take throws std::length_error.
  [[nodiscard]] Database connect(Database::Access access) const;
  // With no user and no password.
  [[nodiscard]] const std::string& name() const;

  struct Pool;

 private:
  std::shared_ptr<Pool> pool_;
};

enum class PostgresLock : uint8_t { kFormat, kWrites, kIncidents, kLeases };

// Within a transaction, and until its end: every other one that asks for this lock waits.
void take_lock(Database& database, PostgresLock lock);
// Runs `change` in one transaction that holds the lock.
void transact_under(const Postgres& postgres, PostgresLock lock,
                    const std::function<void(Database&)>& change);

}  // namespace yg
