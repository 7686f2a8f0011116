#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "catalog/entries.h"

namespace yg {

struct CatalogFile {
  std::string_view path;
  std::string_view text;
};

// What the program knows about exporters, signals and faults. All of it comes from TOML files.
class Catalog {
 public:
  static Catalog built_in();

  // Adds the entries of `files`. An entry that exists already keeps the keys that are not given.
  // Throws InputError, naming the file and line, and then leaves the catalogue as it was.
  void extend(std::span<const CatalogFile> files);

  [[nodiscard]] std::span<const MetricRule> rules_for(std::string_view metric) const;
  [[nodiscard]] const Exporter& exporter_of(const MetricRule& rule) const {
    return exporters_[rule.exporter];
  }
  // These two throw std::out_of_range for a name that the catalogue lacks.
  [[nodiscard]] const Signal& signal(std::string_view name) const;
  [[nodiscard]] const Fault& fault(std::string_view name) const;

  [[nodiscard]] const EventRule* find_event(std::string_view kind, std::optional<int> code) const;
  [[nodiscard]] const GpuModel* find_gpu_model(std::string_view name) const;
  [[nodiscard]] std::span<const Signal> signals() const { return signals_; }
  [[nodiscard]] std::span<const Check> checks() const { return checks_; }
  [[nodiscard]] std::span<const Requirement> requirements() const { return requirements_; }

 private:
  friend class CatalogParser;
  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  template <typename Value>
  using ByName = std::unordered_map<std::string, Value, NameHash, std::equal_to<>>;

  std::vector<Signal> signals_;
  ByName<SignalId> signal_ids_;
  ByName<Fault> faults_;
  ByName<std::vector<MetricRule>> metrics_;
  std::vector<Exporter> exporters_;
  std::vector<Check> checks_;
  std::vector<EventRule> events_;
  std::vector<GpuModel> gpu_models_;
  std::vector<Requirement> requirements_;
};

}  // namespace yg
