#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "ingest/joins.h"

namespace yg {
namespace {

std::optional<int> count_of_most(std::vector<int> counts) {
  if (counts.empty()) return std::nullopt;
  std::ranges::sort(counts);
  const int middle = counts[counts.size() / 2];
  if (2 * std::ranges::count(counts, middle) <= std::ssize(counts)) return std::nullopt;
  return middle;
}

// By model: the number of GPUs that most of its hosts have, where there is such a number.
std::map<std::string, int> usual_gpu_counts(std::span<const NodeRecord> nodes) {
  std::map<std::string, std::vector<int>> counts;
  for (const NodeRecord& node : nodes) {
    if (!node.model.empty()) counts[node.model].push_back(node.gpus_installed.value_or(0));
  }
  std::map<std::string, int> usual;
  for (auto& [model, all] : counts) {
    if (const auto most = count_of_most(std::move(all))) usual[model] = *most;
  }
  return usual;
}

Time earliest_time(const Snapshot& snapshot) {
  Time earliest = snapshot.signals.period().from;
  for (const Job& job : snapshot.jobs) {
    if (std::isfinite(job.period().from)) earliest = std::min(earliest, job.period().from);
  }
  return earliest;
}

}  // namespace

void join_nodes(std::span<const NodeRecord> nodes, Identities& identities, Snapshot& snapshot) {
  std::map<std::string, int> usual = usual_gpu_counts(nodes);
  const Time earliest = earliest_time(snapshot);
  for (const NodeRecord& node : nodes) {
    const EntityRef host = identities.host(node.host);
    const auto add_event = [&](std::string_view kind, std::optional<Time> time, std::string text) {
      const EventRule* rule = snapshot.catalog->find_event(kind, std::nullopt);
      if (rule == nullptr) return;
      snapshot.events.push_back(
          {.entity = host, .rule = rule, .time = time, .text = std::move(text)});
      snapshot.newest_log_line = std::max(snapshot.newest_log_line, time);
    };
    // A state from before all other data has held throughout, as an event with no time does.
    const auto since = node.since >= earliest ? node.since : std::nullopt;
    const int expected = std::max(node.gpus_installed.value_or(0), usual[node.model]);
    if (node.gpus_installed || expected > 0)
      snapshot.installed_gpus[host] = std::max(snapshot.installed_gpus[host], expected);
    if (node.state != NodeRecord::State::kUp) {
      snapshot.outages.push_back({host,
                                  node.state,
                                  {node.since.value_or(-kForever), node.until.value_or(kForever)},
                                  node.reason});
    }
    // A drain that is over is no fault. A time down may still be what ended a job.
    if (node.until && (node.state != NodeRecord::State::kDown || !since)) continue;
    if (node.state != NodeRecord::State::kUp) {
      add_event(node.state == NodeRecord::State::kDown ? "node-down" : "node-drained", since,
                node.reason);
    } else if (!node.model.empty() || node.gpus_usable) {
      const int usable = node.gpus_usable.value_or(0);
      if (usable < expected)
        add_event("gpus-missing", {}, fmt::format("{} of {} GPUs", usable, expected));
    }
  }
}

void note_unlisted_gpus(Snapshot& snapshot) {
  const EventRule* rule = snapshot.catalog->find_event("gpus-unlisted", std::nullopt);
  const SignalId listed = snapshot.catalog->signal("gpu_listed").id;
  std::map<EntityRef, int> counts;
  for (const EntityRef gpu : snapshot.graph.all(EntityKind::kGpu)) {
    if (std::ranges::count(snapshot.signals.bindings(gpu), listed, &SignalIndex::Binding::signal) >
        0)
      ++counts[snapshot.graph.owner_of(gpu)];
  }
  std::vector<int> all;
  all.reserve(counts.size());
  for (const auto& [host, count] : counts) all.push_back(count);
  const std::optional<int> usual = count_of_most(std::move(all));
  if (rule == nullptr || !usual) return;
  for (const auto& [host, count] : counts) {
    // Half as many is another model of host.
    if (count >= *usual || 2 * count <= *usual) continue;
    snapshot.events.push_back(
        {.entity = host,
         .rule = rule,
         .text = fmt::format("{} GPUs, where most hosts have {}", count, *usual)});
  }
}

}  // namespace yg
