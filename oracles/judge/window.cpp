#include "oracles/judge/window.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <ulpfuzz/float_format.hpp>

#include "oracles/numbers/vector_math.hpp"

namespace ulpfuzz {
namespace {

template <class Word>
void decode_run(Dtype dtype, const Word* in, double* out, int count) {
  if constexpr (sizeof(Word) == sizeof(double)) {
    std::memcpy(out, in, count * sizeof(double));
  } else if (sizeof(Word) == sizeof(float) || dtype == Dtype::bf16) {
    vector_loop(count, [=](int i) {
      out[i] = std::bit_cast<float>(std::uint32_t{in[i]} << (32 - 8 * sizeof(Word)));
    });
  } else if (const VectorMath* math = vector_math(); math != nullptr && dtype == Dtype::f16) {
    math->decode_halves(in, out, count);
  } else {
    vector_loop(count,
                [=, format = format_of(dtype)](int i) { out[i] = narrow::decode(format, in[i]); });
  }
}

}  // namespace

template <class Word, class Visit>
void Window::for_each_run(const Box& tile, Visit visit) const {
  const std::int64_t lead = tile.first - box_.first;
  const bool one_run = box_.runs == 1;
  const std::int64_t first = one_run ? lead : lead / box_.pitch * box_.length + lead % box_.pitch;
  const std::int64_t pitch = one_run ? tile.pitch : box_.length;
  const Word* const words = static_cast<const Word*>(packed_) + first;
  if (pitch == tile.length) {
    visit(words, 0, static_cast<int>(tile.count()));
    return;
  }
  for (std::int64_t run = 0; run < tile.runs; ++run) {
    visit(words + run * pitch, run * tile.length, static_cast<int>(tile.length));
  }
}

Tile<std::uint64_t> Window::bits(const Box& tile) const {
  Tile<std::uint64_t> result(tile.count());
  with_word_of(dtype_, [&]<class Word>(Word) {
    for_each_run<Word>(tile, [&](const Word* in, std::int64_t place, int count) {
      vector_loop(count, [in, out = result.data() + place](int i) { out[i] = in[i]; });
    });
  });
  return result;
}

Tile<double> Window::values(const Box& tile) const {
  Tile<double> result(tile.count());
  with_word_of(dtype_, [&]<class Word>(Word) {
    for_each_run<Word>(tile, [&](const Word* in, std::int64_t place, int count) {
      decode_run(dtype_, in, result.data() + place, count);
      // The next tile mostly follows, and arrives from memory while this one is worked on.
      const Word* const end = static_cast<const Word*>(packed_) + box_.count();
      for (std::int64_t i = count; i < std::min<std::int64_t>(2L * count, end - in);
           i += 64 / sizeof(Word)) {
        __builtin_prefetch(in + i, 0, 2);
      }
    });
  });
  return result;
}

}  // namespace ulpfuzz
