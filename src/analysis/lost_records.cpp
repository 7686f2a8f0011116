#include "analysis/lost_records.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <set>

#include "ingest/matched_collectives.h"
#include "model/in_job.h"
#include "model/quantity.h"

namespace yg {

std::optional<BlindSpot> find_lost_records(const Scope& scope) {
  boost::unordered_flat_set<int> timed;
  for (const Heartbeat* one : facts_of<Heartbeat>(*scope.job)) {
    if (!one->phase.starts_with(beat::kOfPlugin)) timed.insert(one->rank);
  }
  if (timed.empty()) return std::nullopt;
  double lost = 0;
  std::set<int> ranks;
  for (const auto& [source, run] : scope.job->steps.runs()) {
    if (source.from_log || !timed.contains(source.rank)) continue;
    // As many records as steps.
    if (run.empty() || run.back().step - run.front().step + 1 == std::ssize(run)) continue;
    for (size_t i = 1; i < run.size(); ++i) {
      const RankStep& step = run[i];
      // A job may number its steps by twos, and then no time is missing.
      const double unseen = step.end - step.seconds - run[i - 1].end;
      const int64_t skipped = step.step - run[i - 1].step - 1;
      if (skipped <= 0 || !(unseen > 0.5 * step.seconds) || !scope.period.contains(run[i - 1].end))
        continue;
      lost += static_cast<double>(skipped);
      ranks.insert(source.rank);
    }
  }
  if (ranks.empty()) return std::nullopt;
  const std::string others = ranks.size() > 1 ? fmt::format(" and {} more", ranks.size() - 1) : "";
  return BlindSpot{"lost-records",
                   fmt::format("{} of rank {}{}, which never arrived",
                               describe_count(lost, "step record"), *ranks.begin(), others),
                   "Look for a full disk or an unreachable server in the job's standard error and "
                   "the agent's log."};
}

}  // namespace yg
