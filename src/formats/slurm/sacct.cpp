#include "formats/slurm/sacct.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "formats/line_reader.h"
#include "formats/slurm/sacct_row.h"
#include "formats/slurm/slurm_values.h"
#include "formats/text/host_names.h"
#include "formats/text/strings.h"
#include "formats/text/table_layout.h"
#include "model/error.h"

namespace yg {
namespace {

std::optional<text::TableLayout> parse_sacct_header(std::string_view line) {
  if (!text::contains(text::lower(line), "job")) return {};
  auto layout = text::TableLayout::from_header(line);
  if (!layout) return std::nullopt;
  const auto has_any = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](auto name) { return layout->column(name).has_value(); });
  };
  const bool is_squeue = has_any({"st", "name", "time", "starttime", "nodes"});
  const bool fits = has_any({"jobid", "jobidraw"}) &&
                    has_any({"state", "start", "end", "nodelist", "alloctres", "jobname"});
  return fits && !is_squeue ? layout : std::nullopt;
}

// What `sacct -nP` prints.
bool is_headless_sacct_row(std::string_view line) {
  const auto cells = text::split(line, "|");
  return cells.size() > 2 && text::is_digit(line.front()) &&
         std::ranges::any_of(cells, [](std::string_view cell) {
           return cell.size() > 3 && parse_slurm_state(cell) != JobState::kUnknown;
         });
}

class SacctReader {
 public:
  // Of a record whose free text holds line ends.
  static constexpr size_t kMaxRecordBytes = size_t{1} << 20;
  static constexpr int64_t kMaxRecordLines = 1000;
  // Short ranges stand for many names, so the sum over a file has a limit too.
  static constexpr uint64_t kMaxHostMentions = 50'000'000;
  static constexpr size_t kMaxDistinctHosts = 1'000'000;
  static constexpr size_t kMaxWaitingRows = 100'000;

  SacctReader(ByteStream& stream, ReadContext& context)
      : context_(context), lines_(stream, context) {}

  void run() {
    for (std::string_view line; lines_.next(line);) read_line(line);
    read_waiting_rows();
    drop_partial(lines_.cut_off());
    if (!layout_) {
      throw InputError("the table has no header line; run sacct without -n (--noheader)");
    }
    context_.counts().jobs = jobs_.size();
    if (layout_->column("nodelist")) context_.counts().hosts = hosts_.size();
    if (!saw_job_)
      context_.warn(saw_step_ ? "it lists job steps only, and no job" : "it lists no job");
  }

 private:
  void read_line(std::string_view raw) {
    std::string line(text::clean_line(raw, scratch_));
    if (text::trim(line).empty()) return;
    // Cleaning trims tabs that stand for empty cells.
    for (const char c : raw.substr(text::trim_right(raw).size())) {
      if (c == '\t') line += c;
    }
    if (auto layout = parse_sacct_header(line)) {
      drop_partial(false);
      read_waiting_rows();
      layout_ = std::move(layout);
      return;
    }
    if (!layout_ || layout_->take_ruler(line)) return;

    std::vector<std::string> cells = layout_->cells(line);
    if (std::ranges::all_of(cells, &std::string::empty) && partial_.empty()) return;
    const size_t columns = layout_->names().size();
    if (!partial_.empty() && partial_.size() + cells.size() - 1 <= columns &&
        (cells.size() < columns || partial_.size() > 1) && may_continue(line)) {
      partial_.back().append(" ").append(cells.front());
      partial_.insert(partial_.end(), cells.begin() + 1, cells.end());
      cells = std::exchange(partial_, {});
    } else {
      drop_partial(false);
      first_line_ = lines_.number();
      record_bytes_ = line.size();
    }
    if (cells.size() < columns) {
      partial_ = std::move(cells);
    } else {
      read_record(std::move(cells));
    }
  }

  bool may_continue(std::string_view line) {
    record_bytes_ += line.size();
    return record_bytes_ <= kMaxRecordBytes && lines_.number() - first_line_ < kMaxRecordLines &&
           is_free_text_column(layout_->names()[partial_.size() - 1]);
  }

