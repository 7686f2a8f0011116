#include "series/labels.h"

#include <algorithm>
#include <vector>

namespace yg {
namespace {

uint32_t bit_for(std::string_view name) {
  if (name.empty()) return 1;
  const auto at = [&](size_t place) { return size_t{static_cast<uint8_t>(name[place])}; };
  return 1U << ((at(0) * 5 + at(name.size() - 1) * 3 + name.size() * 11) % 32);
}

}  // namespace

LabelSet::LabelSet(std::string_view label_text, uint32_t place) : text(label_text), number(place) {
  each([&](Label label) { names |= bit_for(label.name); });
}

std::string_view LabelSet::operator[](std::string_view name) const {
  if ((names & bit_for(name)) == 0) return {};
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
