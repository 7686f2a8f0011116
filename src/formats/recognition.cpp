#include "formats/recognition.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "formats/jobs/job_log.h"
#include "formats/jobs/step_records.h"
#include "formats/missing_columns.h"
#include "formats/text/host_headings.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

// Most files show their format at once, but a job's log may open with megabytes of chatter.
constexpr std::array kHeadSizes = {size_t{32} << 10, size_t{512} << 10, kLongestHead};
constexpr size_t kMaxHeadLines = 200'000;

class HeadLines {
 public:
  HeadLines(std::string_view bytes, std::string_view path) : bytes_(bytes), path_(path) {
    std::string scratch;
    for (size_t from = 0; from < bytes.size() && lines_.size() < kMaxHeadLines;) {
      size_t to = from;
      while (to < bytes.size() && bytes[to] != '\n' && bytes[to] != '\r') ++to;
      std::string_view line = text::clean_line(bytes.substr(from, to - from), scratch);
      if (line.data() == scratch.data()) line = rewritten_.emplace_back(line);
      line = text::trim(line);
      if (!line.empty() && !text::is_connection_chatter(line)) lines_.push_back(line);
      from = to + 1;
    }
  }

  [[nodiscard]] Head head() const { return {bytes_, lines_, path_}; }

 private:
  std::string_view bytes_;
  std::string_view path_;
  std::vector<std::string_view> lines_;
  std::deque<std::string> rewritten_;
};

bool is_object(std::string_view line) { return line.starts_with('{') && line.ends_with('}'); }

FormatMatch best_format(const Head& head) {
  // Agents send thousands of these a second, and to try every format costs more than to read one.
  const bool only_steps =
      std::ranges::all_of(head.lines, is_object) && sniff_step_records(head) >= score::kCertain;
  FormatMatch best;
  for (const Format& format : formats()) {
    if (only_steps && format.read != read_step_records) continue;
    const int fit = format.sniff(head);
    if (fit > best.score) best = {&format, fit};
  }
  return best;
}

std::string describe_unwanted_prefix(const Head& head) {
  constexpr size_t kLinesToTry = 1000;
  std::string bare;
  bool any = false;
  for (std::string_view line : head.lines.first(std::min(head.lines.size(), kLinesToTry))) {
    const text::Speaker speaker = text::take_launcher_prefix(line);
    any = any || speaker.task || !speaker.host.empty();
    bare.append(line).push_back('\n');
  }
  const FormatMatch match = any ? best_format(HeadLines(bare, head.path).head()) : FormatMatch();
  if (match.score < score::kCertain) return {};
  return fmt::format("it would be {} without the prefix of pdsh or srun before each line",
                     match.format->name);
}

// Rows under a header that is not known pass for those of a table with no header.
FormatMatch explained(FormatMatch match, const Head& head) {
  if (match.format != nullptr && (match.score != score::kWeak || match.format->name == "job-log"))
    return match;
  for (const auto describe : {describe_missing_column, describe_unwanted_prefix}) {
    if (std::string lack = describe(head); !lack.empty()) return {.lack = ": " + std::move(lack)};
  }
  return match;
}

}  // namespace

FormatMatch recognise(PeekStream& stream, std::string_view path) {
  FormatMatch match;
  for (const size_t size : kHeadSizes) {
    const HeadLines lines(stream.peek(size), path);
    const Head head = lines.head();
    if (match.score < score::kCertain || sniff_job_log(head) > match.score)
      match = explained(best_format(head), head);
    // A batch script may print any command's output before it starts the training.
    const bool settled = match.score >= score::kCertain && !is_command_output(*match.format);
    if (settled || head.bytes.size() < size) break;
  }
  return match;
}

bool is_command_output(const Format& format) {
  constexpr std::array<std::string_view, 7> kNames = {
      "scontrol", "squeue", "sinfo", "sacct", "nvidia-smi-topo", "nccl-tests", "ethtool"};
  return is_host_output(format) || std::ranges::count(kNames, format.name) > 0;
}

bool is_host_output(const Format& format) {
  constexpr std::array<std::string_view, 10> kNames = {
      "nvidia-smi-query", "nvidia-smi-xml", "nvidia-smi-csv", "nvidia-smi-nvlink", "dmon",
      "rocm-smi",         "lspci",          "ibstat",         "ibdev2netdev",      "kernel-log"};
  return std::ranges::count(kNames, format.name) > 0;
}

}  // namespace yg
