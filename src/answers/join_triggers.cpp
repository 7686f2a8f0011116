#include "answers/join_triggers.h"

#include <algorithm>

#include "ingest/placement.h"
#include "model/agent_series.h"

namespace yg {
namespace {

// How many of the moments have passed at which a join may take a job's labels to have ended.
int lapse_of(const Series& series, Time newest) {
  const double scrapes = (newest - series.seen().to) / series.interval();
  return (scrapes > kScrapesToUnlabelled ? 1 : 0) + (scrapes > kScrapesToLapsed ? 1 : 0);
}

}  // namespace

JoinTriggers::JoinTriggers(const SeriesStore& series, const Catalog& catalog) {
  const auto gives_events = [](const MetricRule& rule) {
    return rule.signal == "xid" || rule.signal == "sxid" || rule.signal == "sxid_non_fatal";
  };
  for (const Metric* metric : series.metrics()) {
    const auto rules = catalog.rules_for(metric->name);
    if (!rules.empty()) signals_.push_back(metric);
    if (std::ranges::any_of(rules, gives_events) || metric->name == agent_series::kLook ||
        metric->name == agent_series::kDropped)
      telling_.push_back(metric);
  }
  changes_ = changes();
}

void JoinTriggers::note_jobs(const Snapshot& snapshot) {
  for (const Job& job : snapshot.jobs) {
    if (job.last_label != nullptr && job.period().to == kForever)
      labels_.emplace_back(job.last_label, lapse_of(*job.last_label, snapshot.signals.period().to));
  }
}

uint64_t JoinTriggers::changes() const {
  uint64_t sum = 0;
  for (const Metric* metric : telling_) sum += metric->changes.load(std::memory_order_relaxed);
  return sum;
}

Time JoinTriggers::newest_sample() const {
  Time newest = -kForever;
  for (const Metric* metric : signals_)
    newest = std::max(newest, metric->newest.load(std::memory_order_relaxed));
  return newest;
}

bool JoinTriggers::have_fired() const {
  const Time newest = newest_sample();
  return changes() != changes_ || std::ranges::any_of(labels_, [&](const auto& label) {
           return lapse_of(*label.first, newest) > label.second;
         });
}

}  // namespace yg
