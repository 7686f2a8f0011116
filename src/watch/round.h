#pragma once

// What one look at every running job found.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "watch/incident.h"

namespace yg {

// A job that is in trouble now.
struct Sighting {
  Victim victim;
  // Best first.
  std::vector<Blame> blames;
  // Among those of the blames.
  std::set<std::string> drained_hosts;
};

// A job that is not.
enum class Calm : uint8_t {
  // Its trouble was seen to end.
  kRecovered,
  kEnded,
  // It shows no change of pace, which may only mean that its healthy past is out of sight.
  kSteady,
  // It runs, by the scheduler's word, and nothing shows how.
  kObscured,
  kUnknown,
};

struct Round {
  // The time that was looked at. It ends with the newest data.
  Interval period;
  // The data is too old to be news.
  bool stale = false;
  std::vector<Sighting> sightings;
  std::map<std::string, Calm> calm;
  // Samples may be missing, so it neither moves an incident's blame nor gives up on a job.
  bool partial = false;
  // The jobs that it was about, where other servers look at the rest.
  std::optional<std::set<std::string>> jobs;

  [[nodiscard]] bool is_about(const std::string& job) const { return !jobs || jobs->contains(job); }
};

}  // namespace yg
