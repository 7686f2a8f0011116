#include "formats/host/capture_failures.h"

#include "formats/line_reader.h"
#include "formats/text/strings.h"

namespace yg {

int sniff_capture_failures(const Head& head) {
  const bool fits = !head.lines.empty() && head.lines.front() == kCaptureFailuresHeading;
  return fits ? score::kCertain : score::kNo;
}

void read_capture_failures(ByteStream& stream, ReadContext& context) {
  constexpr size_t kLongestText = 300;
  LineReader lines(stream, context);
  for (std::string_view line; lines.next_clean(line);) {
    if (!line.empty() && line != kCaptureFailuresHeading)
      lines.warn("the capture is not whole: " + text::excerpt(line, kLongestText));
  }
}

}  // namespace yg
