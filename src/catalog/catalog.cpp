#include "catalog/catalog.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>

namespace yg {
namespace {

template <typename Map>
const auto& entry_named(const Map& entries, std::string_view name) {
  const auto found = entries.find(name);
  if (found == entries.end()) throw std::out_of_range("not in the catalogue: " + std::string(name));
  return found->second;
}

}  // namespace

Catalog Catalog::built_in() {
  const std::vector<CatalogFile> files = {
#include "built_in_files.inc"
  };
  Catalog catalog;
  catalog.extend(files);
  return catalog;
}

std::span<const MetricRule> Catalog::rules_for(std::string_view metric) const {
  const auto found = metrics_.find(metric);
  if (found == metrics_.end()) return {};
  return found->second;
}

const Signal& Catalog::signal(std::string_view name) const {
  return signals_[entry_named(signal_ids_, name)];
}

const Fault& Catalog::fault(std::string_view name) const { return entry_named(faults_, name); }

const EventRule* Catalog::find_event(std::string_view kind, std::optional<int> code) const {
  const EventRule* general = nullptr;
  // Later rules win, so that a user's file overrides ours.
  for (const EventRule& rule : std::views::reverse(events_)) {
    if (rule.kind != kind) continue;
    if (code && std::ranges::count(rule.codes, *code) > 0) return &rule;
    if (rule.codes.empty() && general == nullptr) general = &rule;
  }
  return general;
}

const GpuModel* Catalog::find_gpu_model(std::string_view name) const {
  for (const GpuModel& model : std::views::reverse(gpu_models_)) {
    if (name.find(model.name) != std::string_view::npos) return &model;
  }
  return nullptr;
}

}  // namespace yg
