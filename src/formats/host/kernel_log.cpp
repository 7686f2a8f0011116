#include "formats/host/kernel_log.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "formats/host/kernel_messages.h"
#include "formats/host/log_line.h"
#include "formats/host/unused_ports.h"
#include "formats/line_reader.h"
#include "formats/metrics/readings.h"
#include "formats/text/host_names.h"
#include "formats/text/json.h"
#include "formats/text/path_hints.h"
#include "formats/text/pattern_table.h"
#include "formats/text/strings.h"
#include "model/error.h"
#include "model/pci_address.h"

namespace yg {
namespace {

// Three numbers that are no part of a PCI or MAC address.
bool shows_a_clock(std::string_view text) {
  static constexpr std::array<std::string_view, 1> kPattern = {
      R"((?:^|[^[:xdigit:]:])\d\d:\d\d:\d\d(?:[^:]|$))"};
  static const text::PatternTable kTable(kPattern);
  return kTable.match(text).has_value();
}

class KernelLogReader {
 public:
  KernelLogReader(ByteStream& stream, ReadContext& context, bool is_kernels)
      : context_(context),
        is_kernels_(is_kernels),
        lines_(stream, context),
        parser_(context.zone(), context.written()),
        path_host_(is_kernels ? std::string(text::host_from_path(context.path()))
                              : PathHost::of(context.path()).best()) {}

  void run() {
    for (std::string_view text; lines_.next_clean(text);) {
      if (!gather_journal_entry(text)) read_line(parser_.parse(text));
    }
    std::set<std::string> named_hosts;
    for (const auto& [name, host] : hosts_) {
      if (!name.empty()) named_hosts.insert(text::host_key(name));
      if (!is_kernels_) continue;
      context_.sink().add(HostEvent{
          .kind = "log-seen", .host = name_of(name), .time = host.newest, .line = host.last_line});
    }
    if (!named_hosts.empty()) context_.counts().hosts = named_hosts.size();
    context_.counts().xids = xids_;
  }

 private:
  struct Host {
    std::optional<Time> newest;
    int64_t last_line = 0;
    std::map<PciAddress, std::string> gpu_uuids;
    UnusedPorts unused_ports;
  };

  [[nodiscard]] std::string name_of(std::string_view host) const {
    return text::printable(host.empty() ? std::string_view(path_host_) : host);
  }

  void read_line(const LogLine& line) {
    if (line.time || line.marked_as_kernel) note_line(line);
    if (line.program.empty() || line.program == "kernel" ||
        text::contains(line.program, "fabricmanager"))
      read_message(line);
  }

  // `journalctl -o json` has an entry on a line, and `json-pretty` a field.
  bool gather_journal_entry(std::string_view text) {
    const std::string_view host = text::take_launcher_prefix(text).host;
    const bool one_line = text.starts_with("{\"") || text.starts_with("{ \"");
    if (one_line || text == "{") {
      entry_.clear();
    } else if (entry_.empty()) {
      return false;
    }
    if (entry_.size() < LineReader::kMaxLineBytes) entry_ += text;
    if (!one_line && text != "}" && !lines_.cut_off()) return true;
    try {
      const text::JsonDocument document(std::exchange(entry_, {}), lines_.number());
      const text::Json& entry = document.root();
      LogLine line{.host = entry["_HOSTNAME"].is_null() ? host : entry["_HOSTNAME"].text(),
                   .program = entry["SYSLOG_IDENTIFIER"].text(),
                   .message = entry["MESSAGE"].text()};
      if (const auto micros = entry["__REALTIME_TIMESTAMP"].number(); micros > 0 && micros < 1e16)
        line.time = *micros / 1e6;
      read_line(line);
    } catch (const InputError&) {
      lines_.warn("a damaged entry of the journal");
    }
    return true;
  }

  Host& note_line(const LogLine& line) {
    // A line with no prefix goes on from the one before.
    if (line.time || line.marked_as_kernel || !line.host.empty()) {
      current_host_ = text::host_key(line.host).empty() ? std::string_view() : line.host;
    }
    Host& host = hosts_[current_host_];
    host.newest = std::max(host.newest, line.time);
    host.last_line = lines_.number();
    return host;
  }

