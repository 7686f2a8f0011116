#include "formats/jobs/job_log.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "formats/jobs/job_messages.h"
#include "formats/jobs/step_length.h"
#include "formats/jobs/step_lines.h"
#include "formats/jobs/step_tracks.h"
#include "formats/line_reader.h"
#include "formats/nccl/nccl_lines.h"
#include "formats/nccl/watchdog_lines.h"
#include "formats/text/clock.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/numbers.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"
#include "model/failed_transfer.h"

namespace yg {
namespace {

// The first date and time near the start of a line, wherever the logger put it.
std::optional<Time> time_in_job_line(std::string_view line, const TimeZone& zone) {
  constexpr size_t kReach = 100;
  if (text::contains(line.substr(0, kReach), ":::MLLOG")) {
    if (const auto millis = text::number_after(line, "\"time_ms\"")) return *millis / 1e3;
  }
  for (size_t at = line.find("20"); at < kReach; at = line.find("20", at + 1)) {
    std::string_view rest = line.substr(at);
    if (const auto time = text::take_iso_time(rest, zone)) return time;
  }
  return std::nullopt;
}

// What `kubectl logs --timestamps` and a container runtime's own files put before each line.
std::optional<Time> take_container_stamp(std::string_view& line) {
  std::string_view rest = line;
  const auto time = line.starts_with("20") ? text::take_iso_time(rest, TimeZone()) : std::nullopt;
  const std::string_view stamp = line.substr(0, line.size() - rest.size());
  const bool zoned = stamp.find_first_of("Z+-", stamp.find('T')) != stamp.npos;
  if (!time || !zoned || !text::take(rest, " ")) return std::nullopt;
  if (!text::take(rest, "stdout F ")) text::take(rest, "stderr F ");
  line = rest;
  return time;
}

text::Speaker take_line_prefixes(std::string_view& line, std::optional<Time>& stamp) {
  const text::Speaker outer = text::take_launcher_prefix(line);
  stamp = take_container_stamp(line);
  if (!stamp) return outer;
  const text::Speaker inner = text::take_launcher_prefix(line);
  return {inner.rank ? inner.rank : outer.rank, inner.task ? inner.task : outer.task,
          inner.host.empty() ? outer.host : inner.host};
}

class JobLogReader {
 public:
  static constexpr size_t kMaxFailures = 100'000;
  static constexpr size_t kMaxTextBytes = 300;

  JobLogReader(ByteStream& stream, ReadContext& context, bool expects_steps)
      : context_(context),
        lines_(stream, context),
        job_(text::job_from_path(context.path())),
        expects_steps_(expects_steps) {}

  void run() {
    for (std::string_view line; lines_.next_clean(line);) {
      const text::Speaker speaker = take_line_prefixes(line, stamp_);
      // Ranks write into each other's lines, so one line may be of several kinds.
      nccl_.read(line, speaker);
      if (!stopped_) watchdog_.read(line, speaker);
      const auto found = find_step_line(line);
      if (found) read_step(*found, line, speaker);
      if (const auto message = parse_job_message(line)) read_message(*message, line, speaker);
    }
    report_failures();
    watchdog_.report(job_, context_.sink());
    nccl_.report(job_, context_);
    FileCounts& counts = context_.counts();
    if (world_size_) counts.ranks = world_size_;
    const size_t steps = tracks_.report(job_, world_size_, context_.sink());
    if (steps == 0 && !expects_steps_) return;
    counts.steps = steps;
    if (steps == 0) context_.warn("the log has no step lines of a framework that is known");
  }

 private:
  [[nodiscard]] std::optional<Time> time_of(std::string_view line) const {
    return stamp_ ? stamp_ : time_in_job_line(line, context_.zone());
  }

  void read_step(const FoundStepLine& found, std::string_view line, const text::Speaker& speaker) {
    if (!found.step || found.step->step_s > kLongestStepSeconds) {
      lines_.warn(lines_.cut_off() ? "the file is truncated within this line, which is dropped"
                                   : "a damaged step line: " + text::excerpt(line));
      return;
    }
    StepLine step = *found.step;
    if (!step.time && !step.elapsed) step.time = time_of(line);
    const StepTracks::Progress progress = tracks_.add(*found.style, step);
    if (progress == StepTracks::Progress::kRepeated) return;
    // Where the steps go back, the failures ended an earlier run. Where they go on, the job
    // survived them.
    if (progress == StepTracks::Progress::kRestarted) report_failures();
    failures_.clear();
    watchdog_.clear();
    nccl_.note_progress();
    stopped_ = false;
    last_step_ = step.step;
    if (step.time) last_time_ = step.time;
    // A bar that fills up may be that of an evaluation.
    finished_ = step.step == step.final_step && !step.elapsed;
    if (finished_) context_.sink().add(event_of(JobEvent::Kind::kFinished, line, speaker));
  }

