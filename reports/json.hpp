// Structs to and from JSON. A struct takes part by having a `fields` function, which names each
// member once for both directions.
#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <nlohmann/json.hpp>

#include <ulpfuzz/text.hpp>

namespace ulpfuzz {

using Json = nlohmann::ordered_json;

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_json_scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

/// JSON has no infinities or NaN, so they become the strings "inf", "-inf" and "nan".
template <class T>
Json encode_json(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isfinite(value) ? Json(value) : Json(spell_number(value));
  } else if constexpr (is_json_scalar<T> || is_instance<T, std::map>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (is_instance<T, std::optional>) {
    return value ? encode_json(*value) : Json();
  } else if constexpr (is_instance<T, std::vector>) {
    Json array = Json::array();
    for (const auto& item : value) {
      array.push_back(encode_json(item));
    }
    return array;
  } else {
    constexpr std::size_t usual_most_members = 16;
    Json object = Json::object();
    auto& members = object.get_ref<Json::object_t&>();
    members.reserve(usual_most_members);  // growing would copy every member made so far
    fields([&](const char* name,
               const auto& member) { members.emplace_back(name, encode_json(member)); },
           const_cast<T&>(value));
    return object;
  }
}

/// Unknown keys are ignored and missing ones keep their defaults, so that files of other releases
/// open. Throws UsageError, naming the key, for a value of the wrong kind.
template <class T>
void decode_json(const Json& json, T& value) {
  const auto expect = [&](bool right, std::string_view kind) {
    if (!right) {
      throw UsageError("expected " + std::string(kind) + ", found " + json.type_name());
    }
  };
  if constexpr (std::is_floating_point_v<T>) {
    expect(json.is_number() || json.is_string(), "a number");
    value = json.is_string() ? parse_number(json.get<std::string>()) : json.get<T>();
  } else if constexpr (std::is_enum_v<T>) {
    expect(json.is_string(), "a name");
    value = parse_name<T>("name", json.get<std::string>());
  } else if constexpr (is_json_scalar<T> || is_instance<T, std::map>) {
    try {
      json.get_to(value);
    } catch (const Json::exception&) {
      expect(false, std::is_arithmetic_v<T> ? "a number or a flag" : "text");
    }
  } else if constexpr (is_instance<T, std::optional>) {
    value.reset();
    if (!json.is_null()) {
      decode_json(json, value.emplace());
    }
  } else if constexpr (is_instance<T, std::vector>) {
    expect(json.is_array(), "an array");
    value.clear();
    for (const Json& item : json) {
      decode_json(item, value.emplace_back());
    }
  } else {
    expect(json.is_object(), "an object");
    fields(
        [&](const char* name, auto& member) {
          try {
            if (const auto found = json.find(name); found != json.end()) {
              decode_json(*found, member);
            }
          } catch (const UsageError& error) {
            throw UsageError(std::string(name) + ": " + error.what());
          }
        },
        value);
  }
}

/// Text from plugins need not be valid UTF-8.
inline std::string dump_json(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ulpfuzz
