#include "query/engine/list_table.h"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

namespace yg::query {
namespace {

// Enough for a statement that calls one function in several places of an inner loop.
constexpr size_t kListsKept = 8;
// SQLite builds no index of its own on a virtual table, so every column is searchable.
constexpr double kUsualShare = 0.2;

using RowNumbers = std::vector<size_t>;

class IndexedList {
 public:
  IndexedList(Row given, List rows) : arguments(std::move(given)), list(std::move(rows)) {
    for (const Cell& argument : arguments)
      first_id = (first_id + std::hash<Cell>()(argument)) * 0x9E3779B97F4A7C15;
  }

  const RowNumbers& find(size_t column, const Cell& value) {
    const auto [place, added] = indexes_.try_emplace(column);
    for (size_t row = 0; added && row < list.size; ++row) {
      Cell key = std::move(list.row(row)[column]);
      if (const auto* whole = std::get_if<int64_t>(&key)) key = static_cast<double>(*whole);
      place->second[key].push_back(row);
    }
    const auto found = place->second.find(value);
    return found == place->second.end() ? none_ : found->second;
  }

  Row arguments;
  List list;
  uint64_t first_id = 0;

 private:
  std::map<size_t, std::unordered_map<Cell, RowNumbers>> indexes_;
  RowNumbers none_;
};

class ListCursor final : public Cursor {
 public:
  // `chosen` is null for all rows.
  ListCursor(std::shared_ptr<IndexedList> rows, const RowNumbers* chosen)
      : rows_(std::move(rows)), chosen_(chosen) {}

  bool next() override {
    if (passed_ == (chosen_ == nullptr ? rows_->list.size : chosen_->size())) return false;
    number_ = chosen_ == nullptr ? passed_ : (*chosen_)[passed_];
    ++passed_;
    row_.clear();
    return true;
  }
  [[nodiscard]] Cell cell(size_t column) const override {
    if (row_.empty()) row_ = rows_->list.row(number_);
    return column < row_.size() ? row_[column] : Cell();
  }
  [[nodiscard]] uint64_t row_id() const override { return rows_->first_id + number_; }

 private:
  std::shared_ptr<IndexedList> rows_;
  const RowNumbers* chosen_;
  size_t passed_ = 0;
  size_t number_ = 0;
  // Made when a cell is asked for.
  mutable Row row_;
};

struct ListScanner {
  std::unique_ptr<Cursor> operator()(const Filter& filter) {
    Row arguments;
    std::optional<size_t> searched;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].is_argument()) {
        arguments.push_back(filter[i].equal.value_or(Cell()));
      } else if (filter[i].equal && (!searched || columns[i].share < columns[*searched].share)) {
        searched = i;
      }
    }
    auto known =
        std::ranges::find_if(kept, [&](const auto& one) { return one->arguments == arguments; });
    if (known == kept.end()) {
      if (kept.size() == kListsKept) kept.pop_back();
      kept.push_front(std::make_shared<IndexedList>(arguments, list(arguments)));
      known = kept.begin();
    }
    return std::make_unique<ListCursor>(
        *known, searched ? &(*known)->find(*searched, *filter[*searched].equal) : nullptr);
  }

  std::vector<Column> columns;
  std::function<List(const Row&)> list;
  std::deque<std::shared_ptr<IndexedList>> kept;
};

}  // namespace

Table list_table(std::string_view name, std::vector<Column> columns, double rows,
                 std::function<List(const Row& arguments)> list) {
  for (Column& column : columns) {
    if (column.share == 0 && !column.is_argument()) column.share = kUsualShare;
  }
  return {name, columns, rows, ListScanner{columns, std::move(list)}};
}

}  // namespace yg::query