  void read_message(const LogLine& line) {
    auto event = parse_kernel_message(line.message);
    if (!event) return;
    // "Xid (PCI:0000:3b:00): 7" may be the start of 79.
    if (lines_.cut_off() && event->code && text::is_digit(line.message.back()) &&
        !text::contains(line.message, ",")) {
      lines_.warn("the file is truncated within this line, which is dropped");
      return;
    }
    Host& host = note_line(line);
    const auto address = PciAddress::parse(event->pci_address);
    if (event->kind == kGpuIdentityMessage) {
      if (address) host.gpu_uuids[*address] = event->device;
      return;
    }
    if (host.unused_ports.explain(*event, line.time) || event->kind == kDriverStartMessage) return;
    if (event->kind == "boot") host.gpu_uuids.clear();
    if (event->kind == "xid") ++xids_;
    constexpr size_t kLongestStamp = 40;
    if (!line.time && shows_a_clock(line.message.substr(0, kLongestStamp))) {
      lines_.warn("its time is in a form that is not read; use journalctl -k -o short-iso: " +
                  text::excerpt(line.message, kLongestStamp));
    }
    if (address && event->device.empty() && host.gpu_uuids.contains(*address)) {
      event->device = host.gpu_uuids[*address];
    }
    event->host = name_of(current_host_);
    event->time = line.time;
    event->line = lines_.number();
    context_.sink().add(*event);
  }

  ReadContext& context_;
  bool is_kernels_;
  LineReader lines_;
  LogLineParser parser_;
  std::string path_host_;
  // By the name in the lines; empty where they have none.
  std::map<std::string, Host> hosts_;
  std::string current_host_;
  uint64_t xids_ = 0;
  // Of the journal's JSON, so far.
  std::string entry_;
};

}  // namespace

int sniff_kernel_log(const Head& head) {
  constexpr size_t kLinesToTry = 40;
  constexpr Time kAnyTime = 1'800'000'000;
  LogLineParser parser(TimeZone(), kAnyTime);
  const auto lines = head.lines.first(std::min(head.lines.size(), kLinesToTry));
  const auto dates_entry = [](auto line) {
    return text::contains(line, "\"__REALTIME_TIMESTAMP\"");
  };
  if (std::ranges::any_of(lines, dates_entry)) return score::kCertain;
  size_t kernel = 0;
  size_t syslog = 0;
  for (const std::string_view text : lines) {
    const LogLine line = parser.parse(text);
    kernel += line.marked_as_kernel ? 1 : 0;
    syslog += !line.marked_as_kernel && !line.program.empty() ? 1 : 0;
  }
  if (kernel > 0 && (kernel + syslog) * 3 >= lines.size()) return score::kLikely;
  if (syslog * 2 > lines.size() || (!lines.empty() && lines.back() == "-- No entries --")) {
    return score::kWeak;
  }
  const bool quotes_kernel = std::ranges::any_of(head.lines, [](std::string_view line) {
    return line.starts_with("NVRM: ") || text::contains(line, "Xid (PCI:") ||
           text::contains(line, " kernel: ");
  });
  return quotes_kernel ? score::kWeak : score::kNo;
}

void read_kernel_log(ByteStream& stream, ReadContext& context) {
  KernelLogReader(stream, context, true).run();
}

// "[Feb 25 2025 13:59:45] [INFO] [tid 1803] ...".
int sniff_fabric_manager_log(const Head& head) {
  constexpr size_t kLinesToTry = 40;
  const auto lines = head.lines.first(std::min(head.lines.size(), kLinesToTry));
  const bool fits = std::ranges::any_of(lines, [](std::string_view line) {
    return text::contains(text::after(line, "] ["), "] [tid ");
  });
  return fits ? score::kLikely : score::kNo;
}

void read_fabric_manager_log(ByteStream& stream, ReadContext& context) {
  KernelLogReader(stream, context, false).run();
}

}  // namespace yg
