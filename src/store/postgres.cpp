#include "store/postgres.h"

#include <endian.h>
#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <bit>
#include <map>
#include <mutex>
#include <vector>

#include "model/clock.h"
#include "model/error.h"
#include "store/postgres_text.h"
#include "store/store_error.h"

namespace yg {

using PostgresHandle = std::unique_ptr<PGconn, void (*)(PGconn*)>;

struct Postgres::Pool {
  std::string url;
  std::string name;
  std::mutex mutex;
  std::vector<PostgresHandle> idle;
};

namespace {

using PostgresResult = std::unique_ptr<PGresult, void (*)(PGresult*)>;

constexpr size_t kMostIdleConnections = 6;
constexpr double kSecondsForStatement = 120;
// From PostgreSQL's catalogue of types, in which they never change.
constexpr Oid kBytesType = 17;
constexpr Oid kIntegerType = 20;
constexpr Oid kSmallIntegerType = 23;
constexpr Oid kTextType = 25;
constexpr Oid kNumberType = 701;

// A server that freezes must not keep its locks. And what is acknowledged must be on disk, whatever
// the site's default.
constexpr const char* kBeginWriting = R"sql(
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off')sql";

std::string first_line_of(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

class PostgresConnection final : public DatabaseConnection {
 public:
  PostgresConnection(std::shared_ptr<Postgres::Pool> pool, PostgresHandle handle,
                     Database::Access access)
      : pool_(std::move(pool)), handle_(std::move(handle)), access_(access) {}
  ~PostgresConnection() override {
    if (PQtransactionStatus(handle_.get()) != PQTRANS_IDLE) return;
    const std::scoped_lock lock(pool_->mutex);
    if (pool_->idle.size() < kMostIdleConnections) pool_->idle.push_back(std::move(handle_));
  }

  [[nodiscard]] Dialect dialect() const override { return Dialect::kPostgres; }
  std::unique_ptr<Cursor> prepare(std::string_view sql) override;
  void execute(const std::string& sql) override {
    await(PQsendQuery(handle(), postgres_sql(sql).c_str()));
  }
  void begin() override {
    execute(access_ == Database::Access::kWrite
                ? kBeginWriting
                : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  }
  void roll_back() noexcept override {
    const PGTransactionStatusType state = PQtransactionStatus(handle());
    try {
      if (state == PQTRANS_INTRANS || state == PQTRANS_INERROR) execute("ROLLBACK");
    } catch (const std::exception&) {
      handle_.reset();
    }
  }

  [[nodiscard]] PGconn* handle() const { return handle_.get(); }

  // The last result of what was sent. libpq's own wait has no end.
  PostgresResult await(int sent) {
    if (sent == 0) give_up(PQerrorMessage(handle()));
    const double deadline = steady_seconds() + kSecondsForStatement;
    PostgresResult last(nullptr, PQclear);
    for (;;) {
      wait_for_result(deadline, last.get());
      PostgresResult result(PQgetResult(handle()), PQclear);
      if (!result) break;
      if (!has_failed(last.get())) last = std::move(result);
    }
    if (!has_failed(last.get())) return last;
    const std::string problem = fmt::format("{}: {}", pool_->name, problem_in(last.get()));
    const char* const state = PQresultErrorField(last.get(), PG_DIAG_SQLSTATE);
    // A limit of the program, such as the length of a key: trying again would not help.
    if (state != nullptr && std::string_view(state).starts_with("54"))
      throw std::length_error(problem);
    throw StoreError(problem);
  }

 private:
  static bool has_failed(const PGresult* result) {
    return result != nullptr && PQresultStatus(result) == PGRES_FATAL_ERROR;
  }
  static std::string problem_in(const PGresult* result) {
    const char* const primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    return first_line_of(primary != nullptr ? primary : PQresultErrorMessage(result));
  }

  void wait_for_result(double deadline, const PGresult* last) {
    for (int unsent = 0; (unsent = PQflush(handle())) != 0 || PQisBusy(handle()) != 0;) {
      pollfd socket{PQsocket(handle()), static_cast<short>(unsent > 0 ? POLLIN | POLLOUT : POLLIN),
                    0};
      const double left = deadline - steady_seconds();
      if (left <= 0) give_up(fmt::format("no answer in {} s", kSecondsForStatement));
      if (unsent >= 0 && socket.fd >= 0) poll(&socket, 1, static_cast<int>(1000 * left) + 1);
      if (unsent < 0 || PQconsumeInput(handle()) == 0)
        give_up(has_failed(last) ? problem_in(last) : PQerrorMessage(handle()));
    }
  }

  [[noreturn]] void give_up(std::string_view cause) {
    const std::string problem = fmt::format("{}: {}", pool_->name, first_line_of(cause));
    handle_.reset();
    throw StoreError(problem);
  }

  std::shared_ptr<Postgres::Pool> pool_;
  // Null once it has failed, which libpq takes as a closed connection.
  PostgresHandle handle_;
  Database::Access access_;
};

// Values go both ways in binary, so every number is exact.
class PostgresCursor final : public Cursor {
 public:
  PostgresCursor(PostgresConnection& connection, std::string_view sql)
      : connection_(connection), sql_(postgres_sql(sql)) {}

  void reset() override { result_.reset(); }
  void bind_integer(int index, int64_t value) override {
    put(index, kIntegerType, big_endian(value));
  }
  void bind_number(int index, std::optional<double> value) override {
    put(index, kNumberType,
        value ? std::optional(big_endian(std::bit_cast<int64_t>(*value))) : std::nullopt);
  }
  void bind_text(int index, std::string_view text) override {
    put(index, kTextType, to_postgres_text(text));
  }
  void bind_blob(int index, std::string_view bytes) override {
    put(index, kBytesType, std::string(bytes));
  }

  bool next() override {
    if (!result_) send();
    texts_.clear();
    return ++row_ < PQntuples(result_.get());
  }
  [[nodiscard]] int64_t integer(int column) const override {
    return PQftype(result_.get(), column) == kNumberType
               ? static_cast<int64_t>(number(column).value_or(0))
               : bits(column);
  }
  [[nodiscard]] std::optional<double> number(int column) const override {
    if (PQgetisnull(result_.get(), row_, column) != 0) return std::nullopt;
    return PQftype(result_.get(), column) == kNumberType ? std::bit_cast<double>(bits(column))
                                                         : static_cast<double>(bits(column));
  }
  [[nodiscard]] std::string_view bytes(int column) const override {
    if (PQftype(result_.get(), column) != kTextType) return raw(column);
    auto known = texts_.find(column);
    if (known == texts_.end())
      known = texts_.emplace(column, from_postgres_text(raw(column))).first;
    return known->second;
  }

 private:
  static std::string big_endian(int64_t value) {
    const auto bytes = std::bit_cast<std::array<char, 8>>(htobe64(value));
    return {bytes.begin(), bytes.end()};
  }

  void put(int index, Oid type, std::optional<std::string> value) {
    types_.resize(std::max<size_t>(types_.size(), index));
    values_.resize(types_.size());
    types_[index - 1] = type;
    values_[index - 1] = std::move(value);
  }

  void send() {
    constexpr int kBinary = 1;
    std::vector<const char*> starts;
    std::vector<int> lengths;
    for (const std::optional<std::string>& value : values_) {
      starts.push_back(value ? value->data() : nullptr);
      lengths.push_back(value ? static_cast<int>(value->size()) : 0);
    }
    const std::vector<int> formats(values_.size(), kBinary);
    result_ = connection_.await(
        PQsendQueryParams(connection_.handle(), sql_.c_str(), static_cast<int>(values_.size()),
                          types_.data(), starts.data(), lengths.data(), formats.data(), kBinary));
    row_ = -1;
  }

  [[nodiscard]] std::string_view raw(int column) const {
    return {PQgetvalue(result_.get(), row_, column),
            static_cast<size_t>(PQgetlength(result_.get(), row_, column))};
  }
  [[nodiscard]] int64_t bits(int column) const {
    const Oid type = PQftype(result_.get(), column);
    if (type != kIntegerType && type != kSmallIntegerType && type != kNumberType)
      throw StoreError(
          fmt::format("the column {} holds no number", PQfname(result_.get(), column)));
    uint64_t all = 0;
    for (const char byte : raw(column)) all = all << 8 | static_cast<uint8_t>(byte);
    return type == kSmallIntegerType ? static_cast<int32_t>(all) : static_cast<int64_t>(all);
  }

  PostgresConnection& connection_;
  std::string sql_;
  std::vector<Oid> types_;
  std::vector<std::optional<std::string>> values_;
  PostgresResult result_{nullptr, PQclear};
  int row_ = -1;
  // Of this row, by column.
  mutable std::map<int, std::string> texts_;
};

std::unique_ptr<Cursor> PostgresConnection::prepare(std::string_view sql) {
  return std::make_unique<PostgresCursor>(*this, sql);
}

// One that the server has closed, as in a restart, has something to read.
PostgresHandle take_idle(Postgres::Pool& pool) {
  const std::scoped_lock lock(pool.mutex);
  while (!pool.idle.empty()) {
    PostgresHandle handle = std::move(pool.idle.back());
    pool.idle.pop_back();
    pollfd socket{PQsocket(handle.get()), POLLIN, 0};
    if (poll(&socket, 1, 0) == 0) return handle;
  }
  return {nullptr, PQfinish};
}

PostgresHandle open_connection(const Postgres::Pool& pool) {
  // The URL overrides what comes before it. A host that is gone is noticed within 15 s.
  constexpr std::array<const char*, 8> kKeys = {
      "connect_timeout",           "keepalives_idle", "keepalives_interval", "tcp_user_timeout",
      "fallback_application_name", "dbname",          "client_encoding",     nullptr};
  const std::array<const char*, 8> values = {
      "5", "5", "2", "15000", "yieldgraph", pool.url.c_str(), "UTF8", nullptr};
  PostgresHandle handle(PQconnectdbParams(kKeys.data(), values.data(), 1), PQfinish);
  if (PQstatus(handle.get()) != CONNECTION_OK || PQsetnonblocking(handle.get(), 1) != 0)
    throw StoreError(fmt::format("{}: {}", pool.name, first_line_of(PQerrorMessage(handle.get()))));
  PQsetNoticeProcessor(handle.get(), [](void*, const char*) {}, nullptr);
  return handle;
}

}  // namespace

Postgres::Postgres(const std::string& url) : pool_(std::make_shared<Pool>()) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  std::map<std::string_view, std::string> given;
  for (const PQconninfoOption* one = options.get(); one != nullptr && one->keyword != nullptr;
       ++one) {
    if (one->val != nullptr) given[one->keyword] = one->val;
  }
  // A password with a bare '@' or '/' is read as a host, a port or a name, which messages quote.
  const bool astray =
      (given["host"] + given["port"] + given["dbname"]).find('@') != std::string::npos;
  if (!options || astray || !(url.starts_with("postgresql://") || url.starts_with("postgres://"))) {
    throw InputError(
        "the store is not a URL such as postgresql://USER@HOST:5432/DATABASE, with libpq's "
        "parameters, and with any '@', '/' or '%' of a password percent-encoded");
  }
  pool_->url = url;
  pool_->name = fmt::format("postgresql://{}{}{}/{}", given["host"],
                            given["port"].empty() ? "" : ":", given["port"], given["dbname"]);
}

Database Postgres::connect(Database::Access access) const {
  PostgresHandle handle = take_idle(*pool_);
  if (!handle) handle = open_connection(*pool_);
  return Database(std::make_unique<PostgresConnection>(pool_, std::move(handle), access));
}

const std::string& Postgres::name() const { return pool_->name; }

void take_lock(Database& database, PostgresLock lock) {
  // "YGPH", so that it is no other program's. Keys hold for a whole database, in which each schema
  // may be a store.
  constexpr int64_t kFirstKey = 0x59475048;
  database
      .query(
          "SELECT pg_advisory_xact_lock(CAST(? AS int4), CAST(oid AS int4)) FROM pg_namespace "
          "WHERE nspname = current_schema()",
          kFirstKey + static_cast<int64_t>(lock))
      .run();
}

void transact_under(const Postgres& postgres, PostgresLock lock,
                    const std::function<void(Database&)>& change) {
  Database database = postgres.connect(Database::Access::kWrite);
  Transaction transaction(database);
  take_lock(database, lock);
  change(database);
  transaction.commit();
}

}  // namespace yg
