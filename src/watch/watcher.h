#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "store/store.h"
#include "watch/courier.h"
#include "watch/judge.h"
#include "watch/tracker.h"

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

// Judges every running job again and again, keeps the incidents, and has their alerts sent.
class Watcher {
 public:
  Watcher(WatchOptions options, Store& store, KeptJoin* kept, const Catalog& catalog,
          Health& health, Log log);

  // From now on, rounds run by themselves.
  void start();
  // One round, for a caller that has not started it.
  void look();

  // Any thread may call these. The board is null until there is data.
  [[nodiscard]] std::shared_ptr<const Board> board() const;
  // The open ones and those just closed, with newer figures than the store has.
  [[nodiscard]] std::shared_ptr<const std::vector<Incident>> incidents() const;
  [[nodiscard]] size_t alerts_waiting() const;

 private:
  void renew_board(Time newest);
  void announce(const std::set<int64_t>& changed);
  void note_spans(Database& database) const;
  void remind();

  const WatchOptions options_;
  Store& store_;
  KeptJoin* kept_;
  const Catalog& catalog_;
  Health& health_;
  Log log_;
  IncidentTracker tracker_;
  std::list<Courier> couriers_;
  std::optional<uint64_t> judged_revision_;
  std::set<int64_t> unsaved_;
  bool spans_due_ = false;
  Time reminded_ = -kForever;

  mutable std::mutex mutex_;
  std::shared_ptr<const Board> board_;
  std::shared_ptr<const std::vector<Incident>> incidents_;
  std::optional<Routine> routine_;
};

}  // namespace yg
