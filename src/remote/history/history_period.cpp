#include "remote/history/history_period.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/clock.h"
#include "remote/history/metric_kinds.h"
#include "remote/history/selection.h"

namespace yg::remote {
namespace {

constexpr double kHour = 3600;
// What ended a job shows in the scrapes after it, and a counter's first rate needs one before.
constexpr double kMargin = 300;
constexpr double kDepthOfJob = 24 * kHour;
constexpr double kDepthOfCluster = kHour;
// Before a window, for the healthy pace and the fault's start.
constexpr double kLeadOfJob = 6 * kHour;
// After its last line, for a job whose end no scheduler gives. Longer than NCCL's watchdog.
constexpr double kAfterLastLine = kHour;
constexpr double kLongestSearch = 2 * 366 * 24 * kHour;

// When the files say that it ran: open-ended if it still does, and empty if they do not say.
Interval life_in_files(const Job& job) {
  const Attempt& last = job.attempts.back();
  if (last.scheduled && std::isfinite(job.period().from)) return job.period();
  Interval life = kNever;
  for (const auto& [source, run] : job.steps.runs()) life.widen_to(period_of(run));
  const auto note = [&](std::optional<Time> time) {
    if (time) life.widen_to(*time);
  };
  for (const JobEvent& event : job.events) note(event.time);
  for (const CollectiveDump& dump : job.dumps) {
    for (const auto& call : dump.calls) note(call.created);
  }
  return {life.from, life.to + kAfterLastLine};
}

Interval life_in_files(const Snapshot& known, const HistoryRequest& request) {
  if (!request.job.empty()) {
    const Job* job = known.find_job(request.job, request.at.value_or(kForever));
    return job == nullptr ? kNever : life_in_files(*job);
  }
  Interval life = kNever;
  for (const Job& job : known.jobs) life.widen_to(life_in_files(job));
  return life;
}

// Selectors of one metric each, whose samples show when there is data.
class Probes {
 public:
  Probes(QueryApi& api, std::vector<std::string> selectors)
      : api_(api), selectors_(std::move(selectors)) {}

  [[nodiscard]] bool any_in(Interval period) const {
    bool found = false;
    for (const std::string& selector : selectors_) {
      if (!found) api_.each_series(selector, period, [&](const text::Json&) { found = true; });
    }
    return found;
  }

  // The index is cheap to ask but coarse, so samples are opened only in the last hours.
  [[nodiscard]] Time last_in(Interval period) const {
    constexpr int kHoursOfDoubt = 50;
    Interval last{period.to, period.to};
    for (double length = kHour; last.empty() || !any_in(last); length *= 4) {
      if (last.from <= period.from) return -kForever;
      last = {std::max(period.from, last.from - length), last.from};
    }
    while (last.length() > kHour) {
      const Time middle = std::floor(last.to - last.length() / 2);
      (any_in({middle, last.to}) ? last.from : last.to) = middle;
    }
    for (int hour = 0; hour < kHoursOfDoubt && last.to > period.from; ++hour, last.to -= kHour) {
      Time newest = -kForever;
      for (const std::string& selector : selectors_)
        newest = std::max(newest, api_.last_sample(selector, {last.to - kHour, last.to}));
      if (std::isfinite(newest)) return newest;
    }
    return -kForever;
  }

  // Not after the first sample.
  [[nodiscard]] Time first_in(Interval period) const {
    while (period.length() > kMargin) {
      const Time middle = std::floor(period.to - period.length() / 2);
      (any_in({period.from, middle}) ? period.to : period.from) = middle;
    }
    return period.from;
  }

