// Loops in a processor's own instructions, most of them SLEEF's. vector_math.cpp is built once for
// each instruction set, so nothing inline may be declared here: the linker could pick a copy that
// the processor cannot run.
#pragma once

namespace ulpfuzz {

struct VectorMath {
  using Unary = void (*)(const double* x, double* out, int count);

  Unary unary[8];  ///< In the order of `Function`, which ends with the one that is left out.
  void (*power)(const double* base, const double* exponent, double* out, int count);
  void (*decode_halves)(const void* bits, double* out, int count);

  /// Replaces each value by the sum of `start` and all values up to it.
  void (*add_up)(double start, double* values, int count);
};

extern const VectorMath vector_math_avx2;
extern const VectorMath vector_math_avx512f;

/// The best that this processor runs. Null where plain loops and the C library have to serve.
const VectorMath* vector_math();

}  // namespace ulpfuzz
