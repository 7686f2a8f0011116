#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "graph/graph.h"
#include "ingest/signal_bounds.h"
#include "series/resample.h"
#include "series/series.h"

namespace yg {

// Which series give which signal of which entity. The series stay under their own labels, and may
// grow while they are read. Copies share their bindings until one of them binds another.
class SignalIndex {
 public:
  struct Source {
    const Series* series = nullptr;
    const MetricRule* rule = nullptr;
    // Given for a GPU, whose series repeat for each job that shares it and each tool that reads it:
    // the MIG instance, or "" for all of it. Series of one part are one reading.
    std::optional<std::string_view> part;
  };
  struct Binding {
    static constexpr uint16_t kNoPart = UINT16_MAX;
    static constexpr uint16_t kWhole = 0;

    const Series* series = nullptr;
    const MetricRule* rule = nullptr;
    // The rule's, so that a search for one signal opens no rule.
    SignalId signal = 0;
    uint16_t part = kNoPart;
    // The series has a value with no time.
    bool untimed = false;
  };

  explicit SignalIndex(const Catalog& catalog);

  void bind(EntityRef entity, const Source& source);
  [[nodiscard]] std::span<const Binding> bindings(EntityRef entity) const {
    if (entity >= table_->by_entity.size()) return {};
    return table_->by_entity[entity];
  }

  // Empty where the signal has no value on the grid. A scrape with no timestamps fills the last
  // bin.
  [[nodiscard]] Values read(EntityRef entity, std::string_view signal, const Grid& grid) const;
  // The same into `values`, which has a place for each bin. False where it would be empty.
  // `divisor` may be a ratio's denominator, where the caller has read that already.
  bool read(EntityRef entity, SignalId signal, const Grid& grid, std::span<double> values,
            std::span<const double> divisor = {}) const;
  // For a scan: starts to fetch what reading the signal of the entities after `next[0]` will need.
  void fetch_ahead(std::span<const EntityRef> next, const Signal& signal) const;
  void fetch_bindings(EntityRef entity) const;

  [[nodiscard]] bool watches(EntityRef entity, SignalId signal, Interval during = {}) const;
  [[nodiscard]] bool watches(EntityRef entity, std::string_view signal, Interval during = {}) const;

  // The time of the entity's last real value up to `now`, or -kForever.
  [[nodiscard]] Time last_seen(EntityRef entity, Time now) const;
  // Whether `last_seen` at the end of that time lies within it. It is far quicker where so.
  [[nodiscard]] bool was_seen(EntityRef entity, Interval during) const;
  // The usual seconds between the entity's samples, or 0.
  [[nodiscard]] double interval(EntityRef entity) const;
  // From the first sample of all to the last, when they were bound.
  [[nodiscard]] Interval period() const { return period_; }
  // For series that have grown since, or that hold more time than a question is about.
  void set_period(Interval period) { period_ = period; }

 private:
  struct Table {
    std::vector<std::vector<Binding>> by_entity;
    // By `Binding::part`.
    std::vector<std::string> parts = {""};
  };

  bool read_ratio(EntityRef entity, const Signal& signal, const Grid& grid,
                  std::span<double> values, std::span<const double> divisor) const;
  [[nodiscard]] bool shows_life(const Binding& binding) const;

  const Catalog* catalog_;
  SignalId xid_;
  SignalId gpu_listed_;
  std::shared_ptr<Table> table_ = std::make_shared<Table>();
  Interval period_ = kNever;
};

}  // namespace yg