 private:
  QueryApi& api_;
  std::vector<std::string> selectors_;
};

std::vector<std::string> probes_of_cluster(const MetricKinds& kinds, const Catalog& catalog) {
  std::vector<std::string> metrics = kinds.gpu_rolls;
  // Hosts go on where their GPUs' exporter has died.
  const std::vector<std::string> all = kinds.all();
  const auto other = std::ranges::find_if(all, [&](const std::string& metric) {
    return catalog.rules_for(metric).empty() || metric.starts_with("node_memory_");
  });
  if (other != all.end()) metrics.push_back(*other);
  if (metrics.empty() && !all.empty()) metrics.push_back(all.front());
  std::vector<std::string> selectors;
  selectors.reserve(metrics.size());
  for (const std::string& metric : metrics)
    selectors.push_back(Selection{{metric}}.selectors().front());
  return selectors;
}

// GPU series that are labelled with the job, or with a pod whose name starts as the job's does.
std::vector<std::string> probes_of_job(const MetricKinds& kinds, const Catalog& catalog,
                                       std::string_view job) {
  const size_t dot = job.find('.');
  const std::string pods = literal_pattern(job.substr(dot + 1)) + "(-.*)?";
  std::vector<std::string> selectors;
  for (const std::string& metric : kinds.gpu_rolls) {
    const auto add = [&](const std::string& filters) {
      selectors.push_back(Selection{{metric}, filters}.selectors().front());
    };
    const Exporter& exporter = exporter_of_metric(catalog, metric);
    for (const std::string& label : labels_in_role(exporter, LabelRole::kJob))
      add(matcher(label, "=", job));
    for (const std::string& label : labels_in_role(exporter, LabelRole::kPod)) {
      if (dot == std::string_view::npos) {
        add(matcher(label, "=~", pods));
        continue;
      }
      for (const std::string& space : labels_in_role(exporter, LabelRole::kNamespace))
        add(matcher(label, "=~", pods) + matcher(space, "=", job.substr(0, dot)));
    }
  }
  return selectors;
}

std::string utc(Time time) { return TimeZone().format(time, "%Y-%m-%dT%H:%M:%SZ"); }

}  // namespace

HistoryPeriod find_period(QueryApi& api, const Snapshot& known, const HistoryRequest& request) {
  const bool of_job = !request.job.empty();
  const Interval life = life_in_files(known, request);
  const bool dated = life.from <= life.to;
  // Of the whole cluster, files only say where to look when no time is given.
  const bool bounded = dated && (of_job || !request.at);
  const Time end = std::min({request.at.value_or(kForever), wall_clock() + kMargin,
                             bounded ? life.to + kMargin : kForever});
  Interval searched{bounded ? life.from - kMargin : end - kLongestSearch, end};
  if (searched.empty()) {
    throw InputError(
        fmt::format("the job starts at {}, which is after {}. Check --at and --timezone.",
                    utc(life.from), utc(end)));
  }

  double depth = of_job ? kDepthOfJob : kDepthOfCluster;
  if (request.window) depth = *request.window + (of_job ? kLeadOfJob : kDepthOfCluster);
  // Recent data is the usual case, and some servers refuse to list the names of years.
  MetricKinds kinds =
      MetricKinds::on(api, *known.catalog, searched.clipped_to({end - kDepthOfJob, end}));
  if (kinds.of_hosts.empty()) kinds = MetricKinds::on(api, *known.catalog, searched);

  const Probes labelled(api, of_job && !dated ? probes_of_job(kinds, *known.catalog, request.job)
                                              : std::vector<std::string>());
  Time newest = labelled.last_in(searched);
  const bool by_labels = std::isfinite(newest);
  if (!by_labels) newest = Probes(api, probes_of_cluster(kinds, *known.catalog)).last_in(searched);
  if (!std::isfinite(newest)) {
    throw InputError(fmt::format(
        "{} has no sample of a metric in the catalogue from {} to {}. Check its retention, the "
        "tenant and --timezone.",
        api.name(), utc(searched.from), utc(searched.to)));
  }

  HistoryPeriod period{.at = request.at, .newest = newest};
  if (request.before_newest) period.at = newest - *request.before_newest;
  const Time last = std::min(newest, period.at.value_or(kForever));
  period.to_read = {last - depth, std::min(last + kMargin, end + (period.at ? kMargin : 0))};
  if (by_labels) searched.from = labelled.first_in({last - depth - 2 * kMargin, last}) - kMargin;
  if (of_job && (dated || by_labels) && searched.from < last - depth - kMargin && !request.window) {
    request.warn(
        fmt::format("only the samples of the job's last {} are read; --window asks for more",
                    describe_duration(depth)));
  }
  period.to_read.from = std::max(period.to_read.from, searched.from);
  return period;
}

}  // namespace yg::remote
