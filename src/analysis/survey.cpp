#include "analysis/survey.h"

#include <algorithm>
#include <limits>
#include <map>

#include "analysis/sampling.h"

namespace yg {
namespace {

struct Surveys {
  explicit Surveys(const Scope& scope) : checked(scope.catalog.signals().size()) {
    for (const Check& check : scope.catalog.checks()) {
      const Signal& signal = scope.catalog.signal(check.signal);
      checked[signal.id] = true;
      if (signal.is_ratio()) checked[signal.numerator_id] = checked[signal.denominator_id] = true;
    }
  }

  std::vector<bool> checked;
  std::map<EntityKind, Survey> by_kind;
};

}  // namespace

const Survey& Survey::of(const Scope& scope, EntityKind kind) {
  auto& surveys = scope.memo<Surveys>();
  return surveys.by_kind.try_emplace(kind, scope, kind, surveys.checked).first->second;
}

Survey::Survey(const Scope& scope, EntityKind kind, const std::vector<bool>& bounded)
    : catalog_(&scope.catalog),
      signals_(&scope.snapshot.signals),
      entities_(scope.subgraph.of(kind)),
      blocks_(Block::count_for(entities_.size())),
      heard_(blocks_.size()) {
  for_each_block(entities_.size(),
                 [&](Block block) { take_block(block, scope.grid.period(), bounded); });
}

void Survey::take_block(Block block, Interval period, const std::vector<bool>& bounded) {
  const auto signals = catalog_->signals();
  std::vector<Column>& columns = blocks_[block.number];
  columns.resize(signals.size());
  heard_[block.number].resize(signals.size());
  // The series lie all over memory, so they are listed first, and then fetched well ahead.
  std::vector<std::pair<const SignalIndex::Binding*, size_t>> wanted;
  for (const size_t place : block.places()) {
    if (place + 4 < block.end) signals_->fetch_bindings(entities_[place + 4]);
    for (const auto& binding : signals_->bindings(entities_[place])) {
      Column& column = columns[binding.signal];
      if (column.empty()) column.resize(block.places().size());
      if (bounded[binding.signal]) {
        wanted.emplace_back(&binding, place % Block::kSize);
      } else {
        column[place % Block::kSize] = {-INFINITY, INFINITY};
      }
    }
  }
  constexpr size_t kAhead = 24;
  for (size_t next = 0; next < wanted.size(); ++next) {
    if (next + kAhead < wanted.size()) wanted[next + kAhead].first->series->prefetch_summary();
    const auto [binding, i] = wanted[next];
    const Series& series = *binding->series;
    const MetricRule& rule = *binding->rule;
    const Interval seen = series.seen();
    const Summary summary = series.summary();
    if ((period.contains(seen.from) || (seen.to >= period.from && seen.to <= period.to)) &&
        is_real_value(summary.least, rule) && is_real_value(summary.greatest, rule))
      heard_[block.number][binding->signal][i] = true;
    Bounds bounds = bounds_of(summary, binding->untimed ? series.untimed() : std::nullopt, rule);
    Cell& cell = columns[binding->signal][i];
    if (!std::isnan(cell.least))
      bounds = bounds.combined_with({cell.least, cell.greatest}, signals[binding->signal].combine);
    cell = cell_of(bounds);
  }
}

Survey::Cell Survey::cell_of(Bounds bounds) {
  // Far more than what a float and the means of resampling lose.
  constexpr double kSlack = 1e-6;
  constexpr double kSmallest = 1e-30;
  constexpr double kLargest = 1e30;
  constexpr float kEndless = std::numeric_limits<float>::infinity();
  if (bounds.empty()) return {kEndless, -kEndless};
  if (bounds.least < 0 || bounds.greatest > kLargest) return {-kEndless, kEndless};
  const double greatest = bounds.greatest > 0 ? std::max(bounds.greatest, kSmallest) : 0;
  return {bounds.least < kSmallest ? 0 : static_cast<float>(bounds.least * (1 - kSlack)),
          static_cast<float>(greatest * (1 + kSlack))};
}

bool Survey::has(const Signal& signal) const {
  return std::ranges::any_of(blocks_, [&](const std::vector<Column>& columns) {
    return !columns[signal.id].empty() ||
           (signal.is_ratio() && !columns[signal.numerator_id].empty());
  });
}

std::vector<EntityKind> kinds_in(const Scope& scope) {
  std::vector<EntityKind> kinds;
  for (uint8_t kind = 0; kind <= static_cast<uint8_t>(EntityKind::kCheckpoint); ++kind) {
    if (!scope.subgraph.of(EntityKind{kind}).empty()) kinds.push_back(EntityKind{kind});
  }
  return kinds;
}

std::vector<Values> read_sample(const Scope& scope, EntityKind kind, std::string_view signal) {
  const Signal& known = scope.catalog.signal(signal);
  const auto entities = scope.subgraph.of(kind);
  // Among many, the survey is quicker to tell that none has it.
  if (entities.size() > kSampleSize && !Survey::of(scope, kind).has(known)) return {};
  return read_sample(scope, entities, known, [&](EntityRef entity, std::span<double> values) {
    return scope.read(entity, known.id, values);
  });
}

std::vector<Values> read_sample(const Scope& scope, std::span<const EntityRef> entities,
                                const Signal& signal, const ReadRow& read) {
  // Those that are offered first are seldom refused, so they are fetched ahead.
  std::vector<EntityRef> first;
  take_sample(entities.size(), [&](size_t place) {
    first.push_back(entities[place]);
    return true;
  });
  std::vector<Values> rows;
  Values row(scope.grid.bins);
  size_t offered = 0;
  take_sample(entities.size(), [&](size_t place) {
    if (offered < first.size())
      scope.snapshot.signals.fetch_ahead(std::span(first).subspan(offered++), signal);
    const bool watched = read(entities[place], row);
    if (watched) rows.push_back(row);
    return watched;
  });
  return rows;
}

}  // namespace yg
