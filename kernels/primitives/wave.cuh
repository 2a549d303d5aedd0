// Reductions and scans over the lanes of a wave.
#pragma once

#include <cstring>

#include "kernels/primitives/elements.cuh"

namespace ulpfuzz::kernels {

/// Shuffles a struct, a word at a time.
template <class State, class Shuffle>
__device__ State shuffled(State state, Shuffle shuffle) {
  using Word = unsigned long long;
  Word words[(sizeof(State) + sizeof(Word) - 1) / sizeof(Word)] = {};
  std::memcpy(words, &state, sizeof state);
  for (Word& word : words) {
    word = shuffle(word);
  }
  std::memcpy(&state, words, sizeof state);
  return state;
}

/// Every lane gets the combination of all, for a monoid in which order does not matter.
template <class Monoid, class State>
__device__ State wave_reduce(State state) {
  ULPFUZZ_ROLLED
  for (int distance = wave_width / 2; distance > 0; distance /= 2) {
    const auto partner = [=](auto word) { return __shfl_xor_sync(whole_wave, word, distance); };
    state = Monoid::combine(state, shuffled(state, partner));
  }
  return state;
}

/// Gives `carry` combined with the lanes before this one, and moves `carry` past the whole wave.
template <class Monoid, class State>
__device__ State wave_scan(State state, State& carry, int lane) {
  const auto from_below = [](int distance) {
    return [=](auto word) { return __shfl_up_sync(whole_wave, word, distance); };
  };
  ULPFUZZ_ROLLED
  for (int distance = 1; distance < wave_width; distance *= 2) {
    const State earlier = shuffled(state, from_below(distance));
    state = lane >= distance ? Monoid::combine(earlier, state) : state;
  }
  state = Monoid::combine(carry, state);
  const State below = shuffled(state, from_below(1));
  const State before = lane == 0 ? carry : below;
  carry = shuffled(state, [](auto word) { return __shfl_sync(whole_wave, word, wave_width - 1); });
  return before;
}

}  // namespace ulpfuzz::kernels
