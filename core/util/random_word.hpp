// Random words that depend only on a key and a counter. Stored cases rely on them.
#pragma once

#include <cstdint>

#include <ulpfuzz/portable.hpp>

namespace ulpfuzz {

inline constexpr std::uint64_t golden_step = 0x9e3779b97f4a7c15ULL;

ULPFUZZ_HOST_DEVICE std::uint64_t scrambled(std::uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9ULL;
  word = (word ^ (word >> 27)) * 0x94d049bb133111ebULL;
  return word ^ (word >> 31);
}

/// Word number `counter` of the stream `key`: Steele, Lea and Flood's SplitMix64. Its period is
/// 2^64, so an index that wraps at 32 bits reads another value.
ULPFUZZ_HOST_DEVICE std::uint64_t random_word(std::uint64_t key, std::uint64_t counter) {
  // Adding first keeps each product in place, and Intel's vpmullq waits on any other destination.
  return scrambled((key + counter) * golden_step);
}

}  // namespace ulpfuzz
