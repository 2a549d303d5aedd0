// The operands of a reproducer, and the checks that cpp_main.cpp applies to them.
#pragma once

#include "declarations.hpp"

namespace reproducer {

// @
// Bytes of poison around each operand. Set it to 0 for a sanitizer to see stray reads.
constexpr std::int64_t margin = 4096;

using Numbers = std::vector<std::int64_t>;
using Bits = std::uint64_t (*)(std::int64_t index);

struct Attribute {
  const char* name;
  Numbers integers;
  double real;
};

// `size` elements of `width` bytes between two margins. Element 0 is number `start` of them.
struct Operand {
  const char* name;
  int dtype, width;
  Numbers shape, strides;
  std::int64_t start, size;
  char *memory = nullptr, *data = nullptr, filler = poison;

  std::int64_t count() const {
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
  }

  // The offset in bytes of the element with row-major index `i`.
  std::int64_t offset(std::int64_t i) const {
    std::int64_t sum = 0;
    for (int axis = int(shape.size()); axis-- > 0; i /= shape[axis]) {
      sum += i % shape[axis] * strides[axis];
    }
    return sum * width;
  }

  // The bytes that the memory holds before the call, margins included.
  std::string image(Bits bits) const {
    std::string bytes(2 * margin + size * width, filler);
    for (std::int64_t i = 0, end = bits ? count() : 0; i < end; ++i) {
      const std::uint64_t value = bits(i);
      std::memcpy(&bytes[margin + start * width + offset(i)], &value, width);
    }
    return bytes;
  }

  // Allocates and fills the memory. An output has no `bits`, and is filled with poison.
  void load(Bits bits = nullptr) {
    filler = bits ? poison : output_poison;
    const std::string bytes = image(bits);
    memory = allocate(bytes.size());
    data = memory + margin + start * width;
    copy(memory, bytes.data(), bytes.size());
  }
};
using Operands = std::vector<Operand*>;

std::deque<Operand> workspaces;

void* workspace(std::int64_t bytes) {
  workspaces.push_back({"a workspace", 0, 1, {bytes}, {1}, 0, bytes});
  workspaces.back().load();
  return workspaces.back().data;
}

// @element
std::uint64_t element(const Operand& operand, std::int64_t i) {
  std::uint64_t bits = 0;
  copy(&bits, operand.data + operand.offset(i), operand.width);
  return bits;
}

// @print_real
void print_real(const char* place, double got, double exact) {
  std::printf("%s: got %.17g, exact %.17g\n", place, got, exact);
}

// @print_integer
void print_integer(const char* place, long long got, long long exact) {
  std::printf("%s: got %lld, exact %lld\n", place, got, exact);
}

// @contents
std::string contents(const Operand& operand) {
  std::string bytes(2 * margin + operand.size * operand.width, 0);
  copy(bytes.data(), operand.memory, bytes.size());
  return bytes;
}

// @stayed_in_bounds
bool stayed_in_bounds(Operands operands) {
  for (Operand& one : workspaces) {
    operands.push_back(&one);
  }
  for (const Operand* one : operands) {
    std::string bytes = contents(*one);
    for (std::int64_t i = 0, end = one->count(); i < end; ++i) {
      std::memset(&bytes[one->data - one->memory + one->offset(i)], one->filler, one->width);
    }
    if (bytes.find_first_not_of(one->filler) != bytes.npos) {
      std::printf("something was written outside the elements of %s\n", one->name);
      return false;
    }
  }
  return true;
}

// @is_unchanged
bool is_unchanged(const Operand& input, Bits bits) {
  if (contents(input) != input.image(bits)) {
    std::printf("%s has changed\n", input.name);
    return false;
  }
  return true;
}

// @gives_same_bits
bool gives_same_bits(const Operands& outputs, const std::function<void()>& call_again) {
  constexpr int more_calls = 20;
  const auto results = [&] {
    std::string bytes;
    for (const Operand* output : outputs) {
      bytes += contents(*output);
    }
    return bytes;
  };
  const std::string first = results();
  for (int i = 0; i < more_calls; ++i) {
    call_again();
    if (results() != first) {
      std::puts("two calls gave different bits");
      return false;
    }
  }
  return true;
}

// @end

}  // namespace reproducer
