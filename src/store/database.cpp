#include "store/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <system_error>
#include <unordered_map>

#include "store/store_error.h"

namespace yg {
namespace {

void check_result(sqlite3* database, int result) {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const char* const file = sqlite3_db_filename(database, "main");
  const int system = result == SQLITE_IOERR ? sqlite3_system_errno(database) : 0;
  throw StoreError(fmt::format("{}: {}{}", file != nullptr ? file : "the store",
                               sqlite3_errmsg(database),
                               system != 0 ? ": " + std::generic_category().message(system) : ""));
}

// Statements that nobody is using, by their text. Parsing one costs more than a small write does.
using IdleStatements =
    std::unordered_multimap<std::string_view,
                            std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>>;

class SqliteCursor final : public Cursor {
 public:
  SqliteCursor(sqlite3* database, std::string_view sql, const std::shared_ptr<IdleStatements>& idle)
      : database_(database), idle_(idle) {
    if (auto known = idle->extract(sql)) {
      statement_ = known.mapped().release();
      return;
    }
    check_result(database, sqlite3_prepare_v2(database, sql.data(), static_cast<int>(sql.size()),
                                              &statement_, nullptr));
  }
  ~SqliteCursor() override {
    constexpr size_t kMostIdle = 100;
    IdleStatements::mapped_type statement(statement_, sqlite3_finalize);
    const std::shared_ptr<IdleStatements> idle = idle_.lock();
    if (!statement || !idle || idle->size() >= kMostIdle) return;
    sqlite3_reset(statement_);
    sqlite3_clear_bindings(statement_);
    idle->emplace(sqlite3_sql(statement_), std::move(statement));
  }

  void reset() override { sqlite3_reset(statement_); }
  void bind_integer(int index, int64_t value) override {
    check_result(database_, sqlite3_bind_int64(statement_, index, value));
  }
  void bind_number(int index, std::optional<double> value) override {
    check_result(database_, value ? sqlite3_bind_double(statement_, index, *value)
                                  : sqlite3_bind_null(statement_, index));
  }
  void bind_text(int index, std::string_view text) override {
    check_result(database_, sqlite3_bind_text64(statement_, index, start_of(text), text.size(),
                                                kCopied, SQLITE_UTF8));
  }
  void bind_blob(int index, std::string_view bytes) override {
    check_result(database_,
                 sqlite3_bind_blob64(statement_, index, start_of(bytes), bytes.size(), kCopied));
  }

  bool next() override {
    const int result = sqlite3_step(statement_);
    check_result(database_, result);
    return result == SQLITE_ROW;
  }
  [[nodiscard]] int64_t integer(int column) const override {
    return sqlite3_column_int64(statement_, column);
  }
  [[nodiscard]] std::optional<double> number(int column) const override {
    if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
    return sqlite3_column_double(statement_, column);
  }
  [[nodiscard]] std::string_view bytes(int column) const override {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  static inline const sqlite3_destructor_type kCopied = SQLITE_TRANSIENT;
  // A null pointer would be NULL, not empty text.
  static const char* start_of(std::string_view text) { return text.empty() ? "" : text.data(); }

  sqlite3* database_;
  std::weak_ptr<IdleStatements> idle_;
  sqlite3_stmt* statement_ = nullptr;
};

class SqliteConnection final : public DatabaseConnection {
 public:
  SqliteConnection(const std::filesystem::path& file, Database::Access access)
      : handle_(nullptr, sqlite3_close_v2) {
    const int mode = access == Database::Access::kRead ? SQLITE_OPEN_READONLY
                                                       : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &opened,
                                       mode | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    if (result != SQLITE_OK) {
      throw StoreError(fmt::format("cannot open {}: {}", file.string(),
                                   std::generic_category().message(sqlite3_system_errno(opened))));
    }
    constexpr int kBusyMillis = 10'000;
    sqlite3_busy_timeout(opened, kBusyMillis);
  }

  [[nodiscard]] Dialect dialect() const override { return Dialect::kSqlite; }
  std::unique_ptr<Cursor> prepare(std::string_view sql) override {
    return std::make_unique<SqliteCursor>(handle_.get(), sql, idle_);
  }
  void execute(const std::string& sql) override {
    check_result(handle_.get(),
                 sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }
  void begin() override { execute("BEGIN"); }
  void roll_back() noexcept override {
    if (sqlite3_get_autocommit(handle_.get()) == 0)
      sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::shared_ptr<IdleStatements> idle_ = std::make_shared<IdleStatements>();
};

}  // namespace

Database::Database(const std::filesystem::path& file, Access access)
    : connection_(std::make_unique<SqliteConnection>(file, access)) {}

}  // namespace yg
