#pragma once

// What a database's driver provides. Everybody else uses store/database.h.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace yg {

enum class Dialect : uint8_t { kSqlite, kPostgres };

// Parameters count from 1, and columns from 0.
class Cursor {
 public:
  Cursor() = default;
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  virtual ~Cursor() = default;

  virtual void reset() = 0;
  virtual void bind_integer(int index, int64_t value) = 0;
  virtual void bind_number(int index, std::optional<double> value) = 0;
  virtual void bind_text(int index, std::string_view text) = 0;
  virtual void bind_blob(int index, std::string_view bytes) = 0;
  virtual bool next() = 0;
  [[nodiscard]] virtual int64_t integer(int column) const = 0;
  [[nodiscard]] virtual std::optional<double> number(int column) const = 0;
  [[nodiscard]] virtual std::string_view bytes(int column) const = 0;
};

class DatabaseConnection {
 public:
  DatabaseConnection() = default;
  DatabaseConnection(const DatabaseConnection&) = delete;
  DatabaseConnection& operator=(const DatabaseConnection&) = delete;
  virtual ~DatabaseConnection() = default;

  [[nodiscard]] virtual Dialect dialect() const = 0;
  virtual std::unique_ptr<Cursor> prepare(std::string_view sql) = 0;
  virtual void execute(const std::string& sql) = 0;
  virtual void begin() = 0;
  virtual void roll_back() noexcept = 0;
};

}  // namespace yg
