// One op of each family, for the tests of layers that may not include the oracles.
#pragma once

#include <vector>

#include <ulpfuzz/signature.hpp>

namespace ulpfuzz {

inline const std::vector<Signature>& sample_signatures() {
  const OperandSignature each{"out", ShapeRule::broadcast};
  const OperandSignature reduced{"out", ShapeRule::reduced};
  const OperandSignature labels{"labels", ShapeRule::reduced, Content::index};
  static const std::vector<Signature> signatures = {
      {"exp", "", {{"x"}}, {each}},
      {"log", "", {{"x", ShapeRule::free, Content::positive}}, {each}},
      {"add", "", {{"a"}, {"b"}}, {each}, AxisRule::none, Combination::none, true},
      {"sum", "", {{"x"}}, {reduced}, AxisRule::several, Combination::sum, true},
      {"max", "", {{"x"}}, {reduced}, AxisRule::several, Combination::maximum, true, true},
      {"cumsum", "", {{"x"}}, {each}, AxisRule::one, Combination::sum, true},
      {"softmax", "", {{"x"}}, {each}, AxisRule::one, Combination::exponentials},
      {"cross_entropy",
       "",
       {{"x"}, labels},
       {reduced},
       AxisRule::last,
       Combination::exponentials,
       false,
       true},
      {"cross_entropy_grad",
       "",
       {{"probabilities", ShapeRule::free, Content::probability},
        labels,
        {"dy", ShapeRule::reduced}},
       {each},
       AxisRule::last,
       Combination::none,
       false,
       true},
  };
  return signatures;
}

}  // namespace ulpfuzz
