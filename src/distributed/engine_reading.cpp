#include "distributed/engine_reading.h"

#include <algorithm>

namespace yg {

std::vector<std::string> gaps_in(const remote::QueryApi& api, const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& error) {
    return {std::string("samples could not be read: ") + error.what()};
  }
  return api.gaps();
}

std::vector<const Job*> jobs_named(const Snapshot& snapshot, const std::set<std::string>& ids) {
  const auto is_asked = [&](const std::string& name) { return ids.contains(name); };
  std::vector<const Job*> jobs;
  for (const Job& job : snapshot.jobs) {
    if (is_asked(job.id) || std::ranges::any_of(job.aliases, is_asked)) jobs.push_back(&job);
  }
  return jobs;
}

std::set<std::string> written_names_of(std::span<const Job* const> jobs) {
  std::set<std::string> names;
  for (const Job* const job : jobs) {
    names.insert(job->id);
    names.insert(job->aliases.begin(), job->aliases.end());
  }
  return names;
}

}  // namespace yg
