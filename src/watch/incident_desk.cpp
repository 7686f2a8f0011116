#include "watch/incident_desk.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "store/store_error.h"
#include "watch/incident_table.h"

namespace yg {
namespace {

// Alertmanager ends an alert that is not repeated within its resolve_timeout.
constexpr double kSecondsBetweenReminders = 30;

std::string duty_of(const Courier& courier) { return "alerts to " + courier.key(); }

// The store cannot tell by itself when a job ran that only exporters' labels name.
void note_spans(Database& database, const Board& board) {
  for (const Board::Entry& job : board.jobs) {
    if (job.standing.state == JobState::kUnknown && job.diagnosis.period)
      Store::widen_span(database, job.diagnosis.job, *job.diagnosis.period);
  }
}

}  // namespace

IncidentDesk::IncidentDesk(const std::vector<Receiver>& receivers, std::string site, Store& store,
                           Team* team, Health& health, Log log)
    : site_(std::move(site)), store_(store), team_(team), health_(health), log_(std::move(log)) {
  Database database = store.reader();
  read_stored(database);
  publish({});
  for (const Receiver& receiver : receivers) {
    Courier& courier = couriers_.emplace_back(receiver, store, health);
    if (team_ != nullptr) {
      team_->apply_for(duty_of(courier));
    } else {
      for (Courier::Letter& letter : courier.uncollected(database)) courier.send(std::move(letter));
    }
  }
}

void IncidentDesk::read_stored(Database& database) {
  constexpr size_t kAll = INT32_MAX;
  const Time newest = store_.newest().value_or(0);
  StoredIncidents stored =
      read_incidents(database, {newest - IncidentTracker::kSecondsToReopen, kForever}, kAll);
  for (const std::string& problem : stored.damage) {
    if (logged_damage_.insert(problem).second) log_(problem);
  }
  tracker_.adopt(std::move(stored.incidents), last_incident_id(database));
}

void IncidentDesk::review(const Board* board) {
  if (team_ != nullptr) {
    review_in_team(board);
  } else if (board != nullptr) {
    review_alone(*board);
  }
}

// The incidents in memory are the true ones, so a full disk stops no alert.
void IncidentDesk::review_alone(const Board& board) {
  const std::set<int64_t> changed = tracker_.review(board.round);
  Letters letters = write_alerts(changed);
  announce(changed);
  unsaved_.insert(changed.begin(), changed.end());
  try {
    if (!unsaved_.empty() || spans_due_) {
      store_.transact([&](Database& database) {
        if (spans_due_) note_spans(database, board);
        for (const auto& [id, incident] : tracker_.incidents()) {
          if (unsaved_.contains(id)) save_incident(database, incident);
        }
        for (auto& [courier, letter] : letters) letter.id = courier->file(database, letter);
      });
    }
    unsaved_.clear();
    spans_due_ = false;
  } catch (const StoreError& error) {
    health_.report("store", error.what());
    for (auto& [courier, letter] : letters) letter.id = 0;
  }
  publish(tracker_.touched());
  for (auto& [courier, letter] : letters) courier->send(std::move(letter));
}

// The stored incidents are the true ones. Servers take turns to read, change and save them with
// their alerts, so none opens what another has, and a kill leaves both or neither.
void IncidentDesk::review_in_team(const Board* board) {
  std::set<int64_t> changed;
  Letters collected;
  store_.transact_beside_writes([&](Database& database) {
    read_stored(database);
    if (board != nullptr) {
      Round round = board->round;
      // A lease may have moved while this server was slow or cut off.
      const std::set<std::string> held = team_->held_jobs(database);
      std::erase_if(round.jobs.value(),
                    [&](const std::string& job) { return !held.contains(job); });
      changed = tracker_.review(round);
      for (const auto& [courier, letter] : write_alerts(changed)) courier->file(database, letter);
      for (const int64_t id : tracker_.touched())
        save_incident(database, tracker_.incidents().at(id));
    }
    for (Courier& courier : couriers_) {
      if (!team_->has_duty(duty_of(courier))) {
        courier.stand_down();
        continue;
      }
      for (Courier::Letter& letter : courier.uncollected(database))
        collected.emplace_back(&courier, std::move(letter));
    }
  });
  announce(changed);
  std::set<int64_t> all;
  for (const auto& [id, incident] : tracker_.incidents()) all.insert(id);
  publish(all);
  for (auto& [courier, letter] : collected) courier->send(std::move(letter));
  if (board != nullptr && std::exchange(spans_due_, false))
    store_.transact([&](Database& database) { note_spans(database, *board); });
}

IncidentDesk::Letters IncidentDesk::write_alerts(const std::set<int64_t>& changed) {
  const Time now = store_.clock();
  Letters letters;
  for (const int64_t id : changed) {
    Incident& incident = tracker_.incidents().at(id);
    for (const Alert& alert : update_alert(incident)) {
      for (Courier& courier : couriers_)
        letters.push_back(
            {&courier, {0, now, alert_body(courier.kind(), alert, incident, site_, now)}});
    }
  }
  return letters;
}

void IncidentDesk::announce(const std::set<int64_t>& changed) {
  for (const int64_t id : changed) {
    const Incident& incident = tracker_.incidents().at(id);
    log_(fmt::format("incident {} is {}: {}", id, incident.closed ? "closed" : "open",
                     incident.title()));
  }
}

// Only those that changed are copied, since each holds its jobs' whole diagnoses.
void IncidentDesk::publish(const std::set<int64_t>& changed) {
  const std::shared_ptr<const IncidentList> before = incidents();
  auto list = std::make_shared<IncidentList>();
  for (const auto& [id, incident] : tracker_.incidents()) {
    const auto known =
        std::ranges::lower_bound(*before, id, {}, [](const auto& one) { return one->id; });
    const bool same = known != before->end() && (*known)->id == id && !changed.contains(id);
    list->push_back(same ? *known : std::make_shared<const Incident>(incident));
  }
  const std::scoped_lock lock(mutex_);
  incidents_ = std::move(list);
}

void IncidentDesk::remind() {
  const Time now = store_.clock();
  if (now >= reminded_ && now - reminded_ < kSecondsBetweenReminders) return;
  reminded_ = now;
  spans_due_ = true;
  std::vector<std::string> bodies;
  // Not the tracker's, which a transaction that failed may have left ahead of the store.
  for (const auto known = incidents(); const auto& incident : *known) {
    if (!incident->closed && team_ == nullptr) unsaved_.insert(incident->id);
    if (incident->firing)
      bodies.push_back(
          alert_body(ReceiverKind::kAlertmanager, {incident->labels}, *incident, site_, now));
  }
  for (Courier& courier : couriers_) {
    const bool ours = team_ == nullptr || team_->has_duty(duty_of(courier));
    if (ours && courier.kind() == ReceiverKind::kAlertmanager) courier.remind(bodies);
  }
}

std::set<std::string> IncidentDesk::suffering() const {
  std::set<std::string> jobs;
  for (const auto known = incidents(); const auto& incident : *known) {
    for (const Victim& victim : incident->victims) {
      if (!incident->closed && victim.outcome.empty()) jobs.insert(victim.job);
    }
  }
  return jobs;
}

std::shared_ptr<const IncidentList> IncidentDesk::incidents() const {
  const std::scoped_lock lock(mutex_);
  return incidents_;
}

size_t IncidentDesk::alerts_waiting() const {
  size_t waiting = 0;
  for (const Courier& courier : couriers_) waiting += courier.waiting();
  return waiting;
}

}  // namespace yg
