#pragma once

#include <algorithm>
#include <string_view>

#include "catalog/entries.h"
#include "series/labels.h"

namespace yg {

// It carries no signal, but it gives an address its name.
inline constexpr std::string_view kUnameMetric = "node_uname_info";

inline std::string_view label_for(const LabelSet& labels, const Exporter& exporter,
                                  LabelRole role) {
  for (const std::string& name : exporter.labels.at(static_cast<size_t>(role))) {
    if (const auto value = labels[name]; !value.empty()) return value;
  }
  return {};
}

// `value_of` gives a label's value by its name.
template <typename Lookup>
bool passes_filters(const MetricRule& rule, const Lookup& value_of) {
  return std::ranges::all_of(rule.filters, [&](const MetricRule::Filter& filter) {
    const std::string_view value = value_of(filter.label);
    const bool listed = std::ranges::any_of(filter.values, [&](std::string_view pattern) {
      return pattern.ends_with('*') ? value.starts_with(pattern.substr(0, pattern.size() - 1))
                                    : value == pattern;
    });
    return listed != filter.exclude;
  });
}

}  // namespace yg
