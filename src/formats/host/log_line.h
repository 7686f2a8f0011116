#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "model/time.h"

namespace yg {

// A line of a host's log, taken apart. The views are into the line.
struct LogLine {
  // Empty where the line counts from boot.
  std::optional<Time> time;
  std::string_view host;
  // Who wrote it, where syslog or the journal says: "kernel", "sshd".
  std::string_view program;
  std::string_view message;
  // Whether it has a prefix that only the kernel's messages get.
  bool marked_as_kernel = false;
};

class LogLineParser {
 public:
  // `written` dates lines that have no year.
  LogLineParser(TimeZone zone, Time written) : zone_(std::move(zone)), written_(written) {}

  // Lines must come in order, since `dmesg -H` gives each the time since the one before.
  LogLine parse(std::string_view text);

 private:
  LogLine parse_as_logged(std::string_view text);
  void take_bracketed_time(std::string_view& text, LogLine& line);
  void take_wall_time(std::string_view& text, LogLine& line) const;

  TimeZone zone_;
  Time written_;
  std::optional<Time> last_time_;
};

}  // namespace yg
