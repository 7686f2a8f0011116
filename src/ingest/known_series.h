#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "catalog/catalog.h"
#include "series/series_store.h"

namespace yg {

// The series that a join works on, with what the catalogue says of their names.
class KnownSeries {
 public:
  KnownSeries(SeriesList list, const Catalog& catalog) : list_(std::move(list)), catalog_(catalog) {
    for (const Metric* metric : list_.metrics()) rules_.push_back(catalog.rules_for(metric->name));
  }

  [[nodiscard]] std::span<const SeriesList::Group> groups() const { return list_.groups(); }
  [[nodiscard]] std::span<const MetricRule> rules_for(const SeriesList::Entry& entry) const {
    return rules_[entry.metric->number];
  }
  // That of its first rule, or null.
  [[nodiscard]] const Exporter* exporter_of(const SeriesList::Entry& entry) const {
    const auto rules = rules_for(entry);
    return rules.empty() ? nullptr : &catalog_.exporter_of(rules.front());
  }

  template <typename Visit>
  void each_named(std::string_view name, const Visit& visit) const {
    for (const Metric* metric : list_.metrics()) {
      if (metric->name != name) continue;
      for (const SeriesList::Entry& entry : list_.all()) {
        if (entry.metric == metric) visit(*entry.series);
      }
    }
  }

 private:
  SeriesList list_;
  const Catalog& catalog_;
  // By the metric's number.
  std::vector<std::span<const MetricRule>> rules_;
};

}  // namespace yg
