#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "answers/kept_join.h"
#include "answers/load.h"
#include "model/intake.h"
#include "net/http_message.h"
#include "report/page.h"
#include "server/bookkeeper.h"
#include "server/config.h"

namespace yg {

// All of a server but its HTTP: what routes and live sources work with. Any thread may call it.
class Service final : public Intake {
 public:
  // Throws InputError.
  Service(ServerConfig settings, Catalog known, Log logger);

  void take(const Delivery& delivery, const std::function<void(Sink&)>& read) override;
  void report(const std::string& source, const std::string& problem) override {
    health.report(source, problem);
  }
  void forget(const std::string& source) override { health.forget(source); }
  // As `take`, and says what was left out.
  std::vector<std::string> write(const Delivery& delivery, const std::function<void(Sink&)>& read);

  // Holds one of a few turns until it is destroyed. Throws HttpError where none comes free.
  [[nodiscard]] std::shared_ptr<const View> view(const Ask& ask);

  // The watcher's, unless that has only this server's share of the jobs. May be null.
  [[nodiscard]] std::shared_ptr<const Board> board_of_all() const {
    return team ? nullptr : watcher.board();
  }
  // The incidents of which the store may not have the latest figures.
  [[nodiscard]] std::shared_ptr<const IncidentList> unsaved_incidents() const;
  // Whether it has not reached a shared store for a whole lease.
  [[nodiscard]] bool is_cut_off() const;
  // A folder or a database, with no secret.
  [[nodiscard]] std::string place_of_data() const;

  // These read at=, window= and timezone=; and width= and colour=. They throw InputError.
  [[nodiscard]] Ask ask_of(const HttpRequest& request, const std::string& job = "") const;
  [[nodiscard]] TextStyle style_of(const HttpRequest& request) const;

  // Starts judging jobs and tending the store.
  void start();

  const ServerConfig config;
  const Catalog catalog;
  const Log log;
  const Time started = wall_clock();
  Health health;
  const std::unique_ptr<Store> opened_store;
  Store& store = *opened_store;
  KeptJoin kept_join{store, catalog};
  // Null for a server with an embedded store.
  const std::unique_ptr<Team> team;
  Watcher watcher;
  Bookkeeper bookkeeper{config, store, kept_join, catalog, health};

 private:
  void take_turn();
  void end_turn();
  [[nodiscard]] bool has_duty(const std::string& duty) const {
    return !team || team->has_duty(duty);
  }
  // False where it failed.
  bool tend_store();

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  size_t turns_ = 0;
  std::optional<Routine> caretaker_;
};

// Whether format=text was asked for, in place of JSON. Throws InputError for a format that is
// neither.
bool wants_text(const HttpRequest& request);

}  // namespace yg
