// Structs to and from JSON. A struct takes part by having a `fields` function, which names each
// member once for both directions.
#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "core/util/input.hpp"
#include "core/util/text.hpp"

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

/// The message starts with the path to the value, such as `results[3].dtype`.
class JsonValueError : public UsageError {
 public:
  using UsageError::UsageError;

  /// Rethrows the error with `step` put in front of its path. `step` is a key or `[index]`.
  [[noreturn]] static void pass_on(const std::string& step, const UsageError& error) {
    const std::string message = error.what();
    const bool has_way = dynamic_cast<const JsonValueError*>(&error) != nullptr;
    throw JsonValueError(step + (has_way ? (message.starts_with('[') ? "" : ".") : ": ") + message);
  }
};

inline void expect_json(bool right, std::string_view kind, const Json& json) {
  if (!right) {
    throw UsageError("expected " + std::string(kind) + ", found " +
                     (json.is_number() ? json.dump() : json.type_name()));
  }
}

/// Other tools may write 12 as 12.0. Past 2^53 they have then lost digits, so that is refused.
template <class Integer>
Integer integer_in(const Json& json) {
  const auto checked = [&](auto number) {
    expect_json(std::in_range<Integer>(number), "a whole number within its range", json);
    return static_cast<Integer>(number);
  };
  if (json.is_number_unsigned()) {
    return checked(json.get<std::uint64_t>());
  }
  if (json.is_number_integer()) {
    return checked(json.get<std::int64_t>());
  }
  const double number = json.is_number() ? json.get<double>() : NAN;
  expect_json(number == std::floor(number) && std::abs(number) <= 0x1p53, "a whole number", json);
  return checked(static_cast<std::int64_t>(number));
}

/// Unknown keys are ignored and missing keys keep their defaults, so that files of other releases
/// open. A struct may have a `check_decoded` function for further checks. Throws UsageError with
/// the path to a value of the wrong kind.
template <class T>
void decode_json(const Json& json, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    expect_json(json.is_number() || json.is_string(), "a number", json);
    value = json.is_string() ? parse_number(json.get<std::string>()) : json.get<T>();
  } else if constexpr (std::is_same_v<T, bool>) {
    expect_json(json.is_boolean(), "true or false", json);
    value = json.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    value = integer_in<T>(json);
  } else if constexpr (std::is_same_v<T, Dtype>) {
    expect_json(json.is_string(), "a dtype", json);
    value = parse_dtype(json.get_ref<const std::string&>());
  } else if constexpr (std::is_enum_v<T>) {
    expect_json(json.is_string(), "a name", json);
    value = parse_name<T>("name", trimmed(json.get_ref<const std::string&>()));
  } else if constexpr (is_json_scalar<T> || is_instance<T, std::map>) {
    try {
      json.get_to(value);
    } catch (const Json::exception&) {
      expect_json(false, is_json_scalar<T> ? "text" : "an object of texts", json);
    }
  } else if constexpr (is_instance<T, std::optional>) {
    value.reset();
    if (!json.is_null()) {
      decode_json(json, value.emplace());
    }
  } else if constexpr (is_instance<T, std::vector>) {
    expect_json(json.is_array(), "an array", json);
    value.clear();
    try {
      for (const Json& item : json) {
        decode_json(item, value.emplace_back());
      }
    } catch (const UsageError& error) {
      JsonValueError::pass_on("[" + std::to_string(value.size() - 1) + "]", error);
    }
  } else {
    expect_json(json.is_object(), "an object", json);
    fields(
        [&](const char* name, auto& member) {
          try {
            if (const auto found = json.find(name); found != json.end()) {
              decode_json(*found, member);
            }
          } catch (const UsageError& error) {
            JsonValueError::pass_on(name, error);
          }
        },
        value);
    if constexpr (requires { check_decoded(value); }) {
      check_decoded(value);
    }
  }
}

/// Text from plugins need not be valid UTF-8.
inline std::string dump_json(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ulpfuzz
