#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ingest/snapshot.h"

namespace yg {

// The entities that a job depended on in a period, and how each was reached.
class Subgraph {
 public:
  struct Member {
    Interval held;
    EntityRef via = kNoEntity;
    // No source said that the job has it.
    bool assumed = false;
    // A port of one of the job's switches that carries none of its traffic.
    bool beside = false;
  };

  static Subgraph of_job(const Graph& graph, const Job& job, Interval period);
  static Subgraph of_cluster(const Graph& graph);

  // Keeps the first way by which an entity was reached.
  void add(EntityRef entity, EntityKind kind, const Member& member);
  // For about this many members.
  void reserve(size_t members);

  // It lasts until the next is added.
  [[nodiscard]] const Member* find(EntityRef entity) const {
    const size_t page = entity / kPageSize;
    if (page >= pages_.size() || pages_[page] == kAbsent) return nullptr;
    const uint32_t place = places_[pages_[page] + entity % kPageSize];
    return place == kAbsent ? nullptr : &members_[place];
  }
  [[nodiscard]] std::span<const EntityRef> all() const { return order_; }
  // In the same order.
  [[nodiscard]] std::span<const Member> members() const { return members_; }
  [[nodiscard]] std::span<const EntityRef> of(EntityKind kind) const {
    return by_kind_[static_cast<size_t>(kind)];
  }
  // From the job to the entity.
  [[nodiscard]] std::vector<EntityRef> path_to(EntityRef entity) const;

 private:
  static constexpr uint32_t kPageSize = 256;
  static constexpr uint32_t kAbsent = UINT32_MAX;

  // In pages, so that a small job in a large graph takes little. Each is a start in `places_`,
  // which has each entity's place in `order_` and `members_`.
  std::vector<uint32_t> pages_;
  std::vector<uint32_t> places_;
  std::vector<EntityRef> order_;
  std::vector<Member> members_;
  std::array<std::vector<EntityRef>, static_cast<size_t>(EntityKind::kCheckpoint) + 1> by_kind_;
};

}  // namespace yg
