#pragma once

#include <bitset>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/parallel.h"
#include "analysis/scope.h"
#include "ingest/signal_bounds.h"

namespace yg {

// Which signals the scope's entities of one kind report, and bounds on their values. It takes one
// pass over the series' summaries, and decodes no sample.
class Survey {
 public:
  static const Survey& of(const Scope& scope, EntityKind kind);
  // Only the signals that are set in `bounded` get bounds that say anything.
  Survey(const Scope& scope, EntityKind kind, const std::vector<bool>& bounded);

  // Whether some entity has a series for the signal, or for its numerator.
  [[nodiscard]] bool has(const Signal& signal) const;

  // As that of `SignalIndex`, for the entity at that place. `during` must hold the scope's grid.
  [[nodiscard]] bool watches(size_t place, SignalId signal, Interval during) const {
    return heard_[place / Block::kSize][signal][place % Block::kSize] ||
           signals_->watches(entities_[place], signal, during);
  }

  // Calls `visit` with each such entity's place in `subgraph.of(kind)`, in order, and with bounds
  // on every value that `Scope::read` gives.
  template <typename Visit>
  void each_reporter(const Signal& signal, const Visit& visit) const {
    for (size_t block = 0; block < blocks_.size(); ++block) each_reporter_in(block, signal, visit);
  }
  // The same for one `Block` of the entities.
  template <typename Visit>
  void each_reporter_in(size_t block, const Signal& signal, const Visit& visit) const {
    const Column& own = blocks_[block][signal.id];
    const Column& above = signal.is_ratio() ? blocks_[block][signal.numerator_id] : own;
    const Column& below = blocks_[block][signal.denominator_id];
    // With no series of its own, a denominator has values only if it is a ratio too.
    const Bounds unlisted =
        catalog_->signals()[signal.denominator_id].is_ratio() ? Bounds::any() : Bounds();
    for (size_t i = 0, size = std::max(own.size(), above.size()); i < size; ++i) {
      if (const auto bounds = at(own, i)) {
        visit(block * Block::kSize + i, *bounds);
      } else if (const auto numerator = at(above, i)) {
        visit(block * Block::kSize + i,
              Bounds::of_ratio(*numerator, at(below, i).value_or(unlisted), signal.scale));
      }
    }
  }

 private:
  // Rounded outwards. NaN where the entity has no series for the signal.
  struct Cell {
    float least = NAN;
    float greatest = NAN;
  };
  // For the entities of one block. Empty where none of them has the signal.
  using Column = std::vector<Cell>;

  static std::optional<Bounds> at(const Column& column, size_t i) {
    if (column.empty() || std::isnan(column[i].least)) return std::nullopt;
    return Bounds{column[i].least, column[i].greatest};
  }
  void take_block(Block block, Interval period, const std::vector<bool>& bounded);
  static Cell cell_of(Bounds bounds);

  const Catalog* catalog_;
  const SignalIndex* signals_;
  std::span<const EntityRef> entities_;
  // By block and signal.
  std::vector<std::vector<Column>> blocks_;
  // The same for the entities whose summaries showed a real value in the grid's period.
  std::vector<std::vector<std::bitset<Block::kSize>>> heard_;
};

// The kinds of which the scope has an entity.
std::vector<EntityKind> kinds_in(const Scope& scope);

// The signal of a sample of those entities of the kind which have values for it.
std::vector<Values> read_sample(const Scope& scope, EntityKind kind, std::string_view signal);
// The same among any entities. `read` is as `Scope::read`.
using ReadRow = std::function<bool(EntityRef, std::span<double>)>;
std::vector<Values> read_sample(const Scope& scope, std::span<const EntityRef> entities,
                                const Signal& signal, const ReadRow& read);

}  // namespace yg
