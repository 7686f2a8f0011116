#include "watch/courier.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "model/fingerprint.h"
#include "store/store_error.h"

namespace yg {
namespace {

constexpr double kLongestBackoff = 30;
constexpr double kSecondsToAnswer = 10;

std::string origin_of(const std::string& url) {
  const std::string plain = without_credentials(url);
  return plain.substr(0, plain.find('/', plain.find("://") + 3));
}

}  // namespace

Courier::Courier(Receiver receiver, Store& store, Health& health)
    : receiver_(std::move(receiver)),
      name_((kind() == ReceiverKind::kWebhook ? "webhook " : "alertmanager ") +
            origin_of(receiver_.endpoint.url)),
      key_(fmt::format("{} {:x}", name_,
                       fingerprint_of(without_credentials(receiver_.endpoint.url)))),
      store_(store),
      health_(health) {
  routine_.emplace([this](const std::stop_token& stop) { return deliver(stop); });
}

std::vector<Courier::Letter> Courier::uncollected(Database& database) const {
  std::vector<Letter> letters;
  for (Statement rows = database.query(
           "SELECT id, queued, body FROM outbox WHERE receiver = ? AND id > ? ORDER BY id", key_,
           last_id_);
       rows.next();) {
    letters.push_back({rows.integer(0), *rows.number(1), std::string(rows.bytes(2))});
  }
  return letters;
}

void Courier::stand_down() {
  const std::scoped_lock lock(mutex_);
  letters_.clear();
  reminders_.clear();
  last_id_ = 0;
}

int64_t Courier::file(Database& database, const Letter& letter) const {
  // Also those of receivers that have left the configuration.
  database.query("DELETE FROM outbox WHERE queued < ?", letter.queued - kSecondsToGiveUp).run();
  Statement insert =
      database.query("INSERT INTO outbox (receiver, queued, body) VALUES (?, ?, ?) RETURNING id",
                     key_, letter.queued, letter.body);
  insert.next();
  const int64_t id = insert.integer(0);
  insert.run();
  return id;
}

void Courier::send(Letter letter) {
  const std::scoped_lock lock(mutex_);
  last_id_ = std::max(last_id_, letter.id);
  letters_.push_back(std::move(letter));
  // One that is still to go would make a resolved alert fire again.
  reminders_.clear();
  routine_->wake();
}

void Courier::remind(std::vector<std::string> bodies) {
  const std::scoped_lock lock(mutex_);
  reminders_ = std::move(bodies);
  if (letters_.empty()) routine_->wake();
}

size_t Courier::waiting() const {
  const std::scoped_lock lock(mutex_);
  return letters_.size();
}

bool Courier::post(const std::string& body, const std::stop_token& stop) {
  const Fetch request{.path = kind() == ReceiverKind::kAlertmanager ? "/api/v2/alerts" : "",
                      .content_type = "application/json",
                      .body = body,
                      .seconds = kSecondsToAnswer,
                      .most_bytes = size_t{1} << 20,
                      .stop = stop};
  std::string problem;
  try {
    const Fetched answer = client_.fetch(receiver_.endpoint, request);
    // It will never take this one, which must not hold up the rest.
    const bool hopeless = answer.status == 400 || answer.status == 413 || answer.status == 422;
    if (answer.ok() || hopeless) {
      health_.report(name_,
                     hopeless ? "it refused an alert, which is dropped: " + answer.describe() : "");
      return true;
    }
    problem = answer.describe();
  } catch (const std::exception& error) {
    problem = error.what();
    const std::string url = without_credentials(receiver_.endpoint.url) + ": ";
    if (problem.starts_with(url)) problem.erase(0, url.size());
  }
  if (!stop.stop_requested())
    health_.report(name_, "alerts wait, and will be sent again: " + problem);
  return false;
}

void Courier::strike_out(const Letter& letter) {
  {
    const std::scoped_lock lock(mutex_);
    if (!letters_.empty() && letters_.front().id == letter.id) letters_.pop_front();
  }
  try {
    store_.transact_beside_writes([&](Database& database) {
      database.query("DELETE FROM outbox WHERE receiver = ? AND id <= ?", key_, letter.id).run();
    });
  } catch (const StoreError& error) {
    health_.report("store", error.what());
  }
}

double Courier::deliver(const std::stop_token& stop) {
  std::optional<Letter> letter;
  std::string reminder;
  {
    const std::scoped_lock lock(mutex_);
    if (!letters_.empty()) {
      letter = letters_.front();
    } else if (!reminders_.empty()) {
      reminder = std::move(reminders_.back());
      reminders_.pop_back();
    } else {
      return kLongestBackoff;
    }
  }
  const bool overdue =
      letter && (store_.clock() - letter->queued > kSecondsToGiveUp || waiting() > kMostLetters);
  if (overdue || post(letter ? letter->body : reminder, stop)) {
    if (letter) strike_out(*letter);
    return backoff_ = 0;
  }
  return backoff_ = std::clamp(2 * backoff_, 0.5, kLongestBackoff);
}

}  // namespace yg
