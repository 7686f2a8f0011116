#include "formats/jobs/step_csv.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "formats/fabric/host_output.h"
#include "formats/jobs/step_length.h"
#include "formats/text/named_fields.h"
#include "formats/text/numbers.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"
#include "formats/text/unix_time.h"

namespace yg {
namespace {

// Names come without their punctuation, so "steps" is step_s.
std::string_view step_number_cell(const text::NamedFields& row) {
  return row.any({"step", "iteration", "globalstep"});
}
std::string_view step_seconds_cell(const text::NamedFields& row) {
  return row.any({"steps", "seconds", "steptime", "iterationtime"});
}

bool is_step_header(const text::NamedFields& header) {
  return !step_number_cell(header).empty() && !step_seconds_cell(header).empty();
}

// Reads a row's cells, and remembers the first that is wrong.
class StepCells {
 public:
  explicit StepCells(const text::NamedFields& row) : row_(row) {}

  double amount(std::string_view cell) {
    const double value = text::to_number(cell).value_or(-1);
    if (cell.empty() || std::isnan(value)) return kNoValue;
    if (value >= 0 && std::isfinite(value)) return value;
    refuse(cell, "a number from 0");
    return kNoValue;
  }

  double step_seconds() {
    const double seconds = amount(step_seconds_cell(row_));
    if (seconds > kLongestStepSeconds) refuse(step_seconds_cell(row_), kStepSecondsWanted);
    return seconds;
  }

  std::optional<int64_t> whole(std::string_view cell, double most) {
    const double value = amount(cell);
    if (value <= most && value == std::floor(value)) return static_cast<int64_t>(value);
    if (!std::isnan(value)) refuse(cell, fmt::format("a whole number up to {}", most));
    return std::nullopt;
  }

  std::optional<int> index(std::string_view name) {
    const auto value = whole(row_[name], 1e7);
    return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
  }

  Time time(const TimeZone& zone) {
    const std::string_view cell = row_.any({"time", "timestamp", "walltime"});
    if (cell.empty()) return kNoValue;
    const auto number = text::to_number(cell);
    const double time = number ? text::unix_millis_by_size(*number).value_or(-1) / 1e3
                               : parse_timestamp(cell, zone).value_or(-1);
    if (!(time >= 0)) refuse(cell, "a time");
    return time;
  }

  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void refuse(std::string_view cell, std::string_view wanted) {
    if (problem_.empty()) problem_ = fmt::format("'{}' is not {}", text::excerpt(cell), wanted);
  }

  const text::NamedFields& row_;
  std::string problem_;
};

}  // namespace

int sniff_step_csv(const Head& head) {
  const bool fits = any_early_line(head, [](std::string_view line) {
    const auto layout = text::parse_table_header(line, is_step_header);
    // Any sentence with these words would do as a header with spaces between its names.
    return layout && !layout->delimiter().empty();
  });
  return fits ? score::kLikely : score::kNo;
}

void read_step_csv(ByteStream& stream, ReadContext& context) {
  LineReader lines(stream, context);
  std::set<int64_t> steps;
  text::each_table_row(lines, is_step_header, {}, [&](const text::NamedFields& row) {
    StepCells cells(row);
    const auto step = cells.whole(step_number_cell(row), 1e15);
    StepRecord record{.job = row["job"].empty() ? text::job_from_path(context.path()) : row["job"],
                      .host = row["host"],
                      .gpu_uuid = row["gpuuuid"],
                      .checkpoint_path = row["checkpointpath"],
                      .attempt = cells.index("attempt"),
                      .rank = cells.index("rank"),
                      .world_size = cells.index("worldsize"),
                      .stage = cells.index("stage"),
                      .gpu = cells.index("gpu"),
                      .step = step.value_or(0),
                      .time = cells.time(context.zone()),
                      .step_s = cells.step_seconds(),
                      .compute_s = cells.amount(row["computes"]),
                      .comm_s = cells.amount(row["comms"]),
                      .data_s = cells.amount(row["datas"]),
                      .checkpoint_s = cells.amount(row["checkpoints"]),
                      .work = cells.amount(row["tokens"]),
                      .flops = cells.amount(row["flops"])};
    if (std::isnan(record.flops))
      record.flops = 1e12 * cells.amount(row["tflopspergpu"]) * record.step_s;
    // Without a record's own column, a value is the mean of the steps since the row before.
    record.from_log = row["steps"].empty() && !record.rank;
    if (!cells.problem().empty() || !step) {
      lines.warn(cells.problem().empty() ? "the row has no step" : cells.problem());
    } else if (!std::isnan(record.step_s)) {
      steps.insert(*step);
      context.sink().add(record);
    }
  });
  context.counts().steps = steps.size();
}

}  // namespace yg
