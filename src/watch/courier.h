#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "net/http_client.h"
#include "store/store.h"
#include "watch/alerts.h"
#include "watch/health.h"
#include "watch/routine.h"

namespace yg {

struct Receiver {
  ReceiverKind kind = ReceiverKind::kAlertmanager;
  Endpoint endpoint;
};

// Takes alerts to one receiver, in order, and keeps trying. A slow one holds up no other.
class Courier {
 public:
  struct Letter {
    // In the store's outbox. 0 where it could not be written there.
    int64_t id = 0;
    Time queued = 0;
    std::string body;
  };
  static constexpr double kSecondsToGiveUp = 86400;
  static constexpr size_t kMostLetters = 10'000;

  Courier(Receiver receiver, Store& store, Health& health);

  // What an earlier run or another server left in the outbox, and was not yet given to `send`.
  [[nodiscard]] std::vector<Letter> uncollected(Database& database) const;
  // Forgets what waits, which another server will send.
  void stand_down();
  // Within a transaction: returns the letter's id.
  int64_t file(Database& database, const Letter& letter) const;
  void send(Letter letter);
  // Sent only if nothing else waits, and never again: the next reminder has newer figures.
  void remind(std::vector<std::string> bodies);

  [[nodiscard]] ReceiverKind kind() const { return receiver_.kind; }
  // The same on every server that has this receiver.
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] size_t waiting() const;

 private:
  double deliver(const std::stop_token& stop);
  // False where it should be tried again.
  bool post(const std::string& body, const std::stop_token& stop);
  void strike_out(const Letter& letter);

  const Receiver receiver_;
  // Without the URL's path, which may be a secret.
  const std::string name_;
  const std::string key_;
  Store& store_;
  Health& health_;
  HttpClient client_;
  double backoff_ = 0;
  // Only the thread that calls `send` uses it.
  int64_t last_id_ = 0;
  mutable std::mutex mutex_;
  std::deque<Letter> letters_;
  std::vector<std::string> reminders_;
  std::optional<Routine> routine_;
};

}  // namespace yg
