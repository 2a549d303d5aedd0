// Looks up the arguments of a Paddle call by name. It tracks which arguments were read, so that a
// rule cannot overlook one.
#pragma once

#include <map>
#include <optional>

#include <ulpfuzz/dtype.hpp>
#include <ulpfuzz/shape.hpp>

#include "harness/supervisor/cases/imports/call.hpp"

namespace ulpfuzz {

struct PaddleTensor {
  Dtype dtype;
  Shape shape;
};

/// Every member throws UsageError, with the reason why the call has no equivalent.
class Arguments {
 public:
  /// `parameters` has the format of `PaddleRule::parameters`. If `retyped` is set, it replaces the
  /// dtype of the first tensor, and of every other tensor that has that dtype.
  Arguments(const PaddleCall& call, std::string_view parameters, std::optional<Dtype> retyped);

  [[nodiscard]] bool is_benchmark() const { return is_benchmark_; }
  /// Whether the call is one of Python's operators, such as `Tensor.__add__`.
  [[nodiscard]] bool is_operator() const { return is_operator_; }
  /// Whether the argument is a Python float, such as `1.0` but not `1`.
  [[nodiscard]] bool is_float(const std::string& name) const;
  /// Returns `none` if the argument was omitted.
  [[nodiscard]] Literal::Kind kind_of(const std::string& name) const;
  [[nodiscard]] bool has(const std::string& name) const {
    return kind_of(name) != Literal::Kind::none;
  }

  PaddleTensor tensor(const std::string& name);
  std::optional<Dtype> dtype(const std::string& name);
  bool flag(const std::string& name, bool usual);
  double number(const std::string& name, double usual);
  std::int64_t integer(const std::string& name, std::int64_t usual);
  /// One integer, or a list; lists within it are flattened.
  Shape integers(const std::string& name, const Shape& usual);
  /// Returns the argument in lower case.
  std::string word(const std::string& name, const std::string& usual);

  /// Marks an argument as read. Use it for an argument that does not affect the result.
  void ignore(const std::string& name) { unread_.erase(name); }
  /// Throws if the flag is on. Use it for a flag that ulpfuzz has no equivalent for.
  void require_off(const std::string& name);
  /// Throws if an argument other than None was not read.
  void finish() const;

 private:
  /// Returns null if the argument was omitted.
  const Literal* take(const std::string& name, Literal::Kind kind, std::string_view what);

  std::map<std::string, const Literal*> unread_;
  bool is_benchmark_;
  bool is_operator_;
  std::optional<Dtype> retyped_;
  std::optional<Dtype> first_dtype_;
};

}  // namespace ulpfuzz
