#pragma once

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/error.h"

namespace yg {

// One table of a TOML file, read strictly: a wrong type or a key that nobody asked for is an error
// with its file and line, since a misspelt limit would otherwise be ignored in silence.
class TomlEntry {
 public:
  TomlEntry(std::string_view path, const toml::node& node) : path_(path), table_(node.as_table()) {
    if (table_ == nullptr) fail(node, "expected a table");
  }

  [[noreturn]] void fail(const toml::node& node, std::string_view cause) const {
    throw InputError(fmt::format("{}:{}: {}", path_, node.source().begin.line, cause));
  }
  [[noreturn]] void fail(std::string_view key, std::string_view cause) const {
    const toml::node* node = table_->get(key);
    fail(node != nullptr ? *node : *table_, cause);
  }

  // Leaves `into` alone where the key is absent.
  template <typename Value>
  void read(std::string_view key, Value& into) {
    if (const toml::node* node = take(key)) into = convert<Value>(key, *node);
  }
  template <typename Value>
  void read(std::string_view key, std::optional<Value>& into) {
    if (const toml::node* node = take(key)) into = convert<Value>(key, *node);
  }
  // A lone value stands for a list of one.
  template <typename Value>
  void read(std::string_view key, std::vector<Value>& into) {
    const toml::node* node = take(key);
    if (node == nullptr) return;
    into.clear();
    if (!node->is_array()) {
      into.push_back(convert<Value>(key, *node));
      return;
    }
    for (const toml::node& item : *node->as_array()) into.push_back(convert<Value>(key, item));
  }

  std::string required(std::string_view key) {
    std::string text;
    read(key, text);
    if (text.empty()) fail(key, fmt::format("'{}' is required", key));
    return text;
  }

  std::optional<TomlEntry> table(std::string_view key) {
    const toml::node* node = take(key);
    if (node == nullptr) return std::nullopt;
    return TomlEntry(path_, *node);
  }

  std::vector<TomlEntry> tables(std::string_view key) {
    std::vector<TomlEntry> entries;
    const toml::node* node = take(key);
    if (node == nullptr) return entries;
    if (!node->is_array()) fail(*node, fmt::format("'{0}' must be a list: write [[{0}]]", key));
    for (const toml::node& item : *node->as_array()) entries.emplace_back(path_, item);
    return entries;
  }

  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> names;
    for (const auto& [key, value] : *table_) names.emplace_back(key.str());
    return names;
  }

  void reject_other_keys() const {
    for (const auto& [key, value] : *table_) {
      if (std::ranges::count(taken_, key.str()) == 0) {
        fail(value, fmt::format("unknown key '{}'", key.str()));
      }
    }
  }

 private:
  const toml::node* take(std::string_view key) {
    const toml::node* node = table_->get(key);
    if (node != nullptr) taken_.emplace_back(key);
    return node;
  }

  template <typename Value>
  [[nodiscard]] Value convert(std::string_view key, const toml::node& node) const {
    constexpr bool kText = std::is_same_v<Value, std::string>;
    constexpr bool kFlag = std::is_same_v<Value, bool>;
    constexpr bool kWhole = std::is_integral_v<Value> && !kFlag;
    // toml++ casts a float to an integer before it knows that it fits.
    if (kWhole && node.is_floating_point() && std::abs(node.value_or(0.0)) >= 0x1p63)
      fail(node, fmt::format("'{}' is out of range", key));
    const auto value = node.value<Value>();
    if (value && kFlag == node.is_boolean()) return *value;
    const std::string_view number = kWhole ? "a whole number" : "a number";
    const std::string_view wanted = kText ? "text" : (kFlag ? "true or false" : number);
    fail(node, fmt::format("'{}' must be {}", key, wanted));
  }

  std::string_view path_;
  const toml::table* table_;
  std::vector<std::string> taken_;
};

}  // namespace yg
