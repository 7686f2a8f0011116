#include "watch/tracker.h"

#include <algorithm>
#include <utility>

namespace yg {
namespace {

// A round may catch a scrape half arrived.
constexpr int kRoundsToBelieve = 2;
// Counters lag behind steps, so a loss with no cause waits a little for one.
constexpr int kRoundsWithoutCause = 4;
constexpr double kSecondsUntilUnseen = 1800;
constexpr double kSecondsOnSchedulersWord = 86400;
// For a fault that has come back before.
constexpr double kSecondsToTrustRecovery = 600;
// With less healthy pace than this in sight, a lasting loss looks like none.
constexpr double kLeastBaseline = 900;

Victim* victim_in(Incident& incident, const std::string& job) {
  const auto found = std::ranges::find(incident.victims, job, &Victim::job);
  return found == incident.victims.end() ? nullptr : &*found;
}

bool began_out_of_sight(const Victim& victim, const Round& round) {
  return victim.onset && *victim.onset < round.period.from + kLeastBaseline;
}

bool is_on_drained_host(const Blame& blame, const Sighting& sighting) {
  return sighting.drained_hosts.contains(blame.host);
}

bool rests_on_old_data(const Incident& incident, const Sighting& sighting, const Round& round) {
  // Once others' data is fresh, a job of which only old data came seems hung.
  const bool still_old = incident.from_old_data && sighting.victim.verdict != Verdict::kDegraded;
  return (round.stale && !incident.firing) || still_old;
}

bool is_wider(const Blame& blame, const Blame& than) {
  return std::ranges::find_first_of(than.above, blame.same) != than.above.end();
}

// Servers that see one fault from several jobs would otherwise take turns to name it. Of views that
// are as wide, that of the first job stands.
bool is_blamed_elsewhere(const Incident& incident, const Blame& blame, const Round& round) {
  bool first = true;
  for (const Victim& victim : incident.victims) {
    if (!victim.outcome.empty()) continue;
    if (!round.is_about(victim.job) && (first || is_wider(incident.blame, blame))) return true;
    first = false;
  }
  return false;
}

void extend_cost(Victim& victim, Time now) {
  const std::optional<double> rate = victim.gpu_hours_per_hour();
  if (rate && victim.lost_gpu_hours)
    *victim.lost_gpu_hours += *rate * std::max(0.0, now - victim.seen) / 3600;
  victim.seen = now;
}

}  // namespace

IncidentTracker::IncidentTracker(std::vector<Incident> known, int64_t last_id) {
  adopt(std::move(known), last_id);
}

void IncidentTracker::adopt(std::vector<Incident> known, int64_t last_id) {
  last_id_ = last_id;
  incidents_.clear();
  for (Incident& incident : known) incidents_.emplace(incident.id, std::move(incident));
}

int IncidentTracker::count_streak(const std::string& job, const std::string& finding) {
  const std::string key = job + '\n' + finding;
  const auto last = last_streaks_.find(key);
  return streaks_[key] = last == last_streaks_.end() ? 1 : last->second + 1;
}

std::vector<Incident*> IncidentTracker::open_incidents_of(const std::string& job) {
  std::vector<Incident*> found;
  for (auto& [id, incident] : incidents_) {
    const Victim* const victim = victim_in(incident, job);
    if (!incident.closed && victim != nullptr && victim->outcome.empty())
      found.push_back(&incident);
  }
  return found;
}

Incident* IncidentTracker::incident_for(const Blame& blame, const std::string& job, bool open) {
  for (auto& [id, incident] : incidents_) {
    if (incident.closed.has_value() == open) continue;
    const bool unexplained_again = blame.entity.empty() && incident.blame.entity.empty() &&
                                   victim_in(incident, job) != nullptr;
    // Once it has closed, another kind of fault in that place is news.
    const bool same_fault =
        incident.blame.is_akin(blame) && (open || incident.blame.kind == blame.kind);
    if (unexplained_again || same_fault) return &incident;
  }
  return nullptr;
}

void IncidentTracker::take(const Sighting& sighting, const Round& round) {
  const std::string& job = sighting.victim.job;
  std::vector<Blame> news = sighting.blames;
  if (news.empty()) news.emplace_back();
  const Blame best = news.front();
  std::vector<Incident*> outdated;
  bool announced = false;
  for (Incident* const own : open_incidents_of(job)) {
    // Two faults at once may trade places, and evidence may fade: neither is news.
    const auto akin = [&](const Blame& blame) {
      return blame.entity.empty() || blame.is_akin(own->blame);
    };
    const auto kept = std::ranges::find_if(sighting.blames, akin);
    if (kept == sighting.blames.end() && !sighting.blames.empty()) {
      outdated.push_back(own);
      continue;
    }
    std::erase_if(news, akin);
    enter(*own, sighting, kept == sighting.blames.end() ? best : *kept, round);
    announced = announced || own->quiet.empty();
  }
  bool undecided = false;
  for (const Blame& blame : news) {
    // Beside a fault that somebody has been told of, another counts if it needs a drain of its own.
    if (announced && !blame.action.drain) continue;
    announced = announced || !is_on_drained_host(blame, sighting);
    if (count_streak(job, "suffers from " + blame.entity) <
        (blame.entity.empty() ? kRoundsWithoutCause : kRoundsToBelieve)) {
      undecided = true;
      continue;
    }
    open_for(blame, outdated.empty() ? nullptr : outdated.back(), sighting, round);
    if (!outdated.empty()) outdated.pop_back();
  }
  for (Incident* const own : outdated) {
    if (undecided || count_streak(job, "is rid of " + own->blame.entity) < kRoundsWithoutCause)
      continue;
    victim_in(*own, job)->outcome = "merged";
    changed_.insert(own->id);
  }
}

void IncidentTracker::open_for(const Blame& blame, Incident* outdated, const Sighting& sighting,
                               const Round& round) {
  const std::string& job = sighting.victim.job;
  Incident* home = incident_for(blame, job, true);
  // Another cause for the same loss corrects the incident, unless other jobs bear out the old one.
  if (home == nullptr && outdated != nullptr && outdated->victims.size() == 1) home = outdated;
  if (home == nullptr) home = incident_for(blame, job, false);
  if (home == nullptr) {
    ++last_id_;
    home = &incidents_.emplace(last_id_, Incident{.id = last_id_, .opened = round.period.to})
                .first->second;
  }
  if (outdated != nullptr && outdated != home) {
    victim_in(*outdated, job)->outcome = "merged";
    changed_.insert(outdated->id);
  }
  if (std::exchange(home->closed, std::nullopt)) home->reopened = true;
  changed_.insert(home->id);
  enter(*home, sighting, blame, round);
}

void IncidentTracker::enter(Incident& incident, const Sighting& sighting, const Blame& blame,
                            const Round& round) {
  Victim* victim = victim_in(incident, sighting.victim.job);
  Victim latest = sighting.victim;
  if (victim == nullptr) {
    victim = &incident.victims.emplace_back();
  } else if (victim->outcome.empty() && began_out_of_sight(*victim, round)) {
    // The round sees only the last of the loss.
    extend_cost(*victim, round.period.to);
    latest.onset = victim->onset;
    latest.lost_gpu_hours = std::max(latest.lost_gpu_hours, victim->lost_gpu_hours);
  }
  if (victim->verdict != latest.verdict) changed_.insert(incident.id);
  // What explained it once is the evidence to keep.
  if (blame.entity.empty() && !incident.blame.entity.empty()) latest.diagnosis = victim->diagnosis;
  *victim = std::move(latest);
  incident.updated = round.period.to;
  touched_.insert(incident.id);

  // Of several jobs' views of one fault, the widest stands.
  const bool first_of_round =
      blamed_.insert(incident.id).second && !is_blamed_elsewhere(incident, blame, round);
  if (!first_of_round && !is_wider(blame, incident.blame)) return;
  if (blame.entity.empty() && !incident.blame.entity.empty()) return;
  const bool drained = is_on_drained_host(blame, sighting);
  incident.from_old_data = !drained && rests_on_old_data(incident, sighting, round);
  const std::string quiet = drained                  ? blame.host + " is drained already"
                            : incident.from_old_data ? "its data was over an hour old when it came"
                                                     : "";
  if (blame.entity != incident.blame.entity || quiet != incident.quiet)
    changed_.insert(incident.id);
  incident.blame_moved |= blame.entity != incident.blame.entity && !blame.is_akin(incident.blame);
  incident.blame = blame;
  incident.quiet = quiet;
}

void IncidentTracker::settle(Incident& incident, Victim& victim, const Round& round) {
  const auto found = round.calm.find(victim.job);
  const Calm calm = found == round.calm.end() ? Calm::kUnknown : found->second;
  const bool may_be_slow_still = calm == Calm::kSteady && victim.verdict == Verdict::kDegraded &&
                                 began_out_of_sight(victim, round);
  if (may_be_slow_still) {
    extend_cost(victim, round.period.to);
    incident.updated = round.period.to;
    touched_.insert(incident.id);
    return;
  }
  const bool unseen = calm == Calm::kUnknown || calm == Calm::kObscured;
  double patience = incident.reopened && calm != Calm::kEnded ? kSecondsToTrustRecovery : 0;
  if (unseen)
    patience =
        calm == Calm::kObscured || round.partial ? kSecondsOnSchedulersWord : kSecondsUntilUnseen;
  if (patience > 0 && round.period.to - victim.seen < patience) return;
  const std::string outcome = unseen ? "unseen" : calm == Calm::kEnded ? "ended" : "recovered";
  if (count_streak(victim.job, outcome) < kRoundsToBelieve) return;
  victim.outcome = outcome;
  changed_.insert(incident.id);
}

std::set<int64_t> IncidentTracker::review(const Round& round) {
  const Time now = round.period.to;
  std::erase_if(incidents_, [&](const auto& entry) {
    return entry.second.closed.value_or(now) < now - kSecondsToReopen;
  });
  last_streaks_ = std::exchange(streaks_, {});
  blamed_.clear();
  touched_.clear();
  std::set<std::string_view> sighted;
  for (const Sighting& sighting : round.sightings) {
    const std::string& job = sighting.victim.job;
    if (!round.is_about(job)) continue;
    if (round.partial && !open_incidents_of(job).empty()) {
      take({sighting.victim}, round);
    } else {
      take(sighting, round);
    }
    sighted.insert(job);
  }
  for (auto& [id, incident] : incidents_) {
    if (incident.closed) continue;
    for (Victim& victim : incident.victims) {
      if (victim.outcome.empty() && round.is_about(victim.job) && !sighted.contains(victim.job))
        settle(incident, victim, round);
    }
    if (!incident.worst().outcome.empty())
      incident.closed = incident.updated = std::max(now, incident.opened);
  }
  touched_.insert(changed_.begin(), changed_.end());
  return std::exchange(changed_, {});
}

}  // namespace yg
