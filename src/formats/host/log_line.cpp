#include "formats/host/log_line.h"

#include <algorithm>

#include "formats/text/clock.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/numbers.h"
#include "formats/text/path_hints.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

// "kern  :warn  : " from `dmesg -x`, "<4>" from `dmesg -r`, "6,3964,206764307,-;" from /dev/kmsg.
bool take_kernel_level(std::string_view& text) {
  std::string_view rest = text;
  const auto take_digits = [&] { return !text::take_while(rest, text::is_digit).empty(); };
  const auto take_padded_word = [&] {
    const bool word = !text::take_while(rest, text::is_letter).empty();
    rest = text::trim_left(rest);
    return word && text::take(rest, ":");
  };
  bool taken = false;
  if (text::take(rest, "<")) {
    taken = take_digits() && text::take(rest, ">");
  } else if (take_digits()) {
    taken = text::take(rest, ",") && take_digits() && text::take(rest, ",") && take_digits() &&
            (rest.starts_with(",-") || rest.starts_with(",c") || rest.starts_with(",+") ||
             rest.starts_with(';'));
    rest = text::after(rest, ";");
  } else if (rest.starts_with("kern") || rest.starts_with("user") || rest.starts_with("daemon")) {
    const bool has_facility = take_padded_word();
    taken = has_facility && take_padded_word();
  }
  if (taken) text = text::trim_left(rest);
  return taken;
}

// "[  12.345678]", with `dmesg -d`'s "< 0.000012>" inside or the caller's "[ T123]" after it.
bool take_uptime(std::string_view& text) {
  std::string_view rest = text;
  if (!text::take(rest, "[")) return false;
  const std::string_view inside = text::before(rest, "]");
  if (inside.size() == rest.size() || !text::contains(inside, ".") ||
      inside.find_first_not_of("0123456789. <>") != inside.npos) {
    return false;
  }
  if (std::ranges::count(text::before(inside, "<"), '.') > 1) return false;
  rest.remove_prefix(inside.size() + 1);
  if (const auto caller = text::trim_left(rest.substr(rest.starts_with('[') ? 1 : rest.size()));
      caller.size() > 1 && (caller[0] == 'T' || caller[0] == 'C') && text::is_digit(caller[1])) {
    rest = text::after(rest, "]");
  }
  text = text::trim_left(rest);
  return true;
}

// "gpu-07 kernel: " or "gpu-07 sshd[812]: ".
void take_host_and_program(std::string_view& text, LogLine& line, bool any_program) {
  std::string_view rest = text;
  std::string_view host = text::take_word(rest);
  if (host == "kernel:") {
    line.program = "kernel";
  } else {
    std::string_view tag = text::take_word(rest);
    // journalctl's short-full names the zone first.
    if (std::string_view ahead = rest; text::take_word(ahead) == "kernel:" && !tag.ends_with(':')) {
      host = tag;
      tag = "kernel:";
      rest = ahead;
    }
    if (tag != "kernel:" && !(any_program && tag.ends_with(':') && !host.ends_with(':'))) return;
    line.host = host;
    line.program = text::before(tag.substr(0, tag.size() - 1), "[");
  }
  text = text::trim_left(rest);
}

// RFC 5424, after the level: "1 2026-07-06T03:11:42Z gpu-07 kernel - - - ".
bool take_structured_head(std::string_view& text, LogLine& line) {
  std::string_view rest = text;
  if (!text::take(rest, "1 ")) return false;
  line.time = text::take_iso_time(rest, TimeZone());
  if (!line.time) return false;
  line.host = text::take_word(rest);
  line.program = text::take_word(rest);
  line.marked_as_kernel = false;
  text::take_word(rest);
  text::take_word(rest);
  rest = text::trim_left(rest);
  text = text::trim_left(text::after(rest, rest.starts_with('[') ? "] " : " "));
  return true;
}

// "/var/log/kern.log:" and "812:" from grep. Gives the file, which may be empty.
std::optional<std::string_view> take_grep_prefix(std::string_view& text) {
  const auto take_field = [&](bool number) {
    const std::string_view field = text::before(text, ":");
    const bool fits =
        number ? text::all_digits(field)
               : field.find_first_of("/.") != field.npos && field.find_first_of(" [") == field.npos;
    if (!fits || field.size() == text.size()) return std::string_view();
    text.remove_prefix(field.size() + 1);
    return field;
  };
  const std::string_view file = take_field(false);
  return take_field(true).empty() && file.empty() ? std::nullopt : std::optional(file);
}

}  // namespace

