#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/local_dates.h"
#include "formats/text/table_layout.h"
#include "model/observations.h"

namespace yg {

// One record of sacct's table, by column name.
class SacctRow {
 public:
  // There are as many cells as the layout has columns.
  SacctRow(const text::TableLayout& layout, std::vector<std::string> cells)
      : layout_(&layout), cells_(std::move(cells)) {}

  // sacct quotes nothing, so a job's name or command may hold the delimiter. This finds the column
  // of free text that, given the surplus cells, leaves the others sensible.
  static std::optional<SacctRow> from_surplus(const text::TableLayout& layout,
                                              const std::vector<std::string>& cells);

  // Empty where there is no such column. `name` is in lower case.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
  [[nodiscard]] std::string_view id() const;
  [[nodiscard]] bool is_step() const { return id().find('.') != std::string_view::npos; }

  // What its dates prove, where they have the year last.
  [[nodiscard]] std::optional<text::DateOrder> date_order() const;

  // A value that cannot be read is left out and named in `problems`. Nothing where that is its
  // start or its end, since the job would then seem to hold its hosts at all times.
  [[nodiscard]] std::optional<JobRecord> to_job(const TimeZone& zone, text::DateOrder order,
                                                std::vector<std::string>& problems) const;

 private:
  [[nodiscard]] bool is_sensible() const;

  const text::TableLayout* layout_;
  std::vector<std::string> cells_;
};

bool is_free_text_column(std::string_view name);

}  // namespace yg
