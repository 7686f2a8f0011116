#include "watch/watcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "answers/load.h"
#include "store/store_error.h"
#include "watch/incident_table.h"

namespace yg {
namespace {

// Older data is history, such as a past incident's files, and wakes nobody.
constexpr double kStaleSeconds = 3600;
// Alertmanager ends an alert that is not repeated within its resolve_timeout.
constexpr double kSecondsBetweenReminders = 30;

IncidentTracker restored_tracker(const Store& store, const Log& log) {
  constexpr size_t kAll = INT32_MAX;
  Database database = store.reader();
  const Time newest = store.newest().value_or(0);
  StoredIncidents stored =
      read_incidents(database, {newest - IncidentTracker::kSecondsToReopen, kForever}, kAll);
  std::ranges::for_each(stored.damage, log);
  return {std::move(stored.incidents), last_incident_id(database)};
}

std::shared_ptr<const std::vector<Incident>> copy_of(const std::map<int64_t, Incident>& incidents) {
  auto copy = std::make_shared<std::vector<Incident>>();
  copy->reserve(incidents.size());
  for (const auto& [id, incident] : incidents) copy->push_back(incident);
  return copy;
}

}  // namespace

Watcher::Watcher(WatchOptions options, Store& store, KeptJoin* kept, const Catalog& catalog,
                 Health& health, Log log)
    : options_(std::move(options)),
      store_(store),
      kept_(kept),
      catalog_(catalog),
      health_(health),
      log_(std::move(log)),
      tracker_(restored_tracker(store, log_)),
      incidents_(copy_of(tracker_.incidents())) {
  for (const Receiver& receiver : options_.receivers)
    couriers_.emplace_back(receiver, store, health);
}

void Watcher::start() {
  routine_.emplace([this](const std::stop_token& /*stop*/) {
    const Time start = wall_clock();
    look();
    const double took = std::clamp(wall_clock() - start, 0.0, 300.0);
    return std::max(options_.interval - took, took);
  });
}

void Watcher::renew_board(Time newest) {
  const Time start = wall_clock();
  const uint64_t revision = store_.revision();
  Interval period{newest - options_.horizon, newest};
  auto view = std::make_shared<const View>(load_view(
      store_, catalog_, Selection{{period.from, kForever}}, {.zone = options_.zone}, kept_));
  // A sender's clock may be a little ahead of ours.
  period.to = std::max(newest, view->snapshot.newest_time().value_or(newest));
  health_.report("stored data", view->damage.empty() ? "" : view->damage.front());
  auto board = std::make_shared<Board>(judge_jobs(std::move(view), period, options_.ignored_jobs));
  board->round.stale = store_.clock() - newest > kStaleSeconds;
  board->seconds = wall_clock() - start;
  judged_revision_ = revision;
  std::shared_ptr<const Board> last = std::move(board);
  const std::scoped_lock lock(mutex_);
  board_.swap(last);
}

void Watcher::look() {
  try {
    const std::optional<Time> newest = store_.newest();
    if (newest && judged_revision_ != store_.revision()) renew_board(*newest);
    if (const auto latest = board()) announce(tracker_.review(latest->round));
    health_.report("watch", "");
  } catch (const std::exception& error) {
    health_.report("watch", fmt::format("jobs are not being judged: {}", error.what()));
  }
  remind();
}

void Watcher::announce(const std::set<int64_t>& changed) {
  const Time now = store_.clock();
  std::vector<std::pair<Courier*, Courier::Letter>> letters;
  for (const int64_t id : changed) {
    Incident& incident = tracker_.incidents().at(id);
    log_(fmt::format("incident {} is {}: {}", id, incident.closed ? "closed" : "open",
                     incident.title()));
    for (const Alert& alert : update_alert(incident)) {
      for (Courier& courier : couriers_)
        letters.push_back(
            {&courier, {0, now, alert_body(courier.kind(), alert, incident, options_.site, now)}});
    }
    unsaved_.insert(id);
  }
  try {
    if (!unsaved_.empty() || spans_due_) {
      store_.transact([&](Database& database) {
        if (spans_due_) note_spans(database);
        for (const auto& [id, incident] : tracker_.incidents()) {
          if (unsaved_.contains(id)) save_incident(database, incident);
        }
        for (auto& [courier, letter] : letters) letter.id = courier->file(database, letter);
      });
    }
    unsaved_.clear();
    spans_due_ = false;
  } catch (const StoreError& error) {
    // A full disk stops no alert.
    health_.report("store", error.what());
    for (auto& [courier, letter] : letters) letter.id = 0;
  }
  {
    auto copy = copy_of(tracker_.incidents());
    const std::scoped_lock lock(mutex_);
    incidents_.swap(copy);
  }
  for (auto& [courier, letter] : letters) courier->send(std::move(letter));
}

// The store cannot tell by itself when a job ran that only exporters' labels name.
void Watcher::note_spans(Database& database) const {
  const auto latest = board();
  for (const Board::Entry& job : latest->jobs) {
    if (job.standing.state == JobState::kUnknown && job.diagnosis.period)
      Store::widen_span(database, job.diagnosis.job, *job.diagnosis.period);
  }
}

void Watcher::remind() {
  const Time now = store_.clock();
  if (now >= reminded_ && now - reminded_ < kSecondsBetweenReminders) return;
  reminded_ = now;
  spans_due_ = true;
  std::vector<std::string> bodies;
  for (const auto& [id, incident] : tracker_.incidents()) {
    if (!incident.closed) unsaved_.insert(id);
    if (incident.firing)
      bodies.push_back(
          alert_body(ReceiverKind::kAlertmanager, {incident.labels}, incident, options_.site, now));
  }
  for (Courier& courier : couriers_) {
    if (courier.kind() == ReceiverKind::kAlertmanager) courier.remind(bodies);
  }
}

std::shared_ptr<const Board> Watcher::board() const {
  const std::scoped_lock lock(mutex_);
  return board_;
}

std::shared_ptr<const std::vector<Incident>> Watcher::incidents() const {
  const std::scoped_lock lock(mutex_);
  return incidents_;
}

size_t Watcher::alerts_waiting() const {
  size_t waiting = 0;
  for (const Courier& courier : couriers_) waiting += courier.waiting();
  return waiting;
}

}  // namespace yg
