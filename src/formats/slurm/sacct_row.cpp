#include "formats/slurm/sacct_row.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "formats/slurm/host_list.h"
#include "formats/slurm/slurm_values.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"
#include "model/error.h"

namespace yg {
namespace {

// The default form, Unix seconds as SLURM_TIME_FORMAT=%s gives, or a spreadsheet's.
std::optional<Time> parse_sacct_time(std::string_view value, const TimeZone& zone,
                                     text::DateOrder order) {
  constexpr size_t kUnixDigits = 10;
  if (value.size() == kUnixDigits && text::all_digits(value)) return text::to_number(value);
  const auto time = parse_timestamp(value, zone);
  return time ? time : text::parse_local_date(value, order, zone);
}

}  // namespace

bool is_free_text_column(std::string_view name) {
  constexpr std::array<std::string_view, 8> kNames = {
      "jobname",      "submitline",    "comment", "constraints",
      "admincomment", "systemcomment", "workdir", "extra"};
  return std::ranges::find(kNames, name) != kNames.end();
}

std::optional<SacctRow> SacctRow::from_surplus(const text::TableLayout& layout,
                                               const std::vector<std::string>& cells) {
  const size_t columns = layout.names().size();
  const size_t surplus = cells.size() - columns;
  // Or the line just ends in delimiters.
  const auto end = cells.begin() + static_cast<ptrdiff_t>(columns);
  if (std::all_of(end, cells.end(), [](const std::string& cell) { return cell.empty(); })) {
    if (SacctRow row(layout, {cells.begin(), end}); row.is_sensible()) return row;
  }
  for (size_t column = 0; column < columns; ++column) {
    if (!is_free_text_column(layout.names()[column])) continue;
    std::vector<std::string> merged;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i > column && i <= column + surplus) {
        merged.back().append(layout.delimiter()).append(cells[i]);
      } else {
        merged.push_back(cells[i]);
      }
    }
    if (SacctRow row(layout, std::move(merged)); row.is_sensible()) return row;
  }
  return std::nullopt;
}

bool SacctRow::is_sensible() const {
  if (id().empty() || !text::is_digit(id().front())) return false;
  if (layout_->column("state") && parse_slurm_state((*this)["state"]) == JobState::kUnknown) {
    return false;
  }
  const std::string_view tres = (*this)["alloctres"];
  if (!tres.empty() && !text::contains(tres, "=")) return false;
  std::vector<std::string> problems;
  static_cast<void>(
      to_job(TimeZone(),
             std::max(date_order().value_or(text::DateOrder::kUnknown), text::DateOrder::kDayFirst),
             problems));
  return problems.empty();
}

std::string_view SacctRow::operator[](std::string_view name) const {
  const auto column = layout_->column(name);
  return column ? std::string_view(cells_[*column]) : std::string_view();
}

std::string_view SacctRow::id() const {
  return (*this)[layout_->column("jobid") ? "jobid" : "jobidraw"];
}

std::optional<text::DateOrder> SacctRow::date_order() const {
  std::optional<text::DateOrder> order;
  for (const std::string_view column : {"submit", "start", "end"})
    order = std::max(order, text::order_of_local_date((*this)[column]));
  return order;
}

std::optional<JobRecord> SacctRow::to_job(const TimeZone& zone, text::DateOrder order,
                                          std::vector<std::string>& problems) const {
  const SacctRow& row = *this;
  bool placed = true;
  const auto time_in = [&](std::string_view column) -> std::optional<Time> {
    if (is_slurm_blank(row[column])) return std::nullopt;
    const auto time = parse_sacct_time(row[column], zone, order);
    if (time || !placed) return time;
    placed = column == "submit";
    const bool two_ways = order == text::DateOrder::kUnknown &&
                          text::order_of_local_date(row[column]) == text::DateOrder::kUnknown;
    problems.push_back(
        fmt::format("the {} time '{}' {}{}; write it as 2026-07-30T23:24:42, as "
                    "SLURM_TIME_FORMAT=standard does",
                    column, text::excerpt(row[column]),
                    two_ways ? "may have the day or the month first" : "cannot be read",
                    placed ? "" : ", so the record is dropped"));
    return time;
  };
  const std::string_view gpu_column = layout_->column("alloctres") ? "alloctres" : "reqtres";
  JobRecord job{.id = text::printable(id()),
                .name = text::printable(row["jobname"]),
                .user = text::printable(row["user"]),
                .account = text::printable(row["account"]),
                .partition = text::printable(row["partition"]),
                .state = parse_slurm_state(row["state"]),
                .state_text = text::printable(row["state"]),
                .submit = time_in("submit"),
                .start = time_in("start"),
                .end = time_in("end"),
                .gpu_count = gpus_in_tres(row[gpu_column])};
  if (!placed) return std::nullopt;
  if (const auto raw = row["jobidraw"]; !raw.empty() && raw != id()) job.aliases.emplace_back(raw);
  if (job.state == JobState::kUnknown && !job.state_text.empty()) {
    problems.push_back(fmt::format("'{}' is not a job state", text::excerpt(job.state_text)));
  }

  const auto elapsed = parse_slurm_duration(row["elapsed"]);
  const bool ended = job.state == JobState::kCompleted || job.state == JobState::kStopped ||
                     job.state == JobState::kFailed;
  if (elapsed && job.start && ended && !layout_->column("end")) job.end = *job.start + *elapsed;
  if (elapsed && job.end && !layout_->column("start")) job.start = *job.end - *elapsed;

  for (const std::string_view column : {std::string_view("nodelist"), gpu_column}) {
    if (!row[column].ends_with('+')) continue;
    problems.push_back(fmt::format("the {} column is cut short; run sacct with -P", column));
    if (column == gpu_column) job.gpu_count.reset();
  }
  if (const auto list = row["nodelist"]; !is_slurm_blank(list) && !list.ends_with('+')) {
    try {
      job.hosts = expand_host_list(list);
    } catch (const InputError& error) {
      problems.emplace_back(error.what());
    }
  }
  return job;
}

}  // namespace yg
