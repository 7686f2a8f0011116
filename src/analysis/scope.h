#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "analysis/subgraph.h"
#include "ingest/snapshot.h"
#include "series/resample.h"

namespace yg {

// One flag for each bin of a grid, or each step of a job.
using Mask = std::vector<bool>;

// What one question is about: some entities, over some time. Several threads may read through it,
// but only one may call `memo`.
class Scope {
 public:
  // `job` is null for the whole cluster. `period` ends at `now` or where the job ended.
  Scope(const Snapshot& data, const Job* subject, Interval during, Time until, TimeZone time_zone);

  // Empty where it is not watched. Bins in which the job did not hold the entity are gaps.
  [[nodiscard]] Values read(EntityRef entity, std::string_view signal) const;
  // The same into `values`, which has a place for each bin. False where it is not watched.
  // `divisor` is as for `SignalIndex::read`.
  bool read(EntityRef entity, SignalId signal, std::span<double> values,
            std::span<const double> divisor = {}) const;
  // One row for each of `subgraph.of(kind)`.
  [[nodiscard]] std::vector<Values> read_all(EntityKind kind, std::string_view signal) const;

  // The bins whose middle lies in one of the intervals, widened by `margin` seconds at each end.
  [[nodiscard]] Mask bins_in(std::span<const Interval> intervals, double margin = 0) const;
  // The last one that had started by the period's end.
  [[nodiscard]] const Attempt& attempt() const;
  // Whether that attempt is known to have ended by `now`.
  [[nodiscard]] bool ended() const;
  // "03:11:42", with the date where the period is long.
  [[nodiscard]] std::string clock(Time time) const;

  // The one `Fact` of this scope, made from it when first asked for. An examination looks at the
  // same signals under several guesses at when the job was slow.
  template <typename Fact>
  Fact& memo() const {
    std::shared_ptr<void>& fact = memos_.by_type[typeid(Fact)];
    if (!fact) fact = std::make_shared<Fact>(*this);
    return *static_cast<Fact*>(fact.get());
  }

  const Snapshot& snapshot;
  const Graph& graph;
  const Catalog& catalog;
  const Job* job;
  Interval period;
  Time now;
  TimeZone zone;
  Subgraph subgraph;
  Grid grid;

 private:
  // They refer to their scope, so another starts with none.
  struct Memos {
    Memos() = default;
    Memos(const Memos& /*other*/) noexcept {}
    Memos& operator=(const Memos&) = delete;

    std::map<std::type_index, std::shared_ptr<void>> by_type;
  };
  mutable Memos memos_;
};

}  // namespace yg
