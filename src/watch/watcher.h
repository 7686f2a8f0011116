#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "store/store.h"
#include "watch/incident_desk.h"
#include "watch/judge.h"

namespace yg {

class KeptJoin;

struct WatchOptions {
  // Seconds between rounds, or twice as long as a round takes if that is more.
  double interval = 5;
  // How far back each round looks.
  double horizon = 7200;
  std::vector<std::string> ignored_jobs;
  std::vector<Receiver> receivers;
  // The address at which people reach the server.
  std::string site;
  TimeZone zone;
};

// Judges every running job again and again, or in a team those that fall to this server.
class Watcher {
 public:
  // `team` is null for a server that is alone.
  Watcher(WatchOptions options, Store& store, KeptJoin* kept, const Catalog& catalog,
          Health& health, Log log, Team* team = nullptr);

  // From now on, rounds run by themselves.
  void start();
  // One round, for a caller that has not started it.
  void look(const std::stop_token& stop = {});

  // Any thread may call these. The board is null until there is data.
  [[nodiscard]] std::shared_ptr<const Board> board() const;
  // The open ones and those just closed. A server that is alone has newer figures than its store.
  [[nodiscard]] std::shared_ptr<const IncidentList> incidents() const { return desk_.incidents(); }
  [[nodiscard]] size_t alerts_waiting() const { return desk_.alerts_waiting(); }

 private:
  // Null where the last board still holds.
  std::shared_ptr<Board> judge_all(Interval period);
  std::shared_ptr<Board> judge_share(Interval period, const std::stop_token& stop);
  void renew_board(Time newest, const std::stop_token& stop);

  const WatchOptions options_;
  Store& store_;
  KeptJoin* kept_;
  const Catalog& catalog_;
  Health& health_;
  Team* const team_;
  IncidentDesk desk_;
  std::optional<uint64_t> judged_revision_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Board> board_;
  std::optional<Routine> routine_;
};

}  // namespace yg
