// A call of a Paddle function, as either of Paddle's formats records it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ulpfuzz {

struct Literal {
  enum class Kind { none, flag, number, word, list, tensor, other };

  Kind kind = Kind::none;
  std::string text = {};            ///< The source text. For a tensor, its dtype.
  std::vector<Literal> items = {};  ///< A list's items, or a tensor's extents.
  std::string keyword = {};         ///< Empty for a positional argument.
};

struct PaddleCall {
  std::string function;
  std::vector<Literal> arguments = {};
  bool is_benchmark = false;  ///< It follows the conventions of PaddlePaddle/benchmark.
};

/// `-1L`, `True`, `"NCHW"`, `list[1,2,]`, `Tensor([2, 3],"float16")`. Throws UsageError.
Literal parse_literal(std::string_view text);

/// A line of PaddleAPITest, which may end in a comment. Throws UsageError.
PaddleCall parse_call(std::string_view line);

}  // namespace ulpfuzz
