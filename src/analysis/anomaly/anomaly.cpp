#include "analysis/anomaly/anomaly.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <map>

#include "analysis/anomaly/siblings.h"
#include "analysis/anomaly/signal_check.h"
#include "analysis/statistics.h"
#include "analysis/survey.h"

namespace yg {
namespace {

bool falls_in_scope(const DeviceEvent& event, const Scope& scope) {
  const Subgraph::Member* member = scope.subgraph.find(event.entity);
  if (member == nullptr || event.rule->fault.empty()) return false;
  if (!event.time || !std::isfinite(scope.period.from)) return true;
  // A host that died says so only when it is back, after the job's end.
  const double grace = event.rule->kind == "boot" ? 900 : 2 * scope.grid.step;
  return *event.time >= std::max(scope.period.from, member->held.from) &&
         *event.time <= std::min({scope.now, scope.period.to + grace, member->held.to + grace});
}

// The cluster's events are gone through once, and only those that are not too early.
struct EventsOfMembers {
  explicit EventsOfMembers(const Scope& scope) {
    const std::vector<DeviceEvent>& all = scope.snapshot.events;
    const auto timed = std::ranges::partition_point(all, [](auto& one) { return !one.time; });
    const auto recent = std::ranges::lower_bound(timed, all.end(), scope.period.from, {},
                                                 [](auto& one) { return *one.time; });
    for (const auto part : {std::span(all.begin(), timed), std::span(recent, all.end())}) {
      for (const DeviceEvent& event : part) {
        if (falls_in_scope(event, scope)) events.push_back(&event);
      }
    }
  }

  std::vector<const DeviceEvent*> events;
};

void add_events(const Scope& scope, std::vector<Anomaly>& anomalies) {
  std::map<std::pair<EntityRef, const EventRule*>, size_t> places;
  for (const DeviceEvent* const found : scope.memo<EventsOfMembers>().events) {
    const DeviceEvent& event = *found;
    const auto [place, added] = places.try_emplace({event.entity, event.rule}, anomalies.size());
    if (added) {
      Anomaly anomaly{event.entity, &scope.catalog.fault(event.rule->fault), event.rule->strength,
                      nullptr, &event};
      anomaly.excess.assign(scope.grid.bins, 0);
      const std::string_view kind = event.rule->kind == "sxid" ? "SXid" : "Xid";
      anomaly.summary = event.code ? fmt::format("{} {}: {}", kind, *event.code, event.rule->title)
                                   : event.rule->title;
      anomaly.evidence = {scope.graph[event.entity].id,
                          event.rule->kind,
                          event.code ? static_cast<double>(*event.code) : kNoValue,
                          kNoValue,
                          "",
                          event.time,
                          event.text};
      anomalies.push_back(std::move(anomaly));
    }
    if (!event.time) continue;
    anomalies[place->second].starts.push_back(*event.time);
    anomalies[place->second].excess[scope.grid.bin_at(*event.time)] = 1;
  }
}

// The driver's own word for a new limit counts even where noise hides the clock's fall.
constexpr double kStatedStrength = 0.95;

// The catalogue's checks, on each kind of entity that reports their signal.
class CheckList {
 public:
  explicit CheckList(const Scope& scope, Pruning pruning = Pruning::kByBounds)
      : scope_(scope), pruning_(pruning) {
    const std::vector<EntityKind> kinds = kinds_in(scope);
    for (const Check& check : scope.catalog.checks()) {
      const Signal& signal = scope.catalog.signal(check.signal);
      for (const EntityKind kind : kinds) {
        // Ports carry whatever is routed to them. Only one job's NICs should send alike.
        if (check.signal == "transmitted" && (kind != EntityKind::kNic || scope.job == nullptr))
          continue;
        if (Survey::of(scope, kind).has(signal)) entries_.emplace_back(scope, check, kind, pruning);
      }
    }
  }

  std::vector<Anomaly> run(const Mask& calm) {
    std::vector<std::vector<Anomaly>> found(entries_.size());
    Flagged flagged;
    // What another check needs comes first.
    for (const bool leaning : {false, true}) {
      for (size_t i = 0; i < entries_.size(); ++i) {
        Entry& entry = entries_[i];
        if (only_supports(entry.check) != leaning) continue;
        const SignalId needed = leaning ? scope_.catalog.signal(entry.check.needs).id : 0;
        const Survey& survey = Survey::of(scope_, entry.kind);
        const auto entities = scope_.subgraph.of(entry.kind);
        found[i] = entry.signal.run(calm, [&](size_t place) {
          return !leaning || flagged.contains({entities[place], needed}) ||
                 !survey.watches(place, needed, scope_.grid.period());
        });
        if (entry.siblings) entry.siblings->add_to(found[i]);
        const SignalId signal = scope_.catalog.signal(entry.check.signal).id;
        for (const Anomaly& anomaly : found[i]) flagged.emplace(anomaly.entity, signal);
      }
    }
    std::vector<Anomaly> anomalies;
    for (std::vector<Anomaly>& some : found) {
      for (Anomaly& anomaly : some) {
        anomaly.strength *= support_for(anomaly, flagged);
        if (anomaly.strength != 0) anomalies.push_back(std::move(anomaly));
      }
    }
    return anomalies;
  }

 private:
  using Flagged = boost::unordered_flat_set<std::pair<EntityRef, SignalId>>;
  struct Entry {
    Entry(const Scope& scope, const Check& of, EntityKind on, Pruning pruning)
        : check(of), kind(on), signal(scope, of, kind, pruning) {
      if (kind == EntityKind::kDisk && !of.unless_busier.empty())
        siblings.emplace(scope, of, signal);
    }

    const Check& check;
    EntityKind kind;
    SignalCheck signal;
    std::optional<SlowSiblings> siblings;
  };

  [[nodiscard]] bool watches(EntityRef entity, SignalId signal) const {
    return scope_.snapshot.signals.watches(entity, signal, scope_.grid.period());
  }

  // A hot GPU at full clock is no fault, though a state that is wrong throughout is worth a
  // mention.
  [[nodiscard]] double support_for(const Anomaly& anomaly, const Flagged& flagged) const {
    if (anomaly.check->needs.empty()) return 1;
    const SignalId needed = scope_.catalog.signal(anomaly.check->needs).id;
    if (flagged.contains({anomaly.entity, needed})) return 1;
    const bool stated = anomaly.strength >= kStatedStrength && !anomaly.standing;
    return watches(anomaly.entity, needed) && !stated ? (anomaly.standing ? 0.2 : 0) : 0.7;
  }

  // Whether a change that it finds is of no use without the anomaly that it needs, so that there is
  // no call to look for one.
  [[nodiscard]] bool only_supports(const Check& check) const {
    return pruning_ == Pruning::kByBounds && !check.needs.empty() &&
           check.strength < kStatedStrength && check.unless_busier.empty() &&
           std::ranges::count(scope_.catalog.checks(), check.signal, &Check::needs) == 0;
  }

  const Scope& scope_;
  Pruning pruning_;
  std::deque<Entry> entries_;
};

}  // namespace

double Anomaly::size() const {
  Values flagged = excess;
  std::erase_if(flagged, [](double value) { return !(value > 0); });
  return median(flagged);
}

std::vector<Anomaly> find_anomalies(const Scope& scope, const Mask& calm, Pruning pruning) {
  std::vector<Anomaly> anomalies = pruning == Pruning::kByBounds
                                       ? scope.memo<CheckList>().run(calm)
                                       : CheckList(scope, pruning).run(calm);
  add_events(scope, anomalies);
  return anomalies;
}

}  // namespace yg
