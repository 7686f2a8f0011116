#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/postgres.h"
#include "watch/health.h"
#include "watch/routine.h"
#include "watch/team.h"

namespace yg {

// One server's place in a team: its leases and duties, which it keeps for as long as it lives and
// can reach the database. Any thread may call it.
class Membership {
 public:
  // Throws StoreError, as does whatever else asks the database.
  Membership(const Postgres& postgres, std::string name, double lease_seconds, Health& health);
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  // Hands its jobs on at once.
  ~Membership();

  // Has these jobs shared out, by their weights. With `all`, other jobs are no longer leased.
  void offer(const std::map<std::string, int64_t>& jobs, bool all);
  [[nodiscard]] std::set<std::string> held_jobs(Database& database) const;

  // A duty falls to the applicant that has been a member for longest.
  void apply_for(const std::string& duty);
  [[nodiscard]] bool has_duty(const std::string& duty) const;

  // Whether it has renewed nothing for a whole lease, so that others may have its jobs and duties.
  [[nodiscard]] bool has_lapsed() const;

  [[nodiscard]] std::vector<Team::Member> members() const;

 private:
  void renew();

  const Postgres& postgres_;
  const std::string name_;
  const double lease_seconds_;
  // A server that was given up on joins anew, under another id.
  std::atomic<int64_t> id_ = 0;

  // Lets one thread at a time renew, and guards the next two.
  std::mutex renewing_;
  std::set<std::string> applied_for_;
  std::set<std::string> unfiled_;

  mutable std::mutex mutex_;
  std::set<std::string> duties_;
  // By the steady clock.
  double renewed_ = 0;
  std::optional<Routine> routine_;
};

}  // namespace yg
