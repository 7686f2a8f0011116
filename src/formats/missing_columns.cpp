#include "formats/missing_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "formats/text/named_fields.h"
#include "formats/text/strings.h"

namespace yg {

std::string describe_missing_column(const Head& head) {
  constexpr size_t kLinesToTry = 20;
  for (const std::string_view line : head.lines.first(std::min(head.lines.size(), kLinesToTry))) {
    const auto layout = text::parse_table_header(line, [](auto&) { return true; });
    if (!layout || layout->delimiter().size() != 1 || !text::contains(",;|\t", layout->delimiter()))
      continue;
    std::vector<std::string> needs;
    for (const Format& format : formats()) {
      for (const std::string_view column : text::words(format.columns)) {
        const std::string amended = fmt::format("{}{}{}", line, layout->delimiter(), column);
        const std::string_view header = amended;
        if (format.sniff({header, {&header, 1}, head.path}) < score::kLikely) continue;
        needs.push_back(fmt::format("'{}' to be read as {}", column, format.name));
        break;
      }
    }
    if (!needs.empty())
      return fmt::format("its table lacks the column {}", fmt::join(needs, ", or "));
  }
  return {};
}

}  // namespace yg
