#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/host_files.h"
#include "agent/open_file.h"
#include "agent/progress.h"
#include "formats/host/unused_ports.h"
#include "model/time.h"

namespace yg::agent {

// "6,339,5140900,-;text", as Documentation/ABI/testing/dev-kmsg has it.
struct KernelRecord {
  // The facility times 8, plus the level.
  int priority = 0;
  int64_t sequence = 0;
  double uptime = 0;
  std::string_view text;

  static std::optional<KernelRecord> parse(std::string_view line);
};

struct KernelEvent {
  int64_t sequence = 0;
  std::optional<Time> time;
  std::string text;
};

// Follows /dev/kmsg, and keeps the messages that diagnosis has a meaning for.
class KernelEvents {
 public:
  // In one reading, within a span of uptime. A storm of one message then costs little, and hides
  // neither another message nor its own return.
  static constexpr int kMostOfOneKind = 10;
  static constexpr double kStormSeconds = 60;

  KernelEvents(const HostFiles& files, Progress& progress);

  // Why the log cannot be read, or nothing.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  // Those that `progress` has not passed yet, from the next `most_lines` of the log.
  std::vector<KernelEvent> take_new(Time now, int most_lines);

 private:
  std::optional<std::string> next_line();
  bool pass(const KernelRecord& record);

  const HostFiles& files_;
  Progress& progress_;
  OpenFile log_;
  std::string problem_;
  bool is_live_ = false;
  std::string unread_;
  UnusedPorts unused_ports_;
  // When the log was last read to its end.
  std::optional<Time> caught_up_;
};

}  // namespace yg::agent
