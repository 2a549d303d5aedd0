#include "generators/values/source.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/util/text.hpp"
#include "core/util/vector_loop.hpp"

namespace ulpfuzz {
namespace {

/// Small enough that every stage works within the first-level cache.
constexpr int batch_size = 256;

/// The stages of `bits_at`, each over a whole batch. Captures are by value, so that the compiler
/// knows that no store changes them.
class Batch {
 public:
  Batch(const ValueProgram& program, std::span<const std::int64_t> indices)
      : program_(program), count_(static_cast<int>(indices.size())), index_(indices.data()) {
    collapse_repeats();
    if (is_raw() || is_counted()) {
      return;
    }
    find_places();
    with_pattern(program.pattern, [this]<Pattern pattern>() { draw_all<pattern>(); });
    apply({program.along, static_cast<std::size_t>(program.along_count)}, position_.data());
    apply({program.at, static_cast<std::size_t>(program.at_count)}, index_);
    for (int i = 0; i < count_ && program.unused_size > 0; ++i) {
      value_[i] = is_unused(program, index_[i]) ? from_bits(f64_nan) : value_[i];
    }
  }

  /// Of `bits(first)`. They do not pass through a double, so that NaNs keep their payloads.
  template <class Word>
  void store_counted(Word* out) const {
    vector_loop(count_, [out, index = index_, first = program_.first_bits](int i) {
      out[i] = static_cast<Word>(counted_bits(first, index[i]));
    });
  }

  void store(double* out) const {
    if (is_counted()) {
      vector_loop(count_,
                  [out, index = index_, first = program_.first_bits, format = program_.format](
                      int i) { out[i] = narrow::decode(format, counted_bits(first, index[i])); });
      return;
    }
    if (program_.dtype == Dtype::f64) {
      std::copy_n(value_.data(), count_, out);
      return;
    }
    vector_loop(count_, [out, value = value_.data(), format = program_.format](int i) {
      out[i] = narrow::round_to(format, value[i]);
    });
  }

  void store(std::int64_t* out) const {
    if (is_counted()) {
      vector_loop(count_,
                  [out, index = index_, first = program_.first_bits, dtype = program_.dtype](
                      int i) { out[i] = wrap_integer(dtype, counted_bits(first, index[i])); });
      return;
    }
    if (is_raw()) {
      vector_loop(count_, [out, index = index_, key = program_.key, dtype = program_.dtype](int i) {
        out[i] = wrap_integer(dtype, random_word(key, index[i]));
      });
      return;
    }
    if (!program_.nudges && !has_nan()) {
      vector_loop(count_, [out, value = value_.data(), dtype = program_.dtype](int i) {
        out[i] = nearest_integer(dtype, value[i]);
      });
      return;
    }
    for (int i = 0; i < count_; ++i) {
      out[i] = to_integer(program_, value_[i], index_[i]);
    }
  }

 private:
  [[nodiscard]] bool is_counted() const { return program_.first_bits >= 0; }

  /// The usual values of integers need none of the stages in double.
  [[nodiscard]] bool is_raw() const {
    return program_.pattern == Pattern::bits && is_integer(program_.dtype) &&
           program_.along_count + program_.at_count == 0;
  }

  [[nodiscard]] ULPFUZZ_VECTOR_CLONES bool has_nan() const {
    std::int64_t found = 0;
    for (int i = 0; i < count_; ++i) {
      found |= value_[i] != value_[i] ? 1 : 0;
    }
    return found != 0;
  }

  void collapse_repeats() {
    for (int k = 0; k < program_.repeated_count; ++k) {
      vector_loop(count_, [in = index_, out = first_.data(), axis = program_.repeated[k]](int i) {
        out[i] = in[i] - coordinate(axis, in[i]) * axis.inner;
      });
      index_ = first_.data();
    }
  }

  void find_places() {
    if (program_.line_count == 0 && program_.along_count == 0 &&
        program_.pattern != Pattern::cancelling) {
      return;
    }
    std::copy_n(index_, count_, start_.data());
    std::fill_n(position_.data(), count_, 0);
    for (int k = 0; k < program_.line_count; ++k) {
      vector_loop(count_, [start = start_.data(), position = position_.data(),
                           axis = program_.line[k]](int i) {
        const LinePlace place = refine({start[i], position[i]}, axis);
        start[i] = place.start;
        position[i] = place.position;
      });
    }
  }

