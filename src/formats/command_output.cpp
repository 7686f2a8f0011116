#include "formats/command_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "formats/gpu/smi_fields.h"
#include "formats/host/kernel_messages.h"
#include "formats/line_reader.h"
#include "formats/recognition.h"
#include "formats/text/host_headings.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

bool reads_smi_complaints(const Format& format) {
  constexpr std::array<std::string_view, 3> kNames = {"nvidia-smi-csv", "nvidia-smi-nvlink",
                                                      "dmon"};
  return std::ranges::count(kNames, format.name) > 0;
}

// Only formats whose readers pass over the lines of all others. Empty for none.
std::string_view format_of_line(std::string_view line, const Format& first) {
  text::take_launcher_prefix(line);
  line = text::trim_left(line);
  if (line.starts_with("CA '")) return "ibstat";
  const bool complains = is_smi_failure(line) || line.starts_with(kSmiLostGpu);
  if (text::contains(line, "=NVSMI LOG=") || (complains && !reads_smi_complaints(first)))
    return "nvidia-smi-query";
  const bool may_be_kernels =
      first.name != "kernel-log" &&
      (line.starts_with('[') || line.starts_with("NVRM: ") || text::contains(line, " kernel: ") ||
       (line.starts_with("20") && text::contains(line, " NVRM: ")));
  return may_be_kernels && parse_kernel_message(line) ? "kernel-log" : "";
}

// Also warns of hosts that were not reached, whose silence would pass for health.
std::set<std::string_view> further_formats(std::string_view head, const Format& first,
                                           ReadContext& context) {
  std::set<std::string_view> names;
  MemoryStream stream(head);
  // The readers will tell of overlong lines.
  ReadContext unheard(context.path(), context.zone(), context.sink());
  LineReader lines(stream, unheard);
  for (std::string_view line; lines.next_clean(line);) {
    if (text::is_connection_failure(line))
      context.warn(lines.number(), "a host was not reached: " + text::excerpt(line, 120));
    const std::string_view name = format_of_line(line, first);
    if (!name.empty() && name != first.name) names.insert(name);
  }
  return names;
}

}  // namespace

void read_command_output(PeekStream& stream, const Format& first, ReadContext& context) {
  const std::string_view head = stream.peek(kLongestHead);
  for (const std::string_view name : further_formats(head, first, context)) {
    if (head.size() < kLongestHead) {
      MemoryStream again(head);
      std::ranges::find(formats(), name, &Format::name)->read(again, context);
    } else {
      context.warn(fmt::format("its lines of {} are left out, since it is over {} MiB; split it",
                               name, kLongestHead >> 20));
    }
  }
  first.read(stream, context);
}

}  // namespace yg