  void drop_partial(bool truncated) {
    if (partial_.empty()) return;
    context_.warn(first_line_, truncated
                                   ? "the file is truncated within this record, which is dropped"
                                   : wrong_width(partial_.size()));
    partial_.clear();
  }

  [[nodiscard]] std::string wrong_width(size_t cells) const {
    return fmt::format("the record has {} fields where the header has {}, and is dropped", cells,
                       layout_->names().size());
  }

  void read_record(std::vector<std::string> cells) {
    const size_t columns = layout_->names().size();
    if (cells.size() == columns) {
      read_row(SacctRow(*layout_, std::move(cells)));
    } else if (const auto row = SacctRow::from_surplus(*layout_, cells)) {
      read_row(*row);
    } else {
      context_.warn(first_line_, wrong_width(cells.size()) + "; use sacct -P, whose '|' is rare");
    }
  }

  void read_row(const SacctRow& row) {
    if (row.id().empty() || !text::is_digit(row.id().front()) || row.id().ends_with('+')) {
      context_.warn(first_line_, fmt::format("'{}' is not a job id", text::excerpt(row.id())));
      return;
    }
    if (date_order_ == text::DateOrder::kUnknown) {
      const auto order = row.date_order();
      date_order_ = order.value_or(date_order_);
      if (order != text::DateOrder::kUnknown && order) read_waiting_rows();
      if (order == text::DateOrder::kUnknown && waiting_.size() < kMaxWaitingRows) {
        waiting_.emplace_back(first_line_, row);
        return;
      }
    }
    add_job(first_line_, row);
    if (lines_.cut_off() && !row.is_step()) {
      lines_.warn("the file has no final line end; if it is truncated, the last field is wrong");
    }
  }

  void read_waiting_rows() {
    for (const auto& [line, row] : std::exchange(waiting_, {})) add_job(line, row);
  }

  void add_job(int64_t line, const SacctRow& row) {
    std::vector<std::string> problems;
    const auto job = row.to_job(context_.zone(), date_order_, problems);
    if (job) count_hosts(*job);
    if (row.is_step()) {
      saw_step_ = true;
      return;
    }
    for (const std::string& problem : problems) context_.warn(line, problem);
    saw_job_ = true;
    if (!job) return;
    jobs_.insert(job->id);
    context_.sink().add(*job);
  }

  void count_hosts(const JobRecord& job) {
    host_mentions_ += job.hosts.size();
    for (const std::string& host : job.hosts) hosts_.insert(text::host_key(host));
    if (host_mentions_ > kMaxHostMentions || hosts_.size() > kMaxDistinctHosts) {
      throw InputError(fmt::format(
          "line {}: the host lists so far name over {} hosts, or {} with repeats, so the rest is "
          "not read; ask sacct for fewer jobs",
          first_line_, kMaxDistinctHosts, kMaxHostMentions));
    }
  }

  ReadContext& context_;
  LineReader lines_;
  std::string scratch_;
  std::optional<text::TableLayout> layout_;
  // The cells so far of a record that may go on in the next line.
  std::vector<std::string> partial_;
  int64_t first_line_ = 0;
  size_t record_bytes_ = 0;
  std::unordered_set<std::string> jobs_;
  std::unordered_set<std::string> hosts_;
  uint64_t host_mentions_ = 0;
  bool saw_step_ = false;
  bool saw_job_ = false;
  text::DateOrder date_order_ = text::DateOrder::kUnknown;
  // With their lines: rows whose dates can be read only once another has shown the order.
  std::vector<std::pair<int64_t, SacctRow>> waiting_;
};

}  // namespace

int sniff_sacct(const Head& head) {
  constexpr size_t kLinesToTry = 30;
  const auto lines = head.lines.first(std::min(head.lines.size(), kLinesToTry));
  if (std::ranges::any_of(lines, [](auto line) { return parse_sacct_header(line).has_value(); })) {
    return score::kCertain;
  }
  return std::ranges::any_of(lines, is_headless_sacct_row) ? score::kWeak : score::kNo;
}

void read_sacct(ByteStream& stream, ReadContext& context) { SacctReader(stream, context).run(); }

}  // namespace yg
