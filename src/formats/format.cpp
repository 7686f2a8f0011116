#include "formats/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "formats/recognition.h"
#include "formats/text/gathered_output.h"
#include "formats/text/strings.h"
#include "formats/text/utf16_stream.h"
#include "model/error.h"

namespace yg {
namespace {

// One file may hold several commands' output, as nvidia-bug-report.log does. These formats' readers
// pass over the lines of the others.
std::vector<const Format*> further_formats(std::string_view head, const Format& first) {
  constexpr auto kMarks = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"kernel-log", "Xid (PCI:"}, {"nvidia-smi-query", "=NVSMI LOG="}, {"ibstat", "CA '"}});
  std::vector<const Format*> further;
  for (const auto& [name, mark] : kMarks) {
    if (name != first.name && text::contains(head, mark))
      further.push_back(&*std::ranges::find(formats(), name, &Format::name));
  }
  return further;
}

void read_host_output(PeekStream& stream, const Format& first, ReadContext& context) {
  const std::string_view head = stream.peek(kLongestHead);
  for (const Format* format : further_formats(head, first)) {
    if (head.size() < kLongestHead) {
      MemoryStream again(head);
      format->read(again, context);
    } else {
      context.warn(fmt::format("its lines of {} are left out, since it is over {} MiB; split it",
                               format->name, kLongestHead >> 20));
    }
  }
  first.read(stream, context);
}

void read_as(const FormatMatch& match, PeekStream& stream, ReadContext& context) {
  if (match.format == nullptr) {
    context.warn(text::trim(stream.peek(kLongestHead)).empty()
                     ? "the file is empty"
                     : "not a format that yieldgraph reads" + match.lack);
    return;
  }
  context.set_format(match.format->name);
  if (is_host_output(*match.format)) {
    read_host_output(stream, *match.format, context);
  } else {
    match.format->read(stream, context);
  }
}

void read_gathered(PeekStream& stream, text::Headings headings, ReadContext& context) {
  const std::string prefixed = text::with_host_prefixes(stream, headings, context);
  MemoryStream memory(prefixed);
  PeekStream lines(memory);
  read_as(recognise(lines, context.path()), lines, context);
}

void read_decoded(PeekStream& stream, ReadContext& context) {
  if (stream.peek(3) == "\xEF\xBB\xBF") stream.skip(3);
  if (text::has_tool_headings(stream.peek(text::kGatheredSniffBytes))) {
    read_gathered(stream, text::Headings::kOfTools, context);
    return;
  }
  const FormatMatch match = recognise(stream, context.path());
  if (match.format != nullptr && is_host_output(*match.format) &&
      text::has_loose_headings(stream.peek(kLongestHead))) {
    read_gathered(stream, text::Headings::kLoose, context);
  } else {
    read_as(match, stream, context);
  }
}

}  // namespace

void read_content(ByteStream& stream, ReadContext& context) {
  try {
    PeekStream raw(stream);
    if (const auto order = text::utf16_order(raw.peek(text::kUtf16SniffBytes))) {
      text::Utf16Stream decoder(raw, *order);
      PeekStream decoded(decoder);
      read_decoded(decoded, context);
    } else {
      read_decoded(raw, context);
    }
  } catch (const InputError& error) {
    context.warn(error.what());
  }
}

}  // namespace yg