void LogLineParser::take_bracketed_time(std::string_view& text, LogLine& line) {
  std::string_view rest = text::trim_left(text.substr(1));
  if (text::take(rest, "+")) {
    const auto seconds = text::take_number(rest);
    if (!seconds || !(*seconds >= 0 && *seconds < 1e9) || !rest.starts_with(']')) return;
    if (last_time_) line.time = *last_time_ + *seconds;
    line.marked_as_kernel = true;
  } else if (const auto time = text::take_month_time(rest, zone_, written_)) {
    line.time = time;
    // Fabric Manager has the same brackets, and its level after them.
    line.marked_as_kernel = !rest.starts_with("] [") || !text::contains(rest, "] [tid ");
  } else {
    line.time = text::take_iso_time(rest, zone_);
    if (!line.time) return;
  }
  text = text::trim_left(text::after(rest, "]"));
}

void LogLineParser::take_wall_time(std::string_view& text, LogLine& line) const {
  constexpr size_t kUnixDigits = 10;
  std::string_view rest = text;
  text::take_weekday(rest);
  const std::string_view start = rest;
  bool is_dmesg = false;
  line.time = text::take_iso_time(rest, zone_);
  if (line.time) {
    // Only dmesg writes a comma in a time with a T and microseconds.
    const std::string_view stamp = start.substr(0, start.size() - rest.size());
    is_dmesg = stamp[10] == 'T' && text::after(stamp, ",").size() > 6;
  } else if (rest.find('.') == kUnixDigits && text::all_digits(rest.substr(0, kUnixDigits))) {
    line.time = text::take_number(rest);
    if (!(line.time < 1e10)) line.time.reset();
  } else {
    line.time = text::take_month_time(rest, zone_, written_);
  }
  if (!line.time) return;
  text = text::trim_left(rest);
  line.marked_as_kernel = line.marked_as_kernel || is_dmesg;
  // "host sshd[812]:" is another program's, but "nvme nvme0:" is the kernel's own.
  std::string_view ahead = text;
  text::take_word(ahead);
  take_host_and_program(text, line, !is_dmesg && text::take_word(ahead).ends_with("]:"));
}

LogLine LogLineParser::parse(std::string_view text) {
  const LogLine whole = parse_as_logged(text);
  const auto file = whole.time || whole.marked_as_kernel ? std::nullopt : take_grep_prefix(text);
  if (!file) return whole;
  LogLine found = parse_as_logged(text);
  if (!found.time && !found.marked_as_kernel) return whole;
  const std::string_view host = text::host_from_path(*file);
  if (found.host.empty() && text::looks_like_host(host)) found.host = host;
  return found;
}

LogLine LogLineParser::parse_as_logged(std::string_view text) {
  LogLine line;
  // Quoted in a mail or a ticket.
  text::take_while(text, [](char c) { return c == '>' || text::is_space(c); });

  // A driver's own "mlx5: " looks like pdsh's prefix, so a prefix counts only before a time.
  std::string_view rest = text;
  const text::Speaker speaker = text::take_launcher_prefix(rest);
  rest = text::trim_left(rest);
  const size_t size = rest.size();
  line.marked_as_kernel = take_kernel_level(rest);
  if (take_uptime(rest)) {
    line.marked_as_kernel = true;
    take_host_and_program(rest, line, false);
  } else if (rest.starts_with('[')) {
    take_bracketed_time(rest, line);
  } else if (!take_structured_head(rest, line)) {
    take_wall_time(rest, line);
  }
  if (line.program == "kernel") {
    line.marked_as_kernel = true;
    take_uptime(rest);
  }
  const bool has_prefix = rest.size() < size || rest.starts_with("NVRM:");
  if (line.host.empty() && has_prefix) line.host = speaker.host;
  line.message = has_prefix ? rest : text;
  if (line.time) last_time_ = line.time;
  return line;
}

}  // namespace yg
