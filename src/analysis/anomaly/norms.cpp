#include "analysis/anomaly/norms.h"

#include <cmath>

#include "analysis/statistics.h"
#include "analysis/survey.h"

namespace yg {
namespace {

Values norm_of(const Check& check, const std::vector<Values>& peers) {
  // Of two, or of an even split, the better half is the norm.
  const double sound = check.low ? 1 : 0;
  Values norm = across(peers, peers.size() == 2 ? sound : 0.4 + 0.2 * sound);
  if (!check.proportional || !check.low) return norm;
  // A rack's fault may slow most of a job's GPUs, and by more than any difference in load does.
  constexpr double kBeyondLoad = 1.5;
  const Values best = across(peers, 0.85);
  for (size_t bin = 0; bin < norm.size(); ++bin) {
    if (best[bin] >= kBeyondLoad * norm[bin]) norm[bin] = best[bin];
  }
  return norm;
}

}  // namespace

Norms::Norms(const Scope& of, const Check& by, EntityKind kind)
    : scope(of),
      check(by),
      signal(of.catalog.signal(by.signal)),
      entities(of.subgraph.of(kind)),
      kind_(kind),
      utilisation_(of.catalog.signal("gpu_util")) {}

void Norms::find_roles() {
  if (roles_ != nullptr || (!check.peer_ratio && check.unless_busier.empty())) return;
  roles_ = &Roles::of(scope, kind_);
  peers_ = decltype(peers_)(roles_->count());
  if (!check.unless_busier.empty()) loads_ = decltype(loads_)(roles_->count());
}

bool Norms::read(EntityRef entity, std::span<double> values) const {
  constexpr double kLoadedUtilisation = 30;
  if (!scope.read(entity, signal.id, values)) return false;
  if (!check.under_load) return true;
  thread_local Values load;
  load.resize(values.size());
  if (!scope.read(entity, utilisation_.id, load)) return true;
  for (size_t bin = 0; bin < load.size(); ++bin) {
    if (load[bin] < kLoadedUtilisation) values[bin] = kNoValue;
  }
  return true;
}

void Norms::fetch_ahead(std::span<const EntityRef> next) const {
  scope.snapshot.signals.fetch_ahead(next, signal);
  if (check.under_load) scope.snapshot.signals.fetch_ahead(next, utilisation_);
}

std::vector<Values> Norms::sample_among(std::span<const EntityRef> some) const {
  return read_sample(scope, some, signal, [&](EntityRef entity, std::span<double> values) {
    return read(entity, values);
  });
}

const std::vector<Values>& Norms::sample() const {
  return sample_.get([&] { return sample_among(entities); });
}

const Values& Norms::peers_of(size_t place) const {
  static const Values kNone;
  if (!check.peer_ratio) return kNone;
  const size_t role = roles_->role_at(place);
  return peers_[role].get([&] {
    const auto members = roles_->members(role);
    if (members.size() < 2) return Values();
    const std::vector<Values> rows = roles_->count() == 1 ? sample() : sample_among(members);
    return rows.size() < 2 ? Values() : norm_of(check, rows);
  });
}

double Norms::load_of_peers(size_t place) const {
  constexpr size_t kEnoughPeers = 16;
  const size_t role = roles_->role_at(place);
  const auto& known = loads_[role].get([&] {
    std::vector<std::pair<EntityRef, double>> loads;
    for (const EntityRef member : roles_->members(role)) {
      if (loads.size() > kEnoughPeers) break;
      const Values load = scope.read(member, check.unless_busier);
      if (!load.empty()) loads.emplace_back(member, weighted_quantile(load, load, 0.5));
    }
    return loads;
  });
  Values loads;
  for (const auto& [member, load] : known) {
    if (member != entities[place] && loads.size() < kEnoughPeers) loads.push_back(load);
  }
  return median(loads);
}

const Values& Norms::everyone() const {
  return everyone_.get([&] {
    // Back-pressure from one switch may reach half of a small job's links.
    const bool spreads = check.beyond_peers && !check.low && check.ratio > 1;
    if (sample().size() < 2) return Values();
    const Values levels = across(sample(), spreads ? 0.25 : 0.5);
    // Of what sound links never count, a few that count none are enough to go by.
    const bool was_silent = spreads && quantile(levels, 0.25) == 0 && quantile(levels, 1) > 0;
    return was_silent ? across(sample(), 0.1) : levels;
  });
}

}  // namespace yg
