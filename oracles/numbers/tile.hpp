// A short array of numbers: the unit that formulas work on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include "core/util/vector_loop.hpp"

namespace ulpfuzz {

/// Formulas make and drop tiles at every step, so each thread recycles their memory; the last
/// one dropped is still in cache.
template <class T>
class Tile {
 public:
  Tile() = default;

  /// The values are left unspecified.
  explicit Tile(std::int64_t size) : size_(static_cast<int>(size)) {
    if (std::vector<Memory>& kept = spares(); size > 0 && !kept.empty()) {
      memory_.swap(kept.back());
      kept.pop_back();
    }
    if (std::ssize(memory_) < size) {
      memory_.resize(size);
    }
  }

  Tile(std::int64_t size, const T& value);

  Tile(Tile&& other) noexcept { swap(other); }
  Tile& operator=(Tile&& other) noexcept {
    swap(other);
    return *this;
  }
  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;

  ~Tile() {
    if (memory_.empty() || memory_.size() * sizeof(T) > most_spare_bytes) {
      return;
    }
    if (std::vector<Memory>& kept = spares(); kept.size() < most_spares) {
      kept.push_back(std::move(memory_));
    }
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return memory_.data(); }
  [[nodiscard]] const T* data() const { return memory_.data(); }
  T& operator[](std::int64_t i) { return memory_[i]; }
  const T& operator[](std::int64_t i) const { return memory_[i]; }
  [[nodiscard]] std::span<const T> span() const { return {data(), std::size_t(size_)}; }

 private:
  /// Vectors that straddle cache lines take twice as long.
  using Memory = std::vector<T, boost::alignment::aligned_allocator<T, 64>>;

  static constexpr std::size_t most_spares = 64;
  /// Larger tiles are freed, so that the spares of a thread take 32 MiB at most.
  static constexpr std::size_t most_spare_bytes = 1 << 19;

  static std::vector<Memory>& spares() {
    thread_local std::vector<Memory> kept;
    return kept;
  }

  void swap(Tile& other) noexcept {
    memory_.swap(other.memory_);
    std::swap(size_, other.size_);
  }

  Memory memory_;
  int size_ = 0;
};

/// Whether processors have vectors of `T`.
template <class T>
inline constexpr bool has_vectors = std::is_same_v<T, double> || std::is_integral_v<T>;

/// Calls `body` with 0 to `count` - 1, in vectors where `T` allows.
template <class T, class Body>
void each(int count, const Body& body) {
  if constexpr (has_vectors<T>) {
    vector_loop(count, body);
  } else {
    for (int i = 0; i < count; ++i) {
      body(i);
    }
  }
}

template <class T>
Tile<T>::Tile(std::int64_t size, const T& value) : Tile(size) {
  each<T>(size_, [out = data(), value](int i) { out[i] = value; });
}

/// `function` of the tiles' elements, one by one.
template <class Function, class T, class... Others>
Tile<T> elementwise(Function function, const Tile<T>& first, const Others&... others) {
  Tile<T> result(first.size());
  const auto run = [&](T* out, const auto*... in) {
    each<T>(first.size(), [=](int i) { out[i] = function(in[i]...); });
  };
  run(result.data(), first.data(), others.data()...);
  return result;
}

template <class T>
Tile<T> copy_of(const Tile<T>& tile) {
  return elementwise([](T value) { return value; }, tile);
}

template <class To, class From>
Tile<To> converted(Tile<From> tile) {
  if constexpr (std::is_same_v<To, From>) {
    return tile;
  } else {
    Tile<To> result(tile.size());
    each<To>(tile.size(), [out = result.data(), in = tile.data()](int i) { out[i] = To(in[i]); });
    return result;
  }
}

template <class T, class Predicate>
ULPFUZZ_VECTOR_CLONES bool any_of(const Tile<T>& tile, const Predicate& predicate) {
  std::int64_t count = 0;
  for (const T& value : tile.span()) {
    count += predicate(value) ? 1 : 0;
  }
  return count > 0;
}

}  // namespace ulpfuzz
