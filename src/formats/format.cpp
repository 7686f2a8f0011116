#include "formats/format.h"

#include <string>

#include "formats/command_output.h"
#include "formats/recognition.h"
#include "formats/text/gathered_output.h"
#include "formats/text/strings.h"
#include "formats/text/utf16_stream.h"
#include "model/error.h"

namespace yg {
namespace {

void read_as(const FormatMatch& match, PeekStream& stream, ReadContext& context) {
  if (match.format == nullptr) {
    context.warn(text::trim(stream.peek(kLongestHead)).empty()
                     ? "the file is empty"
                     : "not a format that yieldgraph reads" + match.lack);
    return;
  }
  context.set_format(match.format->name);
  if (is_command_output(*match.format)) {
    read_command_output(stream, *match.format, context);
  } else {
    match.format->read(stream, context);
  }
}

void read_gathered(PeekStream& stream, const text::LooseHeadings* loose, ReadContext& context) {
  const std::string prefixed = text::with_host_prefixes(stream, loose, context);
  MemoryStream memory(prefixed);
  PeekStream lines(memory);
  read_as(recognise(lines, context.path()), lines, context);
}

void read_decoded(PeekStream& stream, ReadContext& context) {
  if (stream.peek(3) == "\xEF\xBB\xBF") stream.skip(3);
  if (text::has_tool_headings(stream.peek(text::kGatheredSniffBytes))) {
    read_gathered(stream, nullptr, context);
    return;
  }
  const FormatMatch match = recognise(stream, context.path());
  const auto loose = match.format != nullptr && is_host_output(*match.format)
                         ? text::find_loose_headings(stream.peek(kLongestHead))
                         : std::nullopt;
  if (loose) {
    read_gathered(stream, &*loose, context);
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
