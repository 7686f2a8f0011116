#include "ingest/derived_series.h"

#include <array>
#include <cmath>
#include <string>

namespace yg {

bool DerivedSeries::wants(std::string_view metric) const {
  return !snapshot_.catalog->rules_for(metric).empty();
}

void DerivedSeries::add(EntityRef entity, std::string_view metric, double value,
                        std::optional<Time> time) {
  const std::string number = std::to_string(entity);
  const SeriesId id = series_->intern(metric, std::array{Label{"entity", number}});
  series_->append(id, time ? std::llround(*time * 1e3) : kNoTimestamp, value);
}

void DerivedSeries::bind() && {
  series_->seal();
  snapshot_.derived = series_;
  const SeriesList list = series_->list();
  for (const SeriesList::Entry& entry : list.all()) {
    const Series& series = *entry.series;
    const auto entity = static_cast<EntityRef>(std::stoul(std::string(series.label("entity"))));
    for (const MetricRule& rule : snapshot_.catalog->rules_for(series.name())) {
      snapshot_.signals.bind(entity, {&series, &rule});
    }
  }
}

}  // namespace yg
