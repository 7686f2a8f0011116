#pragma once

#include <string_view>

namespace yg {

// Whether it can stand in a command as it is: no shell reads more than a name into it, however many
// it passes through, and no program an option.
constexpr bool is_plain_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:/@+-";
  return !text.empty() && !text.starts_with('-') &&
         text.find_first_not_of(kPlain) == std::string_view::npos;
}

}  // namespace yg
