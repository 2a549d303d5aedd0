// Turns messages into bytes and back.
//
// Boost.PFR visits the members of a struct in the order of their declaration, so a new member of a
// message is sent without further code. The bytes hold no names and no version, because both ends
// are of the same build. JSON is not used, because it would cost as much as judging a small case.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include <boost/pfr/core.hpp>

namespace ulpfuzz {

template <class T>
concept PlainBytes = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// A string or a vector.
template <class T>
concept Resizable = requires(T sequence) { sequence.resize(0); };

template <class T>
concept PlainStruct = std::is_aggregate_v<T>;

/// Appends values to a string of bytes.
class Packer {
 public:
  explicit Packer(std::string& bytes) : bytes_(bytes) {}

  void pack(const PlainBytes auto& value) { append(&value, sizeof value); }

  template <class T>
  void pack(const std::optional<T>& value) {
    pack(value.has_value());
    if (value) {
      pack(*value);
    }
  }

  template <class Key, class T>
  void pack(const std::map<Key, T>& map) {
    pack(map.size());
    for (const auto& [key, item] : map) {
      pack(key);
      pack(item);
    }
  }

  template <Resizable T>
  void pack(const T& sequence) {
    pack(sequence.size());
    if constexpr (PlainBytes<typename T::value_type>) {
      append(sequence.data(), sequence.size() * sizeof sequence[0]);
    } else {
      for (const auto& item : sequence) {
        pack(item);
      }
    }
  }

  void pack(const PlainStruct auto& value) {
    boost::pfr::for_each_field(value, [this](const auto& member) { this->pack(member); });
  }

 private:
  void append(const void* place, std::size_t bytes) {
    bytes_.append(static_cast<const char*>(place), bytes);
  }

  std::string& bytes_;
};

/// Reads what `Packer` wrote. Throws std::runtime_error if the bytes end too soon.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : left_(bytes) {}

  void unpack(PlainBytes auto& value) { copy_to(&value, sizeof value); }

  template <class T>
  void unpack(std::optional<T>& value) {
    value.reset();
    if (next<std::uint8_t>() != 0) {
      unpack(value.emplace());
    }
  }

  template <class Key, class T>
  void unpack(std::map<Key, T>& map) {
    map.clear();
    for (std::size_t count = next_count(); count > 0; --count) {
      unpack(map[next<Key>()]);
    }
  }

  template <Resizable T>
  void unpack(T& sequence) {
    sequence.resize(next_count());
    if constexpr (PlainBytes<typename T::value_type>) {
      copy_to(sequence.data(), sequence.size() * sizeof sequence[0]);
    } else {
      for (auto& item : sequence) {
        unpack(item);
      }
    }
  }

  void unpack(PlainStruct auto& value) {
    boost::pfr::for_each_field(value, [this](auto& member) { this->unpack(member); });
  }

 private:
  template <class T>
  T next() {
    T value{};
    unpack(value);
    return value;
  }

  /// Every item takes at least one byte, so a damaged count is caught before it is allocated.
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
