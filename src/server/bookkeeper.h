#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "ledger/statement/statement.h"
#include "server/config.h"
#include "watch/health.h"
#include "watch/routine.h"

namespace yg {

class KeptJoin;

// Keeps the store's ledger settled, and answers from it. Any thread may call it.
class Bookkeeper {
 public:
  Bookkeeper(const ServerConfig& config, Store& store, KeptJoin& kept, const Catalog& catalog,
             Health& health)
      : config_(config), store_(store), kept_(kept), catalog_(catalog), health_(health) {}

  // Of the servers that share a store, only the one that is `in_charge` settles its ledger.
  void start(std::function<bool()> in_charge);

  // With all that was written before the call. Throws HttpError while much is still to be settled.
  [[nodiscard]] std::shared_ptr<const ledger::Book> book();
  // By job, within the watch's horizon, as of the last round.
  [[nodiscard]] std::map<std::string, double> recent_yields() const;

 private:
  // Null if `go_on` ended it early. The caller holds `working_`.
  std::shared_ptr<const ledger::Book> refresh(const std::function<bool()>& go_on);
  void note_recent_yields(const ledger::Book& book);

  const ServerConfig& config_;
  Store& store_;
  KeptJoin& kept_;
  const Catalog& catalog_;
  Health& health_;
  std::function<bool()> in_charge_ = [] { return true; };

  // Guards the two below, and lets one thread at a time work on the ledger.
  std::timed_mutex working_;
  std::shared_ptr<const ledger::Book> book_;
  std::optional<uint64_t> revision_;

  mutable std::mutex mutex_;
  std::map<std::string, double> recent_yields_;
  std::optional<Routine> routine_;
};

}  // namespace yg
