#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ingest/joins.h"
#include "ingest/placement.h"
#include "ingest/pod_jobs.h"
#include "model/failed_transfer.h"

namespace yg {
namespace {

constexpr std::string_view kUnnamedJob = "unnamed";
// A requeue gives a job a new submit time, at the end of its last attempt.
constexpr double kRequeueSeconds = 300;

bool continues(const JobRecord& earlier, const JobRecord& later) {
  if (!earlier.submit || !later.submit || earlier.submit == later.submit) return true;
  return !earlier.end || *later.submit <= *earlier.end + kRequeueSeconds;
}

// Two files may tell of one attempt, at different times and in different detail.
void merge_record(JobRecord& known, const JobRecord& more) {
  if (more.state > known.state) {
    known.state = more.state;
    known.state_text = more.state_text;
    known.end = more.end;
  }
  if (!known.end && more.state == known.state) known.end = more.end;
  if (known.hosts.empty()) known.hosts = more.hosts;
  if (!known.gpu_count) known.gpu_count = more.gpu_count;
  if (!known.submit) known.submit = more.submit;
  if (known.gpu_indices.empty()) known.gpu_indices = more.gpu_indices;
  if (known.name.empty()) known.name = more.name;
  if (known.user.empty()) known.user = more.user;
  if (known.account.empty()) known.account = more.account;
  known.aliases.insert(known.aliases.end(), more.aliases.begin(), more.aliases.end());
}

// The attempts of each job, from records in order of id and start.
std::vector<std::vector<JobRecord>> group_attempts(std::span<const JobRecord> records) {
  std::vector<std::vector<JobRecord>> jobs;
  for (const JobRecord& record : records) {
    JobRecord* last = jobs.empty() ? nullptr : &jobs.back().back();
    if (last == nullptr || last->id != record.id || !continues(*last, record)) {
      jobs.push_back({record});
    } else if (last->start == record.start || !last->start) {
      JobRecord merged = record;
      merge_record(merged, *last);
      *last = std::move(merged);
    } else {
      jobs.back().push_back(record);
    }
  }
  return jobs;
}

Job& add_job(std::string_view id, Snapshot& snapshot) {
  const std::string public_id = entity_id(EntityKind::kJob, {id});
  Job& job = snapshot.jobs.emplace_back();
  job.id = id;
  job.entity = snapshot.graph.intern(public_id + ' ' + std::to_string(snapshot.jobs.size()),
                                     {EntityKind::kJob, public_id, job.id});
  return job;
}

Attempt& add_attempt(Job& job, Interval period, Graph& graph) {
  const EntityRef entity =
      graph.intern(EntityKind::kAttempt, std::to_string(job.attempts.size()), job.entity);
  return job.attempts.emplace_back(Attempt{.entity = entity, .period = period});
}

void add_scheduled_attempt(Job& job, const JobRecord& record, Graph& graph) {
  const bool open = record.state == JobState::kRunning || record.state == JobState::kPending;
  const Time start = record.start.value_or(-kForever);
  if (!job.attempts.empty()) {
    Time& previous_end = job.attempts.back().period.to;
    previous_end = std::min(previous_end, start);
  }
  Attempt& attempt =
      add_attempt(job, {start, open ? kForever : record.end.value_or(kForever)}, graph);
  attempt.state = record.state;
  attempt.state_text = record.state_text;
  attempt.gpus = record.gpu_count;
  attempt.scheduled = true;
  job.aliases.insert(job.aliases.end(), record.aliases.begin(), record.aliases.end());
  job.name = record.name;
  job.user = record.user;
  job.account = record.account;
}

// With each pod's job filled in.
std::vector<JobLabel> name_pod_jobs(std::span<const JobLabel> labels,
                                    std::span<const PodRecord> pods) {
  std::vector<JobLabel> named;
  for (JobLabel label : labels) {
    if (label.job.empty()) {
      label.job = job_of_pod(label.pod_namespace, label.pod, pods);
    } else {
      label.pod.clear();
    }
    if (!label.job.empty()) named.push_back(std::move(label));
  }
  return named;
}

// A job's own files, and people, leave the namespace out. This gives the whole id where only one
// namespace has a job of that name, and no scheduler has one that is called just so.
std::map<std::string, std::string> ids_by_short_name(const Observed& observed,
                                                     std::span<const JobLabel> labels) {
  std::set<std::string> ids;
  for (const JobLabel& label : labels) {
    if (!label.pod.empty()) ids.insert(label.job);
  }
  for (const PodRecord& pod : observed.pods) {
    if (!pod.owner.empty()) ids.insert(pod.name_space + '.' + pod.owner);
  }
  std::map<std::string, std::string> by_name;
  for (const std::string& id : ids) {
    const auto [place, added] = by_name.try_emplace(id.substr(id.find('.') + 1), id);
    if (!added) place->second.clear();
  }
  for (const JobRecord& job : observed.jobs) by_name.erase(job.id);
  std::erase_if(by_name, [](const auto& entry) { return entry.second.empty(); });
  return by_name;
}

// Whether the steps that name no job ran on hosts of which the only named job has none.
bool nameless_ran_elsewhere(const Observed& observed, Identities& identities) {
  std::set<EntityRef> named;
  std::set<EntityRef> nameless;
  for (const JobRecord& job : observed.jobs) {
    for (const std::string& host : job.hosts) named.insert(identities.host(host));
  }
  for (const auto& [id, table] : observed.steps) {
    for (const auto& [source, run] : table.runs()) {
      if (!source.host.empty())
        (id.empty() ? nameless : named).insert(identities.host(source.host));
    }
  }
  return !named.empty() && !nameless.empty() &&
         std::ranges::none_of(nameless, [&](EntityRef host) { return named.contains(host); });
}

std::string owner_of_nameless(const Observed& observed, std::span<const JobLabel> labels,
                              std::string_view default_job, Identities& identities) {
  if (!default_job.empty()) return std::string(default_job);
  std::set<std::string> ids;
  for (const JobRecord& job : observed.jobs) ids.insert(job.id);
  for (const auto& [id, table] : observed.steps) ids.insert(id);
  ids.erase("");
  if (ids.empty()) {
    for (const JobLabel& label : labels) ids.insert(label.job);
  }
  const bool one_owner = ids.size() == 1 && observed.steps.contains("")
                             ? !nameless_ran_elsewhere(observed, identities)
                             : ids.size() == 1;
  return one_owner ? *ids.begin() : std::string(kUnnamedJob);
}

class JobJoiner {
 public:
  JobJoiner(Identities& identities, Snapshot& snapshot)
      : identities_(identities), snapshot_(snapshot) {}

