// Messages as bytes: each member in the order of its struct's `fields`, with no names, since both
// ends are of one build. Going through JSON would cost as much as judging a small case.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#include "reports/store/json.hpp"

namespace ulpfuzz {

template <class T>
inline constexpr bool is_plain_bytes = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
inline constexpr bool is_sequence = std::is_same_v<T, std::string> || is_instance<T, std::vector>;

template <class T>
void pack(const T& value, std::string& bytes) {
  if constexpr (is_plain_bytes<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (is_instance<T, std::optional>) {
    pack(value.has_value(), bytes);
    if (value) {
      pack(*value, bytes);
    }
  } else if constexpr (is_instance<T, std::map>) {
    pack(value.size(), bytes);
    for (const auto& [key, item] : value) {
      pack(key, bytes);
      pack(item, bytes);
    }
  } else if constexpr (is_sequence<T>) {
    pack(value.size(), bytes);
    if constexpr (is_plain_bytes<typename T::value_type>) {
      bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
      for (const auto& item : value) {
        pack(item, bytes);
      }
    }
  } else {
    fields([&](const char* /*name*/, const auto& member) { pack(member, bytes); },
           const_cast<T&>(value));
  }
}

/// Reads what `pack` wrote. Throws std::runtime_error if the bytes end too soon.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : left_(bytes) {}

  template <class T>
  void unpack(T& value) {
    if constexpr (is_plain_bytes<T>) {
      copy_to(&value, sizeof value);
    } else if constexpr (is_instance<T, std::optional>) {
      value.reset();
      if (next<std::uint8_t>() != 0) {
        unpack(value.emplace());
      }
    } else if constexpr (is_instance<T, std::map>) {
      value.clear();
      for (std::size_t count = next_count(); count > 0; --count) {
        unpack(value[next<typename T::key_type>()]);
      }
    } else if constexpr (is_sequence<T>) {
      value.resize(next_count());
      if constexpr (is_plain_bytes<typename T::value_type>) {
        copy_to(value.data(), value.size() * sizeof value[0]);
      } else {
        for (auto& item : value) {
          unpack(item);
        }
      }
    } else {
      fields([&](const char* /*name*/, auto& member) { this->unpack(member); }, value);
    }
  }

 private:
  template <class T>
  T next() {
    T value{};
    unpack(value);
    return value;
  }

  /// Every item takes a byte at least.
  std::size_t next_count() {
    const auto count = next<std::size_t>();
    require(count);
    return count;
  }

  void require(std::size_t bytes) const {
    if (bytes > left_.size()) {
      throw std::runtime_error("a message between ulpfuzz and its worker was damaged");
    }
  }

  void copy_to(void* place, std::size_t bytes) {
    require(bytes);
    left_.remove_prefix(left_.copy(static_cast<char*>(place), bytes));
  }

  std::string_view left_;
};

}  // namespace ulpfuzz
