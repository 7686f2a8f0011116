#pragma once

// What names a series. Many series share each of the two halves.

#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "model/sink.h"
#include "model/time.h"

namespace yg {

struct Metric {
  std::string name;
  // From 0 up, within one store.
  uint32_t number = 0;
  // The time of the newest sample of any of its series.
  std::atomic<Time> newest = -kForever;
  // Rises with each appended sample that differs from the one before it.
  std::atomic<uint64_t> changes = 0;
};

struct LabelSet {
  // Each label's name and value, in order of name, all ended by NUL.
  std::string text;
  // From 0 up, within one store.
  uint32_t number = 0;
  // A bit for each name, by a hash of it. Most searches are for names that are absent.
  uint32_t names = 0;

  LabelSet(std::string_view label_text, uint32_t place);

  template <typename Visit>
  void each(const Visit& visit) const {
    for (const char* next = text.c_str(); next < text.c_str() + text.size();) {
      const std::string_view name = next;
      const std::string_view value = next + name.size() + 1;
      visit(Label{name, value});
      next = value.data() + value.size() + 1;
    }
  }
  // Empty where it is absent.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
};

// Adds a LabelSet's text to `out`. Labels with no value are left out.
void put_label_text(std::string& out, std::span<const Label> labels);
// For text that was stored.
bool is_label_text(std::string_view text);

}  // namespace yg
