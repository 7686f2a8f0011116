#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "graph/graph.h"
#include "series/resample.h"
#include "series/series.h"

namespace yg {

// Which series give which signal of which entity. The series stay under their own labels.
class SignalIndex {
 public:
  struct Binding {
    const Series* series = nullptr;
    const MetricRule* rule = nullptr;
    // Given for a GPU, whose series repeat for each job that shares it and each tool that reads it:
    // the MIG instance, or "" for all of it. Series of one part are one reading.
    std::optional<std::string_view> part;
  };

  explicit SignalIndex(const Catalog& catalog) : catalog_(&catalog) {}

  void bind(EntityRef entity, Binding binding);
  [[nodiscard]] std::span<const Binding> bindings(EntityRef entity) const;

  // Empty where the signal has no value on the grid. A scrape with no timestamps fills the last
  // bin.
  [[nodiscard]] Values read(EntityRef entity, std::string_view signal, const Grid& grid) const;
  [[nodiscard]] bool watches(EntityRef entity, std::string_view signal, Interval during = {}) const;

  // The time of the entity's last real value up to `now`, or -kForever.
  [[nodiscard]] Time last_seen(EntityRef entity, Time now) const;
  // The usual seconds between the entity's samples, or 0.
  [[nodiscard]] double interval(EntityRef entity) const;
  // From the first sample of all to the last.
  [[nodiscard]] Interval period() const { return period_; }
  // For series that have grown since, or that hold more time than a question is about.
  void set_period(Interval period) { period_ = period; }

 private:
  [[nodiscard]] Values read_ratio(EntityRef entity, const Signal& signal, const Grid& grid) const;

  const Catalog* catalog_;
  std::vector<std::vector<Binding>> by_entity_;
  Interval period_{kForever, -kForever};
};

// False for an exporter's way of saying "not available".
bool is_real_value(double value, const MetricRule& rule);

}  // namespace yg
