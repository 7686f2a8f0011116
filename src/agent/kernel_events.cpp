#include "agent/kernel_events.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <map>

#include "formats/host/kernel_messages.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg::agent {

std::optional<KernelRecord> KernelRecord::parse(std::string_view line) {
  const auto fields = text::split(text::before(line, ";"), ",");
  if (fields.size() < 3) return std::nullopt;
  const auto priority = text::to_integer(fields[0]);
  const auto sequence = text::to_integer<int64_t>(fields[1]);
  const auto microseconds = text::to_integer<int64_t>(fields[2]);
  if (!priority || !microseconds || sequence < 0 || sequence == INT64_MAX) return std::nullopt;
  return KernelRecord{*priority, *sequence, static_cast<double>(*microseconds) / 1e6,
                      text::trim(text::after(line, ";"))};
}

KernelEvents::KernelEvents(const HostFiles& files, Progress& progress)
    : files_(files), progress_(progress), log_(files.open("dev/kmsg", O_RDONLY | O_NONBLOCK)) {
  if (!log_) problem_ = "cannot read dev/kmsg, so no kernel events are sent: " + describe_errno();
  struct stat facts{};
  is_live_ = log_ && fstat(log_.get(), &facts) == 0 && S_ISCHR(facts.st_mode);
  const std::string boot = files.value("proc/sys/kernel/random/boot_id");
  if (boot != progress.boot) progress.next_kernel_record = 0;
  progress.boot = boot;
}

// The device gives one record for each read, and a saved copy of it any number.
std::optional<std::string> KernelEvents::next_line() {
  std::array<char, 8192> block;
  while (!text::contains(unread_, "\n") && unread_.size() < 2 * block.size()) {
    const ssize_t count = read(log_.get(), block.data(), block.size());
    // Records were overwritten, which their numbers will show.
    if (count < 0 && errno == EPIPE) continue;
    if (count <= 0) return std::nullopt;
    unread_.append(block.data(), static_cast<size_t>(count));
  }
  std::string line(text::before(unread_, "\n"));
  unread_.erase(0, line.size() + 1);
  return line;
}

// False for one that was passed before a restart.
bool KernelEvents::pass(const KernelRecord& record) {
  int64_t& next = progress_.next_kernel_record;
  if (record.sequence < next) return false;
  if (next > 0) progress_.drop(kDroppedKernelRecords, record.sequence - next);
  next = record.sequence + 1;
  return true;
}

std::vector<KernelEvent> KernelEvents::take_new(Time now, int most_lines) {
  constexpr int kFirstPriorityOfPrograms = 8;
  std::vector<KernelEvent> events;
  std::map<std::string, int> seen;
  int lines = 0;
  for (; log_ && lines < most_lines; ++lines) {
    const auto line = next_line();
    if (!line) break;
    const auto record = KernelRecord::parse(*line);
    if (!record) continue;
    const bool is_new = pass(*record);
    // Programs can write to the log too, but not as the kernel.
    if (record->priority >= kFirstPriorityOfPrograms) continue;
    const auto event = parse_kernel_message(record->text);
    if (!event || unused_ports_.explain(*event, record->uptime) || !is_new) continue;
    if (event->kind == kDriverStartMessage || event->kind == kGpuIdentityMessage) continue;
    const std::string kind =
        fmt::format("{} {} {} {} {}", event->kind, event->code.value_or(0), event->pci_address,
                    event->device, std::floor(record->uptime / kStormSeconds));
    if (++seen[kind] > kMostOfOneKind) {
      progress_.drop(kDroppedKernelRecords, 1);
    } else {
      events.push_back({record->sequence, record->uptime, std::string(record->text)});
    }
  }
  const auto booted =
      events.empty() ? std::nullopt : text::number_after(files_.read("proc/stat"), "\nbtime");
  for (KernelEvent& event : events) {
    event.time = booted ? std::optional(*booted + *event.time) : std::nullopt;
    // The log's clock drifts by minutes in a year, but what is new came since the last reading.
    if (event.time && is_live_)
      event.time = std::min(now, std::max(*event.time, caught_up_.value_or(0)));
  }
  if (lines < most_lines) caught_up_ = now;
  return events;
}

}  // namespace yg::agent
