#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "query/dataset.h"

namespace yg::query {

// What one entity is made of and depends on at one time, each by one path.
class Reach {
 public:
  struct Step {
    EntityRef entity = kNoEntity;
    // The entity before it on its path. The start has none.
    EntityRef via = kNoEntity;
    // Some step of the path is inferred, where no source said so.
    bool assumed = false;
  };

  Reach(const Dataset& dataset, EntityRef start, Time at);

  // The start comes first.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const Step* find(EntityRef entity) const;
  // The ids from the start to a member.
  [[nodiscard]] std::vector<std::string_view> path_to(EntityRef entity) const;

 private:
  bool add(const Step& step);
  void walk_job(const Job& job, EntityRef start, Interval moment);
  void walk_parts(Interval moment);

  const Graph* graph_;
  std::vector<Step> steps_;
  // Of the first steps. The others are added when one is looked for.
  mutable std::unordered_map<EntityRef, size_t> places_;
};

// The attempt that ran at that time, or null.
const Attempt* attempt_at(const Job& job, Time at);

// The time at which to walk from an entity when none is given: the period's end, or the last moment
// before it at which the entity's job ran.
Time usual_time_for(const Dataset& dataset, EntityRef start);

}  // namespace yg::query
