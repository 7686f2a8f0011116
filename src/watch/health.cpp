#include "watch/health.h"

#include "model/clock.h"

namespace yg {

void Health::report(const std::string& name, const std::string& problem) {
  constexpr double kSecondsBetweenLines = 60;
  const Time now = wall_clock();
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.try_emplace(name, Entry{{name, "", now}}).first->second;
  if (problem.empty() != entry.part.problem.empty()) entry.part.since = now;
  entry.part.problem = problem;
  entry.part.checked = now;
  // A part that fails on every other try would otherwise fill the log.
  if (problem == entry.logged || (!problem.empty() && now - entry.logged_at < kSecondsBetweenLines))
    return;
  log_(name + ": " + (problem.empty() ? "well again" : problem));
  entry.logged = problem;
  if (!problem.empty()) entry.logged_at = now;
}

void Health::forget(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(name);
}

std::vector<Health::Part> Health::parts() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Part> parts;
  parts.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) parts.push_back(entry.part);
  return parts;
}

}  // namespace yg