  /// On a long cancelling line, one block usually covers the whole batch.
  [[nodiscard]] ULPFUZZ_VECTOR_CLONES bool is_one_block() const {
    const auto size = static_cast<std::int64_t>(program_.arguments[1]);
    const std::int64_t first = draws::block_of(program_, position_[0]) * size;
    std::int64_t strays = 0;
    for (int i = 0; i < count_; ++i) {
      strays |= (start_[i] ^ start_[0]) |
                (((position_[i] - first) | (first + size - 1 - position_[i])) & INT64_MIN);
    }
    return strays == 0;
  }

  template <Pattern pattern>
  void draw_all() {
    if (pattern == Pattern::cancelling && is_one_block()) {
      const draws::Spike spike = draws::spike_of(program_, {start_[0], position_[0]});
      vector_loop(count_, [spike, position = position_.data(), value = value_.data()](int i) {
        value[i] = position[i] == spike.position ? spike.rise : 0;
      });
      return;
    }
    vector_loop(count_, [&program = program_, index = index_, start = start_.data(),
                         position = position_.data(), value = value_.data()](int i) {
      const bool placed = pattern == Pattern::cancelling;
      value[i] =
          draw<pattern>(program, index[i], placed ? LinePlace{start[i], position[i]} : LinePlace{});
    });
  }

  /// A few patches lie in a huge tensor, so most batches meet none.
  ULPFUZZ_VECTOR_CLONES void apply(std::span<const Patch> patches, const std::int64_t* position) {
    std::int64_t least = INT64_MAX;
    std::int64_t most = -1;
    for (int i = 0; i < (patches.empty() ? 0 : count_); ++i) {
      least = std::min(least, position[i]);
      most = std::max(most, position[i]);
    }
    for (const Patch& patch : patches) {
      if (patch.last < least || patch.first > most) {
        continue;
      }
      vector_loop(count_, [patch, position, value = value_.data()](int i) {
        value[i] = patched(value[i], patch, position[i]);
      });
    }
  }

  const ValueProgram& program_;
  int count_;
  const std::int64_t* index_;
  // Left uninitialised: clearing them would cost as much as a stage.
  alignas(64) std::array<std::int64_t, batch_size> first_;
  std::array<std::int64_t, batch_size> start_;
  std::array<std::int64_t, batch_size> position_;
  std::array<double, batch_size> value_;
};

template <class Visit>
void for_each_batch(std::span<const std::int64_t> indices, Visit visit) {
  for (std::size_t done = 0; done < indices.size(); done += batch_size) {
    visit(indices.subspan(done, std::min<std::size_t>(batch_size, indices.size() - done)), done);
  }
}

template <class Word>
void pack(const ValueProgram& program, std::span<const std::int64_t> indices, Word* out) {
  const int count = static_cast<int>(indices.size());
  if (program.first_bits >= 0) {
    Batch(program, indices).store_counted(out);
    return;
  }
  if (is_integer(program.dtype)) {
    std::array<std::int64_t, batch_size> integers;
    Batch(program, indices).store(integers.data());
    vector_loop(count, [out, in = integers.data()](int i) { out[i] = static_cast<Word>(in[i]); });
    return;
  }
  std::array<double, batch_size> reals;
  Batch(program, indices).store(reals.data());
  vector_loop(count, [out, in = reals.data(), format = program.format](int i) {
    out[i] = static_cast<Word>(sizeof(Word) == 8 ? encode(FloatFormat{}, in[i])
                                                 : narrow::encode(format, in[i]));
  });
}

int copy_patches(const std::vector<Patch>& patches, std::int64_t length, Patch* out) {
  for (const Patch& patch : patches) {
    *out++ = {patch.first + (patch.first < 0 ? length : 0),
              patch.last + (patch.last < 0 ? length : 0), patch.value};
  }
  return static_cast<int>(patches.size());
}

/// The start of a Fisher-Yates shuffle, which stores only the places that it has changed.
std::vector<double> distinct_indices(const Operand& input, std::uint64_t key) {
  std::map<std::int64_t, std::int64_t> moved;
  const auto at = [&](std::int64_t place) -> std::int64_t& {
    return moved.try_emplace(place, place).first->second;
  };
  std::vector<double> indices(element_count(input.shape));
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    const auto other = i + static_cast<std::int64_t>(random_word(key, i) % (input.classes - i));
    indices[i] = static_cast<double>(std::exchange(at(other), std::int64_t{at(i)}));
    if (const std::vector<double>& extra = input.values.arguments;
        !extra.empty() && random_word(~key, i) % static_cast<std::uint64_t>(extra[1]) == 0) {
      indices[i] = extra[0];
    }
  }
  return indices;
}

std::vector<double> rising_offsets(const Operand& input, std::uint64_t key) {
  const auto grain = static_cast<std::int64_t>(input.values.arguments.front());
  std::vector<double> offsets = {0, static_cast<double>(input.classes)};
  for (std::int64_t i = 2; i < element_count(input.shape); ++i) {
    const auto cut = static_cast<std::int64_t>(random_word(key, i) % (input.classes + 1));
    offsets.push_back(static_cast<double>(cut - cut % grain));
  }
  std::ranges::sort(offsets);
  return offsets;
}

}  // namespace

