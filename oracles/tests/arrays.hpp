// A case whose operands are plain arrays, so that the oracles are tested on their own.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <ulpfuzz/float_format.hpp>

#include "core/case/target.hpp"
#include "oracles/catalogue.hpp"
#include "oracles/judge.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

/// Each built-in op, and each optional output as `op.output`.
inline std::vector<std::string> all_output_names() {
  std::vector<std::string> names;
  for (const Signature& signature : op_signatures()) {
    if (signature.has_other_steps) {
      continue;
    }
    names.push_back(signature.name);
    for (const OperandSignature& output : signature.optional_outputs) {
      names.push_back(signature.name + "." + output.name);
    }
  }
  return names;
}

inline std::string op_of(const std::string& name) {
  return name.substr(0, name.find_first_of(". "));
}

inline std::string as_identifier(const testing::TestParamInfo<std::string>& test) {
  std::string name = test.param;
  std::ranges::replace(name, '.', '_');
  return name;
}

/// A line may start with `op.output`. That optional output is then the case's only one.
inline Case case_of(const std::string& line) {
  const std::string op = op_of(line);
  const std::size_t space = line.find(' ');
  Case test = parse_case(op + line.substr(space), op_signatures());
  if (space > op.size()) {
    const TargetInfo target{
        .optional_outputs = {line.substr(op.size() + 1, space - op.size() - 1)}};
    test.outputs = {with_optional_outputs(test, target, find_op(op).signature).outputs.back()};
  }
  return test;
}

/// Takes tasks last first, so that nothing can rely on their order.
class Backwards final : public Executor {
 public:
  [[nodiscard]] int threads() const override { return 1; }
  void for_each(std::int64_t count, const Task& task) override {
    while (count-- > 0) {
      task(count, 0);
    }
  }
  void check() const override {}
};

class Arrays final : public Inputs, public Outputs {
 public:
  static constexpr std::uint64_t f16_poison = 0x7f5a;

  /// The values are rounded to their operands' dtypes.
  Arrays(const std::string& line, std::vector<std::vector<double>> values)
      : test(case_of(line)), inputs(std::move(values)) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (double& value : inputs[i]) {
        const Dtype dtype = test.inputs[i].dtype;
        value = is_integer(dtype) ? value : round_to(format_of(dtype), value);
      }
    }
  }

  [[nodiscard]] Problem problem() { return {test, *this, executor_}; }

  /// As the screen has them.
  std::vector<double> exact_values() {
    std::vector<double> exact(element_count(test.outputs[0].shape));
    write_exact(problem(), [&](int /*output*/, const Range& range, const void* values) {
      if (is_integer(test.outputs[0].dtype)) {
        std::copy_n(static_cast<const std::int64_t*>(values), range.count, &exact[range.first]);
      } else {
        std::copy_n(static_cast<const double*>(values), range.count, &exact[range.first]);
      }
    });
    return exact;
  }

  /// Rounds `got` to the output's dtype and judges it.
  Verdict judged(const std::vector<double>& got, const Budget& budget = {}) {
    const Dtype dtype = test.outputs[0].dtype;
    const FloatFormat format = format_of(dtype);
    bits.clear();
    for (const double value : got) {
      bits.push_back(is_integer(dtype) ? static_cast<std::int64_t>(value)
                                       : encode(format, round_to(format, value)));
    }
    return judged_bits(budget);
  }

  Verdict judged_bits(const Budget& budget = {}) { return judge(problem(), {budget}, *this); }

  void read(int input, std::span<const std::int64_t> indices, double* values) const override {
    for (const std::int64_t index : indices) {
      *values++ = inputs[input].at(index);
    }
  }

  void read(int input, std::span<const std::int64_t> indices, std::int64_t* values) const override {
    for (const std::int64_t index : indices) {
      *values++ = static_cast<std::int64_t>(inputs[input].at(index));
    }
  }

  const void* fetch(int /*thread*/, int /*output*/, const Box& box) override {
    const int width = bytes_of(test.outputs[0].dtype);
    packed_.assign((box.count() * width + 7) / 8, 0);
    for (std::int64_t i = 0; i < box.count(); ++i) {
      std::memcpy(reinterpret_cast<char*>(packed_.data()) + i * width, &bits.at(box.index(i)),
                  width);
    }
    return packed_.data();
  }

  [[nodiscard]] std::optional<std::uint64_t> poison(int /*output*/) const override {
    return test.outputs[0].dtype == Dtype::f16 ? f16_poison : ~0ULL;
  }

  Case test;
  std::vector<std::vector<double>> inputs;
  std::vector<std::uint64_t> bits;

 private:
  Backwards executor_;
  std::vector<std::uint64_t> packed_;
};

}  // namespace ulpfuzz
