#include "formats/format.h"

#include <algorithm>
#include <array>
#include <deque>
#include <string>
#include <vector>

#include "formats/jobs/step_records.h"
#include "formats/missing_columns.h"
#include "formats/text/gathered_output.h"
#include "formats/text/strings.h"
#include "formats/text/utf16_stream.h"
#include "model/error.h"

namespace yg {
namespace {

// Most files show their format at once, but a job's log may open with megabytes of chatter.
constexpr std::array kHeadSizes = {size_t{32} << 10, size_t{512} << 10, size_t{8} << 20};
constexpr size_t kMaxHeadLines = 200'000;

struct FormatMatch {
  const Format* format = nullptr;
  int score = score::kNo;
  // Why it fits none, where that can be told.
  std::string lack;
};

bool is_object(std::string_view line) { return line.starts_with('{') && line.ends_with('}'); }

FormatMatch best_format(std::string_view bytes, std::string_view path) {
  std::vector<std::string_view> lines;
  std::deque<std::string> rewritten;
  std::string scratch;
  for (size_t from = 0; from < bytes.size() && lines.size() < kMaxHeadLines;) {
    size_t to = from;
    while (to < bytes.size() && bytes[to] != '\n' && bytes[to] != '\r') ++to;
    std::string_view line = text::clean_line(bytes.substr(from, to - from), scratch);
    if (line.data() == scratch.data()) line = rewritten.emplace_back(line);
    line = text::trim(line);
    if (!line.empty()) lines.push_back(line);
    from = to + 1;
  }
  const Head head{bytes, lines, path};
  // Agents send thousands of these a second, and to try every format costs more than to read one.
  const bool only_steps =
      std::ranges::all_of(lines, is_object) && sniff_step_records(head) >= score::kCertain;
  FormatMatch best;
  for (const Format& format : formats()) {
    if (only_steps && format.read != read_step_records) continue;
    const int fit = format.sniff(head);
    if (fit > best.score) best = {&format, fit};
  }
  // Rows under a header that is not known pass for those of a table with no header.
  if (best.format == nullptr || (best.score == score::kWeak && best.format->name != "job-log")) {
    if (std::string lack = describe_missing_column(head); !lack.empty())
      return {.lack = ": " + std::move(lack)};
  }
  return best;
}

void read_by_format(PeekStream& stream, ReadContext& context) {
  FormatMatch match;
  std::string_view head;
  for (const size_t size : kHeadSizes) {
    head = stream.peek(size);
    match = best_format(head, context.path());
    if (match.score >= score::kCertain || head.size() < size) break;
  }
  if (match.format == nullptr) {
    context.warn(text::trim(head).empty() ? "the file is empty"
                                          : "not a format that yieldgraph reads" + match.lack);
    return;
  }
  context.set_format(match.format->name);
  match.format->read(stream, context);
}

void read_decoded(PeekStream& stream, ReadContext& context) {
  if (stream.peek(3) == "\xEF\xBB\xBF") stream.skip(3);
  if (!text::is_gathered_output(stream.peek(text::kGatheredSniffBytes))) {
    read_by_format(stream, context);
    return;
  }
  const std::string prefixed = text::with_host_prefixes(stream, context);
  MemoryStream memory(prefixed);
  PeekStream lines(memory);
  read_by_format(lines, context);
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
