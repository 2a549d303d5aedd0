// Traced formulas that use every kind of step, with a small case and then ones that are cut up in
// each way.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <ulpfuzz/formula.hpp>

#include "oracles/catalogue.hpp"

namespace ulpfuzz {

/// Adds an op to the catalogue.
inline void define_traced(const std::string& name, void (*trace)()) {
  const formula::Op op(name, "", trace);
  const std::string text = detail::registry().ops.back();
  detail::registry().ops.pop_back();
  define_op({text});
}

struct TracedSample {
  void (*trace)();
  std::vector<std::string> geometries;
};

inline const std::map<std::string, TracedSample>& traced_samples() {
  using namespace formula;
  static const std::vector<std::string> lines = {"3x5x7 axis=1", "20011x3", "3x70001",
                                                 "17001x2 axis=0", "2x601x67 axis=1"};
  static const std::map<std::string, TracedSample> samples = {
      {"traced_softmax", {[] { output("out", softmax(input("x", "... n ..."), axis)); }, lines}},
      {"traced_scans",
       {[] {
          const Array x = input("x", "... n ...");
          output("out", cumsum(x * x, axis) - cummax(x, axis));
        },
        lines}},
      {"traced_norm",
       {[] {
          const Array x = input("x", "... n");
          const Array total = astype(x + input("residual", "... n"), "f16");
          output("out", total * rsqrt(var(total, -1, keepdims) + 1e-5) * input("weight", "n"));
        },
        {"5x9", "20011x3", "3x70001"}}},
      {"traced_product",
       {[] {
          const Array a = input("a", "... m k");
          output("out", tanh(matmul(a, input("b", "k n"))));
        },
        {"2x3x7,7x5", "301x3,3x50", "9x700,700x11", "1x70001,70001x2"}}},
      {"traced_views",
       {[] {
          const Array x = input("x", "rows 4*groups");
          const Array groups = split_last(slice(x, -1, {}, {}, -1), 4);
          const Array scaled = merge_last(groups / amax(abs(groups), -1, keepdims));
          const Array pairs = stack({slice(x, -1, 1, {}, 2), slice(scaled, -1, {}, {}, 2)}, -1);
          output("out", swapaxes(concatenate({merge_last(pairs), x}, 0), 0, 1));
        },
        {"3x8", "5001x4", "3x9004"}}},
  };
  return samples;
}

/// Gives their names.
inline std::vector<std::string> define_traced_samples() {
  std::vector<std::string> names;
  for (const auto& [name, sample] : traced_samples()) {
    define_traced(names.emplace_back(name), sample.trace);
  }
  return names;
}

}  // namespace ulpfuzz
