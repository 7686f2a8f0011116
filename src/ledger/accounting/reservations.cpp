#include "ledger/accounting/reservations.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "ingest/matched_collectives.h"
#include "ledger/accounting/beats.h"

namespace yg::ledger {
namespace {

Interval recorded_period(const Job& job) {
  Interval all = period_of_collectives(job);
  for (const auto& [source, run] : job.steps.runs()) {
    const Interval period = period_of(run);
    if (!period.empty()) all.widen_to(period);
  }
  return all;
}

double peak_of(const Snapshot& snapshot, EntityRef gpu) {
  for (const auto& binding : snapshot.signals.bindings(gpu)) {
    for (const std::string_view label : {"modelName", "card_model", "name"}) {
      if (const GpuModel* model = snapshot.catalog->find_gpu_model(binding.series->label(label)))
        return model->peak_tflops;
    }
  }
  return kNoValue;
}

// `counted` says that the scheduler gives numbers of GPUs, so a job with none has none.
Holder holder_of(const Snapshot& snapshot, const Job& job, const Attempt& attempt, bool counted) {
  const Graph& graph = snapshot.graph;
  Holder holder{job.id, job.aliases, job.name, job.user, job.account};
  holder.has_steps = !job.steps.runs().empty();
  // By id, so that a GPU and its replacement are one.
  std::map<std::string, std::set<std::string_view>> held;
  for (const Relation& hold : graph.from(attempt.entity, RelationKind::kHolds)) {
    auto& gpus = held[graph[graph.host_of(hold.target)].name];
    if (graph[hold.target].kind != EntityKind::kGpu) continue;
    gpus.insert(graph[hold.target].id);
    if (std::isnan(holder.peak_tflops)) holder.peak_tflops = peak_of(snapshot, hold.target);
  }
  int named = 0;
  for (const auto& [host, gpus] : held) named += static_cast<int>(gpus.size());
  holder.gpus = attempt.gpus.value_or(job.steps.world_size());
  if (holder.gpus == 0 && !(counted && attempt.scheduled)) holder.gpus = named;
  if (holder.gpus == 0 && job.ranks.size() > 1) holder.gpus = static_cast<int>(job.ranks.size());
  for (const auto& [host, gpus] : held) {
    const bool exact = named > 0 && named == holder.gpus;
    if (exact && gpus.empty()) continue;
    holder.hosts.push_back({host, exact ? static_cast<double>(gpus.size()) / named
                                        : 1 / static_cast<double>(held.size())});
  }
  return holder;
}

bool scheduler_counts_gpus(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.jobs,
                             [](const Job& job) { return job.attempts.front().gpus.has_value(); });
}

// Closes the ends that no scheduler gave, as widely as its data allows.
void bound_reservation(Reservation& reservation, const Snapshot& snapshot, Time now) {
  const Attempt& attempt = *reservation.attempt;
  const Job& job = *reservation.job;
  Interval& bounds = reservation.bounds = attempt.period;
  const bool running = attempt.scheduled && attempt.state == JobState::kRunning;
  const bool watched = !reservation.holder->hosts.empty() && !snapshot.signals.period().empty();
  if (reservation.recorded.empty() && !watched && &attempt == &job.attempts.back()) {
    if (const double length = untimed_length(job); length > 0) {
      reservation.untimed_end = std::min(bounds.to, now);
      reservation.recorded = {*reservation.untimed_end - length, *reservation.untimed_end};
    }
  }
  const bool recorded = !reservation.recorded.empty();
  const Interval data = recorded  ? reservation.recorded
                        : watched ? snapshot.signals.period()
                                  : kNever;
  if (!std::isfinite(bounds.from)) bounds.from = data.from;
  if (!std::isfinite(bounds.to) && !running) {
    // A job with steps may hang, or end with an evaluation.
    bounds.to = data.to + (recorded && reservation.holder->has_steps ? kPageContext : 0);
  }
  bounds = bounds.clipped_to({now - kLongestLedger, now});
}

}  // namespace

double untimed_length(const Job& job) {
  for (const bool from_log : {false, true}) {
    const JobSteps steps = gather_steps(job, {0, 0}, from_log);
    if (!steps.timed && !steps.steps.empty()) return steps.steps.back().end;
  }
  return 0;
}

std::vector<Reservation> list_reservations(const Snapshot& snapshot, Time now) {
  const bool counted = scheduler_counts_gpus(snapshot);
  std::vector<Reservation> all;
  for (const Job& job : snapshot.jobs) {
    const Interval recorded = recorded_period(job);
    for (const Attempt& attempt : job.attempts) {
      if (attempt.state == JobState::kPending || attempt.gpus == 0) continue;
      // It was cancelled in the queue.
      if (attempt.scheduled && !std::isfinite(attempt.period.from) &&
          std::isfinite(attempt.period.to) && recorded.empty())
        continue;
      auto holder = std::make_shared<const Holder>(holder_of(snapshot, job, attempt, counted));
      if (holder->gpus == 0 && counted && !holder->has_steps) continue;
      Reservation reservation{&job, &attempt, std::move(holder), {}, recorded};
      bound_reservation(reservation, snapshot, now);
      if (!reservation.bounds.empty()) all.push_back(std::move(reservation));
    }
  }
  std::ranges::stable_sort(all, {}, [](const Reservation& one) { return one.bounds.from; });
  return all;
}

Census take_census(const Snapshot& snapshot) {
  const Graph& graph = snapshot.graph;
  std::map<EntityRef, int> gpus = snapshot.installed_gpus;
  // The hosts whose GPUs a scheduler or an exporter gives in full.
  std::set<std::string_view> counted;
  std::map<std::string, std::set<std::string_view>> ids;
  for (EntityRef entity = 0; entity < graph.size(); ++entity) {
    const Entity& found = graph[entity];
    if (found.kind >= EntityKind::kJob) continue;
    ids[std::string(name_of(found.kind))].insert(found.id);
    if (found.kind != EntityKind::kHost) continue;
    std::set<std::string_view> slots;
    if (gpus[entity] > 0) counted.insert(found.name);
    for (const EntityRef gpu : graph.parts(entity, EntityKind::kGpu)) {
      slots.insert(graph[gpu].id);
      if (!snapshot.signals.bindings(gpu).empty()) counted.insert(found.name);
    }
    gpus[entity] = std::max(gpus[entity], static_cast<int>(slots.size()));
  }
  Census census;
  for (const auto& [kind, all] : ids) census.components[kind] = static_cast<int>(all.size());
  for (const Outage& outage : snapshot.outages) census.gpus_by_host[graph[outage.host].name] = 0;
  for (const auto& [host, count] : gpus) {
    if (count > 0) census.gpus_by_host[graph[host].name] = count;
  }
  // A host has at least the GPUs that one job was given there.
  for (const Job& job : snapshot.jobs) {
    for (const Attempt& attempt : job.attempts) {
      const Holder holder = holder_of(snapshot, job, attempt, true);
      for (const Holder::Host& host : holder.hosts) {
        const auto share = static_cast<int>(host.share * holder.gpus + 1e-6);
        if (share > 0)
          census.gpus_by_host[host.name] = std::max(census.gpus_by_host[host.name], share);
      }
    }
  }
  for (auto& [host, count] : census.gpus_by_host) {
    if (!counted.contains(host)) count = -count;
  }
  return census;
}

}  // namespace yg::ledger
