#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "store/store.h"
#include "watch/courier.h"
#include "watch/judge.h"
#include "watch/team.h"
#include "watch/tracker.h"

namespace yg {

using IncidentList = std::vector<std::shared_ptr<const Incident>>;

// Keeps the store's incidents up to date with each round, and has their alerts sent.
class IncidentDesk {
 public:
  // `site` is the address at which people reach the server. `team` is null for one that is alone.
  IncidentDesk(const std::vector<Receiver>& receivers, std::string site, Store& store, Team* team,
               Health& health, Log log);

  // With no board, it only catches up with other servers. In a team it throws StoreError, and has
  // then changed nothing.
  void review(const Board* board);
  // Tells Alertmanager again of what fires, if that is due.
  void remind();
  // The jobs that an open incident still hits.
  [[nodiscard]] std::set<std::string> suffering() const;

  // Any thread may call these. The incidents are the open ones and those just closed.
  [[nodiscard]] std::shared_ptr<const IncidentList> incidents() const;
  [[nodiscard]] size_t alerts_waiting() const;

 private:
  using Letters = std::vector<std::pair<Courier*, Courier::Letter>>;

  void review_alone(const Board& board);
  void review_in_team(const Board* board);
  void read_stored(Database& database);
  Letters write_alerts(const std::set<int64_t>& changed);
  void announce(const std::set<int64_t>& changed);
  void publish(const std::set<int64_t>& changed);

  const std::string site_;
  Store& store_;
  Team* const team_;
  Health& health_;
  Log log_;
  IncidentTracker tracker_{{}, 0};
  std::list<Courier> couriers_;
  std::set<int64_t> unsaved_;
  std::set<std::string> logged_damage_;
  bool spans_due_ = false;
  Time reminded_ = -kForever;

  mutable std::mutex mutex_;
  // In order of id.
  std::shared_ptr<const IncidentList> incidents_ = std::make_shared<IncidentList>();
};

}  // namespace yg
