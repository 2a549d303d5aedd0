// Where large cases take a shorter way, it gives what the plain one does.
#include <random>

#include <fmt/format.h>

#include "arrays.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

TEST(Tables, GiveThePlainResultForEveryInput) {
  constexpr int repeats = 16;
  for (const std::string_view op : {"gelu", "erf", "expm1", "log1p", "tanh", "softplus"}) {
    for (const Dtype dtype : {Dtype::f16, Dtype::bf16, Dtype::f8e4m3, Dtype::f8e5m2}) {
      const FloatFormat format = format_of(dtype);
      const int values = 1 << format.width;
      const auto exact_values = [&](int count) {
        std::vector<double> x(count);
        for (int i = 0; i < count; ++i) {
          x[i] = decode(format, i % values);
        }
        return Arrays(fmt::format("{} {} {}", op, name_of(dtype), count), {x}).exact_values();
      };
      const std::vector<double> plain = exact_values(values);
      const std::vector<double> looked_up = exact_values(repeats * values);
      for (int i = 0; i < repeats * values; ++i) {
        const double wanted = plain[i % values];
        ASSERT_TRUE(is_nan(wanted) ? is_nan(looked_up[i])
                                   : bits_of(wanted) == bits_of(looked_up[i]))
            << op << " " << name_of(dtype) << " " << i;
      }
    }
  }
}

/// An f32 norm with all its statistics. Each output starts as its own pass gives it, rounded.
class NormOutputs final : public Outputs {
 public:
  explicit NormOutputs(const std::string& line) : arrays(line, {}) {
    const Signature& signature = find_op(arrays.test.op).signature;
    TargetInfo target;
    for (const OperandSignature& output : signature.optional_outputs) {
      target.optional_outputs.push_back(output.name);
    }
    arrays.test = with_optional_outputs(arrays.test, target, signature);
    std::mt19937_64 random(hash_text(line));
    for (const Operand& input : arrays.test.inputs) {
      for (double& value : arrays.inputs.emplace_back(element_count(input.shape))) {
        value = static_cast<double>(random() >> 48) * 0x1p-14;
      }
    }
    for (const Operand& output : arrays.test.outputs) {
      got.emplace_back(element_count(output.shape));
    }
    write_exact(arrays.problem(), [&](int output, const Range& range, const void* values) {
      std::copy_n(static_cast<const double*>(values), range.count, &got[output][range.first]);
    });
  }

  Verdict judged() { return judge(arrays.problem(), {}, *this); }

  const void* fetch(int /*thread*/, int output, const Box& box) override {
    window_.resize(box.count());
    for (std::int64_t i = 0; i < box.count(); ++i) {
      window_[i] = got[output].at(box.index(i));
    }
    return window_.data();
  }

  [[nodiscard]] std::optional<std::uint64_t> poison(int /*output*/) const override { return ~0U; }

  Arrays arrays;
  std::vector<std::vector<float>> got;

 private:
  std::vector<float> window_;
};

// Rows that share a tile, that fill several, that are too many for one pass, and that are split.
TEST(Statistics, AreEachJudgedBesideTheirNorm) {
  for (const std::string_view op : {"layer_norm", "rms_norm"}) {
    for (const std::string_view shape : {"7x33", "1301x100", "70x9001", "300001x2", "2x70001"}) {
      const std::string line = fmt::format("{} f32 {}", op, shape);
      SCOPED_TRACE(line);
      NormOutputs outputs(line);
      ASSERT_GT(outputs.got.size(), 1);
      const Verdict sound = outputs.judged();
      EXPECT_EQ(sound.outcome, Outcome::pass) << sound.detail;
      EXPECT_EQ(sound.counts.checked, sound.counts.elements);
      for (std::size_t output = 0; output < outputs.got.size(); ++output) {
        const std::int64_t place = std::ssize(outputs.got[output]) * 2 / 3;
        const float right = outputs.got[output][place];
        outputs.got[output][place] = right * 1.1F + 0.1F;
        const Verdict slip = outputs.judged();
        outputs.got[output][place] = right;
        ASSERT_EQ(slip.outcome, Outcome::fail);
        EXPECT_EQ(slip.worst.value().output, outputs.arrays.test.outputs[output].name);
        EXPECT_EQ(slip.worst.value().index, place);
      }
    }
  }
}

}  // namespace
}  // namespace ulpfuzz
