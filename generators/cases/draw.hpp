// Random choices from RapidCheck's generators, outside rc::check.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include <rapidcheck.h>

namespace ulpfuzz {

/// Each choice splits the stream, so a case depends on its key and the order of the choices alone.
/// Make at most one choice in an argument list: C++ does not fix the order there.
class Draw {
 public:
  explicit Draw(const rc::Random::Key& key) : random_(key) {}

  /// At the nominal size, where ranges are not scaled down.
  template <class T>
  T from(const rc::Gen<T>& generator) {
    return generator(random_.split(), rc::kNominalSize).value();
  }

  /// Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return from(rc::gen::inRange(low, high + 1));
  }

  /// Positive, with each binade as likely as the next.
  std::int64_t log_between(std::int64_t low, std::int64_t high) {
    const auto binade = [](std::int64_t n) {
      return std::int64_t(std::bit_width<std::uint64_t>(n));
    };
    const std::int64_t floor = std::int64_t{1} << (between(binade(low), binade(high)) - 1);
    return between(std::max(low, floor), std::min(high, 2 * floor - 1));
  }

  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return one_of(std::vector<T>(choices));
  }

  /// From (weight, choice) pairs. A weight may be 0.
  template <class T>
  T weighted(std::initializer_list<std::pair<int, T>> choices) {
    std::int64_t total = 0;
    for (const auto& choice : choices) {
      total += choice.first;
    }
    auto chosen = choices.begin();
    for (std::int64_t left = between(0, total - 1); left >= chosen->first; ++chosen) {
      left -= chosen->first;
    }
    return chosen->second;
  }

  std::uint64_t word() { return random_.split().next(); }

 private:
  rc::Random random_;
};

}  // namespace ulpfuzz
