#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/scope.h"

namespace yg {

// Sorts the scope's entities of one kind into roles. Those of one role are expected to be in the
// same state. An entity goes by its place in `subgraph.of(kind)`, and a role by a number from 0.
class Roles {
 public:
  static const Roles& of(const Scope& scope, EntityKind kind);
  Roles(const Scope& scope, EntityKind kind);

  [[nodiscard]] size_t count() const { return members_.size(); }
  [[nodiscard]] size_t role_at(size_t place) const { return roles_[place]; }
  [[nodiscard]] std::span<const EntityRef> members(size_t role) const { return members_[role]; }

 private:
  std::vector<uint32_t> roles_;
  std::vector<std::vector<EntityRef>> members_;
};

}  // namespace yg
