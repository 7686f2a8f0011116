#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "watch/round.h"

namespace yg {

// Turns rounds into incidents that open, are updated and close. It does no input or output.
class IncidentTracker {
 public:
  // A fault that comes back this soon is the same incident.
  static constexpr double kSecondsToReopen = 1800;

  IncidentTracker(std::vector<Incident> known, int64_t last_id);

  // Takes these in place of its own, as other servers have left them.
  void adopt(std::vector<Incident> known, int64_t last_id);

  // Returns the ids of those that changed in more than their figures.
  std::set<int64_t> review(const Round& round);

  // The ids of all that the last review changed in any way.
  [[nodiscard]] const std::set<int64_t>& touched() const { return touched_; }

  // The open ones, and those that may yet be reopened.
  [[nodiscard]] std::map<int64_t, Incident>& incidents() { return incidents_; }

 private:
  // For how many rounds in a row this has been found of the job.
  int count_streak(const std::string& job, const std::string& finding);
  std::vector<Incident*> open_incidents_of(const std::string& job);
  Incident* incident_for(const Blame& blame, const std::string& job, bool open);
  void take(const Sighting& sighting, const Round& round);
  void open_for(const Blame& blame, Incident* outdated, const Sighting& sighting,
                const Round& round);
  void enter(Incident& incident, const Sighting& sighting, const Blame& blame, const Round& round);
  void settle(Incident& incident, Victim& victim, const Round& round);

  std::map<int64_t, Incident> incidents_;
  int64_t last_id_ = 0;
  std::map<std::string, int> streaks_;
  std::map<std::string, int> last_streaks_;
  std::set<int64_t> touched_;
  std::set<int64_t> changed_;
  // Those whose blame a sighting of this round has set.
  std::set<int64_t> blamed_;
};

}  // namespace yg
