#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "analysis/anomaly/roles.h"
#include "analysis/lazy.h"
#include "analysis/scope.h"

namespace yg {

// How far `value` lies from `reference` in the direction that the check takes for bad.
inline double distance(const Check& check, double value, double reference) {
  return check.low ? reference - value : value - reference;
}

inline bool is_beyond(const Check& check, double value, double reference, double ratio) {
  // Both are worked out, since a branch between them could not be predicted.
  const bool far = distance(check, value, reference) >= std::max(check.floor, 1e-12);
  const bool many_times = check.low ? value * ratio <= reference : value >= reference * ratio;
  return far && many_times;
}

// Whether a value is wrong whatever the entity's past. `peer` is NaN where it has none.
inline bool is_wrong_state(const Check& check, double value, double peer) {
  if (check.limit && distance(check, value, *check.limit) < 0) return false;
  if (check.peer_ratio && !std::isnan(peer))
    return is_beyond(check, value, peer, *check.peer_ratio);
  return check.limit.has_value();
}

// A count of rare events should not rise at all.
inline bool counts_events(const Check& check) { return check.rare && !check.peer_ratio; }

// Of an entity that was seen in `seen` bins.
inline size_t fewest_flagged_bins(const Check& check, size_t seen) {
  return check.rare ? 1 : std::min<size_t>(seen, 2);
}

// One check's signal on the scope's entities of one kind, and what is usual among them. Entities
// go by their place in `subgraph.of(kind)`. Several threads may use it, once `find_roles` has run.
class Norms {
 public:
  Norms(const Scope& of, const Check& by, EntityKind kind);

  void find_roles();
  // False where it is not watched. Bins in which the check does not apply are gaps.
  bool read(EntityRef entity, std::span<double> values) const;
  // As that of `SignalIndex`, for `read`.
  void fetch_ahead(std::span<const EntityRef> next) const;
  // For each bin, the state of the sound ones of its role. Empty where it is not set against any.
  [[nodiscard]] const Values& peers_of(size_t place) const;
  [[nodiscard]] size_t role_at(size_t place) const { return roles_->role_at(place); }
  [[nodiscard]] size_t roles() const { return roles_->count(); }
  // The usual load, by `unless_busier`, of the others of its role.
  [[nodiscard]] double load_of_peers(size_t place) const;
  // The rows of a sample of all the entities, and for each bin their common level.
  [[nodiscard]] const std::vector<Values>& sample() const;
  [[nodiscard]] const Values& everyone() const;

  const Scope& scope;
  const Check& check;
  const Signal& signal;
  const std::span<const EntityRef> entities;

 private:
  [[nodiscard]] std::vector<Values> sample_among(std::span<const EntityRef> some) const;

  EntityKind kind_;
  const Signal& utilisation_;
  const Roles* roles_ = nullptr;
  std::vector<Lazy<Values>> peers_;
  std::vector<Lazy<std::vector<std::pair<EntityRef, double>>>> loads_;
  Lazy<std::vector<Values>> sample_;
  Lazy<Values> everyone_;
};

}  // namespace yg
