#include "analysis/anomaly/silence.h"

#include <algorithm>
#include <cmath>

#include "analysis/parallel.h"
#include "analysis/sampling.h"

namespace yg {
namespace {

// One missed scrape is ordinary.
constexpr double kMissedScrapes = 2.2;

Anomaly silence_of(const Scope& scope, EntityRef entity, std::string_view fault, double strength,
                   Time last, std::string summary) {
  Anomaly anomaly{entity, &scope.catalog.fault(fault), strength};
  anomaly.excess.assign(scope.grid.bins, 0);
  anomaly.starts = {last + scope.grid.step / 2};
  anomaly.excess[scope.grid.bin_at(anomaly.starts.front())] = 1;
  anomaly.summary = std::move(summary);
  anomaly.evidence = {scope.graph[entity].id, "silence", scope.now - last,
                      scope.grid.step,        "s",       last,
                      anomaly.summary};
  return anomaly;
}

struct LastSeen {
  Time gpus = -kForever;
  Time rest = -kForever;
  double interval = 0;

  [[nodiscard]] Time any() const { return std::max(gpus, rest); }
};

LastSeen last_seen_of(const Scope& scope, EntityRef host) {
  const SignalIndex& signals = scope.snapshot.signals;
  LastSeen seen{.rest = signals.last_seen(host, scope.now)};
  for (const Relation& part : scope.graph.from(host, RelationKind::kContains)) {
    const EntityKind kind = scope.graph.kind_of(part.target);
    // A fabric's exporter goes on reading a dead host's NIC from the other end.
    if (kind == EntityKind::kNic &&
        std::ranges::any_of(signals.bindings(part.target), [&](auto& binding) {
          return scope.catalog.exporter_of(*binding.rule).entity == EntityKind::kPort;
        })) {
      continue;
    }
    Time& last = kind == EntityKind::kGpu ? seen.gpus : seen.rest;
    last = std::max(last, signals.last_seen(part.target, scope.now));
    seen.interval = std::max(seen.interval, signals.interval(part.target));
  }
  return seen;
}

// If each of its GPUs has just been heard, neither it nor any of them can be silent.
bool was_just_heard(const Scope& scope, EntityRef host) {
  const SignalIndex& signals = scope.snapshot.signals;
  const std::vector<EntityRef> gpus = scope.graph.parts(host, EntityKind::kGpu);
  if (gpus.empty()) return false;
  const Time end = std::min(scope.now, signals.period().to);
  const Interval lately{end - 0.99 * kMissedScrapes * signals.interval(gpus.front()), end};
  return std::ranges::all_of(gpus, [&](EntityRef gpu) { return signals.was_seen(gpu, lately); });
}

struct QuietHosts {
  explicit QuietHosts(const Scope& scope) {
    const auto all = scope.subgraph.of(EntityKind::kHost);
    hosts = collect_from_blocks<EntityRef>(all.size(), [&](Block block, auto& found) {
      for (const size_t place : block.places()) {
        if (!was_just_heard(scope, all[place])) found.push_back(all[place]);
      }
    });
    if (hosts.empty()) return;
    seen.resize(hosts.size());
    for_each_block(hosts.size(), [&](Block block) {
      for (const size_t place : block.places()) seen[place] = last_seen_of(scope, hosts[place]);
    });
    if (all.size() == 1) {
      others = std::min(scope.now, scope.snapshot.signals.period().to);
      return;
    }
    // If all the job's hosts fell silent together, it is the monitoring or the export that ended.
    for (const LastSeen& one : seen) others = std::max(others, one.any());
    if (hosts.size() == all.size()) return;
    const auto note = [&](size_t place) {
      const Time last = last_seen_of(scope, all[place]).any();
      others = std::max(others, last);
      return last > scope.now - 2 * kMissedScrapes * scope.grid.step;
    };
    constexpr size_t kEnoughHosts = 32;
    take_sample(all.size(), note, kEnoughHosts);
  }

  std::vector<EntityRef> hosts;
  std::vector<LastSeen> seen;
  // When any host was last seen. Of many that were seen just now, a sample tells.
  Time others = -kForever;
};

}  // namespace

std::vector<Anomaly> find_silences(const Scope& scope) {
  const QuietHosts& quiet = scope.memo<QuietHosts>();
  const std::vector<EntityRef>& hosts = quiet.hosts;
  const std::vector<LastSeen>& seen = quiet.seen;
  std::vector<Anomaly> silences;
  for (size_t i = 0; i < hosts.size(); ++i) {
    const auto silent = [&](Time last, Time neighbour) {
      return last >= scope.period.from - scope.grid.step &&
             neighbour - last > kMissedScrapes * seen[i].interval && seen[i].interval > 0 &&
             last < scope.subgraph.find(hosts[i])->held.to;
    };
    if (silent(seen[i].any(), quiet.others)) {
      const bool both = std::isfinite(seen[i].gpus) && std::isfinite(seen[i].rest);
      silences.push_back(silence_of(scope, hosts[i], "dead-host", both ? 0.95 : 0.8, seen[i].any(),
                                    "all its exporters fell silent while the other hosts went on"));
    } else if (silent(seen[i].gpus, seen[i].rest)) {
      silences.push_back(silence_of(scope, hosts[i], "silent-gpus", 0.6, seen[i].gpus,
                                    "all its GPUs fell silent while the host went on"));
    }
    for (const Relation& part :
         scope.graph.from(hosts[i], RelationKind::kContains, {scope.period.to, kForever})) {
      if (scope.graph.kind_of(part.target) != EntityKind::kGpu ||
          scope.subgraph.find(part.target) == nullptr)
        continue;
      const Time last = scope.snapshot.signals.last_seen(part.target, scope.now);
      if (!silent(last, seen[i].gpus)) continue;
      silences.push_back(silence_of(scope, part.target, "gpu-lost", 0.93, last,
                                    "it fell silent while its host's other GPUs went on"));
    }
  }
  return silences;
}

}  // namespace yg
