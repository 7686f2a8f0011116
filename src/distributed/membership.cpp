#include "distributed/membership.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "distributed/fair_shares.h"
#include "distributed/shared_schema.h"
#include "model/clock.h"
#include "store/store_error.h"

namespace yg {
namespace {

constexpr int kRenewalsInLease = 7;
// Another server's list may be newer than this one's.
constexpr double kSecondsToKeepOffer = 120;

// Nobody could renew while the database was down, so a restart starts every lease anew.
std::string has_expired(double lease_seconds) {
  return fmt::format("expires < {0} AND date_part('epoch', pg_postmaster_start_time()) + {1} < {0}",
                     kDatabaseNow, lease_seconds);
}

std::vector<Lease> read_leases(Database& database) {
  std::vector<Lease> leases;
  for (Statement rows =
           database.query("SELECT job, weight, coalesce(holder, 0) FROM leases ORDER BY job");
       rows.next();)
    leases.push_back({std::string(rows.bytes(0)), rows.integer(1), rows.integer(2)});
  return leases;
}

// Under the lock on leases.
void reassign_leases(Database& database) {
  std::vector<int64_t> members;
  for (Statement rows = database.query("SELECT id FROM members"); rows.next();)
    members.push_back(rows.integer(0));
  const std::vector<Lease> before = read_leases(database);
  std::vector<Lease> after = before;
  share_out_leases(after, members);
  Statement move = database.query("UPDATE leases SET holder = ? WHERE job = ?");
  for (size_t place = 0; place < after.size(); ++place) {
    if (after[place].holder != before[place].holder)
      move.with(after[place].holder, after[place].job).run();
  }
}

}  // namespace

Membership::Membership(const Postgres& postgres, std::string name, double lease_seconds,
                       Health& health)
    : postgres_(postgres), name_(std::move(name)), lease_seconds_(lease_seconds) {
  renew();
  routine_.emplace([this, &health](const std::stop_token& /*stop*/) {
    try {
      renew();
      health.report("leases", "");
    } catch (const std::exception& error) {
      health.report("leases", fmt::format("they are not being renewed: {}", error.what()));
    }
    return lease_seconds_ / kRenewalsInLease;
  });
}

Membership::~Membership() {
  routine_.reset();
  try {
    transact_under(postgres_, PostgresLock::kLeases, [&](Database& database) {
      database.query("DELETE FROM members WHERE id = ?", id_.load()).run();
      reassign_leases(database);
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Its leases expire by themselves.
  }
}

void Membership::renew() {
  const std::scoped_lock renewing(renewing_);
  const double start = steady_seconds();
  Database database = postgres_.connect(Database::Access::kWrite);
  const bool joins = !database.number(
      fmt::format("UPDATE members SET expires = {} + ? WHERE id = ? RETURNING id", kDatabaseNow),
      lease_seconds_, id_.load());
  if (joins) {
    id_ = static_cast<int64_t>(*database.number(
        fmt::format("INSERT INTO members (name, expires) VALUES (?, {} + ?) RETURNING id",
                    kDatabaseNow),
        name_, lease_seconds_));
    unfiled_ = applied_for_;
  }
  for (const std::string& duty : unfiled_)
    database
        .query("INSERT INTO applications VALUES (?, ?) ON CONFLICT DO NOTHING", duty, id_.load())
        .run();
  unfiled_.clear();

  const std::string expired = has_expired(lease_seconds_);
  if (joins || database.number("SELECT 1 FROM members WHERE " + expired)) {
    transact_under(postgres_, PostgresLock::kLeases, [&](Database& locked) {
      locked.execute("DELETE FROM members WHERE " + expired);
      reassign_leases(locked);
    });
  }
  std::set<std::string> duties;
  for (Statement rows = database.query(
           "SELECT duty FROM applications GROUP BY duty HAVING min(member) = ?", id_.load());
       rows.next();)
    duties.emplace(rows.bytes(0));
  const std::scoped_lock lock(mutex_);
  duties_ = std::move(duties);
  renewed_ = start;
}

bool Membership::has_lapsed() const {
  const std::scoped_lock lock(mutex_);
  return steady_seconds() - renewed_ > lease_seconds_;
}

void Membership::offer(const std::map<std::string, int64_t>& jobs, bool all) {
  transact_under(postgres_, PostgresLock::kLeases, [&](Database& database) {
    std::map<std::string, int64_t> known;
    for (Lease& lease : read_leases(database)) known.emplace(std::move(lease.job), lease.weight);
    Statement put = database.query(fmt::format(
        "INSERT INTO leases VALUES (?1, ?2, {}) ON CONFLICT (job) DO UPDATE SET weight = ?2",
        kDatabaseNow));
    for (const auto& [job, weight] : jobs) {
      const auto lease = known.extract(job);
      // A list that is not whole has too few of a job's GPUs.
      if (!lease || (all && lease.mapped() != weight)) put.with(job, weight).run();
    }
    if (all) {
      Statement drop = database.query(
          fmt::format("DELETE FROM leases WHERE job = ? AND offered < {} - ?", kDatabaseNow));
      for (const auto& [job, weight] : known) drop.with(job, kSecondsToKeepOffer).run();
    }
    reassign_leases(database);
  });
}

std::set<std::string> Membership::held_jobs(Database& database) const {
  std::set<std::string> jobs;
  for (Statement rows = database.query("SELECT job FROM leases WHERE holder = ?", id_.load());
       rows.next();)
    jobs.emplace(rows.bytes(0));
  return jobs;
}

void Membership::apply_for(const std::string& duty) {
  {
    const std::scoped_lock renewing(renewing_);
    applied_for_.insert(duty);
    unfiled_.insert(duty);
  }
  renew();
}

bool Membership::has_duty(const std::string& duty) const {
  const std::scoped_lock lock(mutex_);
  return duties_.contains(duty);
}

std::vector<Team::Member> Membership::members() const {
  Database database = postgres_.connect(Database::Access::kRead);
  const Transaction one_moment(database);
  std::map<int64_t, Team::Member> by_id;
  for (Statement rows = database.query("SELECT id, name FROM members"); rows.next();)
    by_id[rows.integer(0)] = {std::string(rows.bytes(1)), rows.integer(0) == id_};
  for (Lease& lease : read_leases(database)) {
    if (lease.holder != 0) by_id[lease.holder].jobs.push_back(std::move(lease.job));
  }
  for (Statement rows =
           database.query("SELECT min(member), duty FROM applications GROUP BY duty ORDER BY duty");
       rows.next();)
    by_id[rows.integer(0)].duties.emplace_back(rows.bytes(1));
  std::vector<Team::Member> members;
  members.reserve(by_id.size());
  for (auto& [id, member] : by_id) members.push_back(std::move(member));
  return members;
}

}  // namespace yg
