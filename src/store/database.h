#pragma once

// SQLite or PostgreSQL, with exceptions. Every failure is a StoreError that names the database.
// SQL that is meant for both keeps to what they share: see store/postgres_text.h.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "store/connection.h"

namespace yg {

struct Blob {
  std::string_view bytes;
};

class Statement {
 public:
  explicit Statement(std::unique_ptr<Cursor> cursor) : cursor_(std::move(cursor)) {}

  // Starts it afresh, with copies of these values for ?1, ?2 and so on.
  template <typename... Values>
  Statement& with(const Values&... values) {
    cursor_->reset();
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
    return *this;
  }
  // False after the last row.
  bool next() { return cursor_->next(); }
  void run() {
    while (next()) {
    }
  }

  [[nodiscard]] int64_t integer(int column) const { return cursor_->integer(column); }
  // Nothing for NULL.
  [[nodiscard]] std::optional<double> number(int column) const { return cursor_->number(column); }
  // Text or a blob, until the next row.
  [[nodiscard]] std::string_view bytes(int column) const { return cursor_->bytes(column); }

 private:
  void bind(int index, std::integral auto value) {
    cursor_->bind_integer(index, static_cast<int64_t>(value));
  }
  void bind(int index, double value) { cursor_->bind_number(index, value); }
  void bind(int index, std::optional<double> value) { cursor_->bind_number(index, value); }
  void bind(int index, std::string_view text) { cursor_->bind_text(index, text); }
  void bind(int index, Blob blob) { cursor_->bind_blob(index, blob.bytes); }

  std::unique_ptr<Cursor> cursor_;
};

// One connection, for one thread at a time.
class Database {
 public:
  enum class Access : uint8_t { kRead, kWrite };
  // With SQLite.
  Database(const std::filesystem::path& file, Access access);
  explicit Database(std::unique_ptr<DatabaseConnection> connection)
      : connection_(std::move(connection)) {}

  [[nodiscard]] Dialect dialect() const { return connection_->dialect(); }
  // Several statements with no parameters.
  void execute(const std::string& sql) { connection_->execute(sql); }
  template <typename... Values>
  Statement query(std::string_view sql, const Values&... values) {
    Statement statement(connection_->prepare(sql));
    statement.with(values...);
    return statement;
  }
  // The first value of the first row. Nothing for NULL, or for no row.
  template <typename... Values>
  std::optional<double> number(std::string_view sql, const Values&... values) {
    Statement statement = query(sql, values...);
    return statement.next() ? statement.number(0) : std::nullopt;
  }
  // A reader sees one moment until the transaction ends.
  void begin() { connection_->begin(); }
  // Ends a transaction that is open, and never throws.
  void roll_back() noexcept { connection_->roll_back(); }

 private:
  std::unique_ptr<DatabaseConnection> connection_;
};

// Rolls back unless it was committed.
class Transaction {
 public:
  explicit Transaction(Database& database) : database_(database) { database.begin(); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { database_.roll_back(); }

  void commit() { database_.execute("COMMIT"); }

 private:
  Database& database_;
};

}  // namespace yg