  void read_message(const JobMessage& message, std::string_view line, text::Speaker speaker) {
    if (!speaker.rank) speaker.rank = message.rank;
    if (!message.host.empty()) speaker.host = message.host;
    switch (message.kind) {
      case JobMessage::Kind::kWorldSize:
        if (message.number > 0 && message.number < INT32_MAX) world_size_ = *message.number;
        stopped_ = false;
        break;
      case JobMessage::Kind::kTrainingStarts:
        tracks_.start_bars(time_of(line));
        break;
      case JobMessage::Kind::kCheckpoint: {
        tracks_.note_pause(message.seconds.value_or(0));
        JobEvent event = event_of(JobEvent::Kind::kCheckpoint, line, speaker);
        if (message.number) event.step = message.number;
        // Each rank may say so.
        if (std::exchange(last_saved_, event.step) == event.step && message.path.empty()) break;
        event.text = text::printable(message.path);
        context_.sink().add(event);
        break;
      }
      case JobMessage::Kind::kFinished:
        if (std::exchange(finished_, true)) break;
        context_.sink().add(event_of(JobEvent::Kind::kFinished, line, speaker));
        break;
      case JobMessage::Kind::kError:
        if (std::exchange(harmless_, false)) break;
        hold_failure(event_of(JobEvent::Kind::kError, line, speaker));
        break;
      case JobMessage::Kind::kCollectiveTimeout:
        if (const auto host = host_of_nccl_line(line); !host.empty()) speaker.host = host;
        hold_failure(event_of(JobEvent::Kind::kCollectiveTimeout, line, speaker));
        break;
      case JobMessage::Kind::kStopped:
        stopped_ = true;
        break;
      case JobMessage::Kind::kHarmlessException:
        harmless_ = true;
        break;
    }
  }

  // A line with no clock takes the time of the step before it.
  [[nodiscard]] JobEvent event_of(JobEvent::Kind kind, std::string_view line,
                                  const text::Speaker& speaker) const {
    const auto time = time_of(line);
    // A completion error names its device last.
    const size_t longest = (failed_transfer_in(line) ? 2 : 1) * kMaxTextBytes;
    return {.kind = kind,
            .job = std::string(job_),
            .time = time ? time : last_time_,
            .step = last_step_,
            .rank = speaker.rank,
            .host = std::string(speaker.host),
            .text = text::excerpt(text::trim(line), longest)};
  }

  // A rank repeats its failure in other words as it dies; the first is the one that tells.
  void hold_failure(const JobEvent& event) {
    if (stopped_ || failures_.size() == kMaxFailures) return;
    failures_.try_emplace({event.kind, event.rank, event.host, failed_transfer_in(event.text)},
                          lines_.number(), event);
  }

  void report_failures() {
    std::map<int64_t, const JobEvent*> by_line;
    for (const auto& [key, failure] : failures_) by_line.emplace(failure.first, &failure.second);
    for (const auto& [line, event] : by_line) context_.sink().add(*event);
  }

  using FailureKey =
      std::tuple<JobEvent::Kind, std::optional<int>, std::string, std::optional<FailedTransfer>>;

  ReadContext& context_;
  LineReader lines_;
  std::string_view job_;
  bool expects_steps_;
  StepTracks tracks_;
  NcclLines nccl_;
  WatchdogLines watchdog_;
  std::optional<int> world_size_;
  std::optional<int64_t> last_step_;
  std::optional<int64_t> last_saved_;
  std::optional<Time> last_time_;
  // Of the present line.
  std::optional<Time> stamp_;
  // Since the last step, each with its line's number.
  std::map<FailureKey, std::pair<int64_t, JobEvent>> failures_;
  bool finished_ = false;
  bool stopped_ = false;
  bool harmless_ = false;
};

}  // namespace

int sniff_job_log(const Head& head) {
  int fit = text::file_name(head.path).starts_with("slurm-") && !head.lines.empty() &&
                    !text::job_from_path(head.path).empty()
                ? score::kWeak
                : score::kNo;
  for (std::string_view line : head.lines) {
    if (std::optional<Time> stamp; text::contains(line, "%|")) take_line_prefixes(line, stamp);
    // Above all others, since a job's log may quote the output of any tool.
    if (find_step_line(line) || text::contains(line, "using world size: ") ||
        text::contains(line, ":::MLLOG {")) {
      return score::kCertain + 1;
    }
    if (text::contains(line, "Watchdog caught collective operation timeout") ||
        text::contains(line, "Traceback (most recent call last):")) {
      fit = score::kWeak;
    }
  }
  return fit;
}

void read_job_log(ByteStream& stream, ReadContext& context) {
  JobLogReader(stream, context, /*expects_steps=*/true).run();
}

int sniff_nccl_log(const Head& head) {
  const bool fits = std::ranges::any_of(head.lines, [](std::string_view line) {
    return is_nccl_line(line) || text::contains(line, "operation timeout: WorkNCCL(");
  });
  return fits ? score::kLikely : score::kNo;
}

void read_nccl_log(ByteStream& stream, ReadContext& context) {
  JobLogReader(stream, context, /*expects_steps=*/false).run();
}

}  // namespace yg
