#pragma once

#include <optional>
#include <string_view>

#include <memory>
#include "ingest/snapshot.h"

namespace yg {

// Measurements whose entity only the joins can tell. The catalogue maps them to signals as it does
// an exporter's metrics.
class DerivedSeries {
 public:
  explicit DerivedSeries(Snapshot& snapshot) : snapshot_(snapshot) {}

  [[nodiscard]] bool wants(std::string_view metric) const;
  void add(EntityRef entity, std::string_view metric, double value, std::optional<Time> time = {});
  // Makes them signals.
  void bind() &&;

 private:
  Snapshot& snapshot_;
  std::shared_ptr<SeriesStore> series_ = std::make_shared<SeriesStore>();
};

}  // namespace yg
