#pragma once

// Stored JSON for plain structs. A type names its fields once, for both ways:
//
//   void fields(auto& field, Thing& thing) { field("name", thing.name); }
//
// A key that is absent keeps its default, so fields may be added. Names are stored, and so are the
// numbers of enumerations: neither may change.

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>

#include "store/store_error.h"

namespace yg::stored {

using Json = nlohmann::json;

template <typename Value>
Json encode(const Value& value);
template <typename Value>
void decode(const Json& json, Value& value);

struct FieldWriter {
  Json object = Json::object();
  void operator()(const char* name, const auto& value) { put(name, encode(value)); }
  void put(const char* name, Json value) {
    if (!value.is_null()) object[name] = std::move(value);
  }
};

struct FieldReader {
  const Json& object;
  void operator()(const char* name, auto& value) const {
    if (const Json* found = find(name)) decode(*found, value);
  }
  [[nodiscard]] const Json* find(const char* name) const {
    const auto found = object.find(name);
    return found == object.end() ? nullptr : &*found;
  }
};

template <typename Value>
concept Scalar =
    std::is_arithmetic_v<Value> || std::is_enum_v<Value> || std::is_same_v<Value, std::string>;
template <typename Value>
concept Optional = requires(Value value) { value.has_value(); };
template <typename Value>
concept Pair = requires(Value value) { value.second; };

template <typename Value>
Json encode(const Value& value) {
  if constexpr (std::is_floating_point_v<Value>) {
    // JSON has no number for these.
    return std::isfinite(value) ? Json(value)
                                : Json(std::isnan(value) ? "nan" : std::to_string(value));
  } else if constexpr (Scalar<Value>) {
    return value;
  } else if constexpr (Optional<Value>) {
    return value ? encode(*value) : Json();
  } else if constexpr (Pair<Value>) {
    return Json::array({encode(value.first), encode(value.second)});
  } else if constexpr (std::ranges::range<Value>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else {
    FieldWriter writer;
    fields(writer, const_cast<Value&>(value));
    return std::move(writer.object);
  }
}

template <typename Value>
void decode(const Json& json, Value& value) {
  if constexpr (std::is_floating_point_v<Value>) {
    value = json.is_string() ? std::strtod(json.get<std::string>().c_str(), nullptr)
                             : json.get<Value>();
  } else if constexpr (Scalar<Value>) {
    // The library would cast it, whatever its size.
    if (json.is_number_float()) throw StoreError("a whole number is damaged: " + json.dump());
    json.get_to(value);
  } else if constexpr (Optional<Value>) {
    decode(json, value.emplace());
  } else if constexpr (requires { typename Value::mapped_type; }) {
    for (const Json& entry : json) {
      typename Value::key_type key{};
      decode(entry.at(0), key);
      decode(entry.at(1), value[key]);
    }
  } else if constexpr (std::ranges::range<Value>) {
    for (const Json& entry : json) {
      typename Value::value_type item{};
      decode(entry, item);
      value.insert(value.end(), std::move(item));
    }
  } else {
    FieldReader reader{json};
    fields(reader, value);
  }
}

// Bytes that are not UTF-8 become U+FFFD.
template <typename Value>
std::string to_text(const Value& value) {
  return encode(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Throws StoreError for text that is damaged.
template <typename Value>
Value from_text(std::string_view text) {
  try {
    Value value{};
    decode(Json::parse(text), value);
    return value;
  } catch (const Json::exception& error) {
    throw StoreError(error.what());
  }
}

}  // namespace yg::stored