ValueSource::ValueSource(const Case& test, const Operand& input) {
  const Values& values = input.values;
  program_.pattern = values.pattern;
  program_.dtype = input.dtype;
  program_.format = format_of(input.dtype);
  program_.key = random_word(hash_text(input.name), test.seed);
  program_.nudges = values.pattern == Pattern::nudged;
  if (values.pattern == Pattern::choice || values.pattern == Pattern::list || program_.nudges) {
    program_.pattern = program_.nudges ? Pattern::choice : values.pattern;
    program_.list = values.arguments.data();
    program_.list_size = std::ssize(values.arguments);
  } else if (values.pattern == Pattern::indices) {
    program_.pattern = Pattern::integers;
    program_.arguments[0] = static_cast<double>(input.least_index);
    program_.arguments[1] = static_cast<double>(input.least_index + classes_of(test, input) - 1);
  } else if (values.pattern == Pattern::distinct || values.pattern == Pattern::offsets) {
    sequence_ = std::make_shared<std::vector<double>>((values.pattern == Pattern::distinct
                                                           ? distinct_indices
                                                           : rising_offsets)(input, program_.key));
    program_.pattern = Pattern::list;
    program_.list = sequence_->data();
    program_.list_size = std::ssize(*sequence_);
  } else if (values.pattern == Pattern::bits && !values.arguments.empty()) {
    program_.first_bits = static_cast<std::int64_t>(values.arguments.front());
  } else {
    std::ranges::copy(values.arguments, program_.arguments);
  }

  const Shape inner = contiguous_strides(input.shape);
  for (std::size_t axis = 0; axis < input.layout.step.size(); ++axis) {
    if (input.layout.step[axis] == 0) {
      program_.repeated[program_.repeated_count++] = {inner[axis], input.shape[axis]};
    }
  }
  if (values.pattern == Pattern::cancelling || !values.along.empty()) {
    for (const std::int64_t axis : line_axes(test, input)) {
      program_.line[program_.line_count++] = {inner[axis], input.shape[axis]};
    }
  }
  program_.unused = input.unused.data();
  program_.unused_size = std::ssize(input.unused);
  program_.along_count = copy_patches(values.along, line_length(test, input), program_.along);
  program_.at_count = copy_patches(values.at, element_count(input.shape), program_.at);
}

void ValueSource::read(std::span<const std::int64_t> indices, double* values) const {
  for_each_batch(indices,
                 [&](auto part, std::size_t done) { Batch(program_, part).store(values + done); });
}

void ValueSource::read(std::span<const std::int64_t> indices, std::int64_t* values) const {
  for_each_batch(indices,
                 [&](auto part, std::size_t done) { Batch(program_, part).store(values + done); });
}

void ValueSource::read_bits(std::span<const std::int64_t> indices, void* packed) const {
  with_word_of(program_.dtype, [&]<class Word>(Word) {
    for_each_batch(indices, [&](auto part, std::size_t done) {
      pack(program_, part, static_cast<Word*>(packed) + done);
    });
  });
}

}  // namespace ulpfuzz
