#include "series/labels.h"

#include <algorithm>
#include <vector>

namespace yg {

std::string_view LabelSet::operator[](std::string_view name) const {
  for (const char* next = text.c_str(); next < text.c_str() + text.size();) {
    const std::string_view found = next;
    const std::string_view value = next + found.size() + 1;
    if (found == name) return value;
    next = value.data() + value.size() + 1;
  }
  return {};
}

void put_label_text(std::string& out, std::span<const Label> labels) {
  std::vector<Label> sorted;
  if (!std::ranges::is_sorted(labels, {}, &Label::name)) {
    sorted.assign(labels.begin(), labels.end());
    std::ranges::sort(sorted, {}, &Label::name);
    labels = sorted;
  }
  size_t size = out.size();
  for (const Label& label : labels) size += label.name.size() + label.value.size() + 2;
  out.reserve(size);
  for (const Label& label : labels) {
    if (label.value.empty()) continue;
    for (const std::string_view part : {label.name, label.value}) {
      out += part.substr(0, part.find('\0'));
      out += '\0';
    }
  }
}

bool is_label_text(std::string_view text) {
  return text.empty() || (text.back() == '\0' && std::ranges::count(text, '\0') % 2 == 0);
}

}  // namespace yg
