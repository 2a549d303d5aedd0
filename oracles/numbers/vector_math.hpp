// SLEEF over arrays. vector_math.cpp is built once for each instruction set, so nothing inline may
// be declared here: the linker could pick a copy that the processor cannot run.
#pragma once

namespace ulpfuzz {

struct VectorMath {
  using Unary = void (*)(const double* x, double* out, int count);

  Unary unary[9];  ///< In the order of `Function`.
  void (*power)(const double* base, const double* exponent, double* out, int count);
};

extern const VectorMath vector_math_avx2;
extern const VectorMath vector_math_avx512f;

}  // namespace ulpfuzz