  void add_scheduled(std::span<const JobRecord> records) {
    // A host's GPUs must all be there before any job is placed on it.
    for (const JobRecord& record : records) {
      for (const auto& [host, indices] : record.gpu_indices) {
        for (const int index : indices) identities_.gpu({identities_.host(host), index});
      }
    }
    for (auto& attempts : group_attempts(records)) {
      Job& job = add_job(attempts.front().id, snapshot_);
      for (const JobRecord& record : attempts) add_scheduled_attempt(job, record, snapshot_.graph);
      std::set<std::string> names(job.aliases.begin(), job.aliases.end());
      names.insert(job.id);
      for (const std::string& name : names) by_name_[name].push_back(records_.size());
      records_.push_back(std::move(attempts));
    }
  }

  // A reused number names several jobs. Each gets the data, and analysis keeps to its period.
  template <typename Visit>
  void each_named(const std::string& id, const Visit& visit) {
    auto& places = by_name_[id];
    if (places.empty()) {
      places.push_back(records_.size());
      records_.emplace_back();
      add_attempt(add_job(id, snapshot_), {}, snapshot_.graph);
    }
    for (const size_t place : places) visit(snapshot_.jobs[place]);
  }

  void place_all(std::span<const JobLabel> labels) {
    std::map<EntityRef, std::vector<JobLabel>> by_job;
    for (const JobLabel& label : labels) {
      each_named(label.job, [&](Job& job) { by_job[job.entity].push_back(label); });
    }
    for (size_t place = 0; place < snapshot_.jobs.size(); ++place) {
      Job& job = snapshot_.jobs[place];
      place_job(job, records_[place], by_job[job.entity], identities_, snapshot_);
    }
  }

 private:
  Identities& identities_;
  Snapshot& snapshot_;
  std::map<std::string, std::vector<size_t>> by_name_;
  // For each job of the snapshot.
  std::vector<std::vector<JobRecord>> records_;
};

}  // namespace

void join_jobs(Observed& observed, std::span<const JobLabel> written_labels,
               std::string_view default_job, Identities& identities, Snapshot& snapshot) {
  const std::vector<JobLabel> labels = name_pod_jobs(written_labels, observed.pods);
  const auto whole_ids = ids_by_short_name(observed, labels);
  const std::string nameless = owner_of_nameless(observed, labels, default_job, identities);
  const auto named = [&](const std::string& written) {
    const std::string& id = written.empty() ? nameless : written;
    const auto whole = whole_ids.find(id);
    return whole == whole_ids.end() ? id : whole->second;
  };
  JobJoiner joiner(identities, snapshot);
  joiner.add_scheduled(observed.jobs);
  for (const auto& entry : observed.steps) {
    joiner.each_named(named(entry.first), [&](Job& job) {
      job.steps.merge(entry.second);
      job.written_as.insert(entry.first);
    });
  }
  for (JobEvent event : observed.job_events) {
    if (const auto transfer = failed_transfer_in(event.text); transfer && !event.host.empty()) {
      event.host = identities.names().resolve(event.host);
      const std::string peer = identities.names().resolve(transfer->peer);
      if (peer != transfer->peer) name_peer(event.text, peer);
    }
    joiner.each_named(named(event.job), [&](Job& job) { job.events.push_back(event); });
  }
  for (const CollectiveDump& dump : observed.dumps) {
    joiner.each_named(named(dump.job), [&](Job& job) { job.dumps.push_back(dump); });
  }
  for (const CollectiveFact& fact : observed.collective_facts) {
    if (std::holds_alternative<BandwidthTest>(fact.what)) continue;
    joiner.each_named(named(fact.job), [&](Job& job) {
      job.collective_facts.push_back(fact);
      job.written_as.insert(fact.job);
    });
  }
  const bool only_metrics =
      snapshot.jobs.empty() && labels.empty() && !snapshot.graph.all(EntityKind::kGpu).empty();
  if (only_metrics && !default_job.empty()) joiner.each_named(nameless, [](Job&) {});
  // A benchmark is no job. It says what any job may expect of the fabric.
  for (const CollectiveFact& fact : observed.collective_facts) {
    if (!std::holds_alternative<BandwidthTest>(fact.what)) continue;
    for (Job& job : snapshot.jobs) job.collective_facts.push_back(fact);
  }
  for (Job& job : snapshot.jobs) job.steps.seal();
  for (const auto& entry : whole_ids) {
    joiner.each_named(entry.second, [&](Job& job) { job.aliases.push_back(entry.first); });
  }
  joiner.place_all(labels);
}

}  // namespace yg
