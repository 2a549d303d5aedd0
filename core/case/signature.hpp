// What an op takes and gives. This is all that a generator knows about an op.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/case/coding.hpp"
#include "core/case/value_range.hpp"

namespace ulpfuzz {

/// Where an operand's shape comes from.
enum class ShapeRule : std::int32_t {
  free,       ///< Given by the case.
  broadcast,  ///< Its `dimensions`, as the free operands set them.
  reduced,    ///< The common shape, with the op's axes dropped.
  last,       ///< The last axis of the common shape.
  permuted,   ///< The common shape, in the order of the attribute `perm`.
  gathered,   ///< The common shape, with the named dimension in place of the op's axis.
  windowed,   ///< Its `dimensions`, of which the last two count windows over the first input.
};

constexpr std::array<std::string_view, 7> names_of(ShapeRule /*tag*/) {
  return {"free", "broadcast", "reduced", "last", "permuted", "gathered", "windowed"};
}

/// What an operand holds.
enum class Content : std::int32_t {
  real,
  positive,     ///< Usually above 0. `OperandSignature::values` says whether always.
  probability,  ///< In [0, 1].
  index,        ///< A position along the op's axis, or below `OperandSignature::classes`.
  mask,         ///< Bytes, which are true unless they are 0.
  integer,      ///< Whole numbers of a dtype of its own, in an op on floats.
};

constexpr std::array<std::string_view, 6> names_of(Content /*tag*/) {
  return {"real", "positive", "probability", "index", "mask", "integer"};
}

/// Whether an operand holds integers in a case of any dtype.
constexpr bool is_discrete(Content content) { return content >= Content::index; }

/// What the indices of an input mean, where n is their bound.
enum class Indexing : std::int32_t {
  index,     ///< From 0 to n - 1.
  distinct,  ///< The same, and none twice.
  length,    ///< From 1 to n.
  offsets,   ///< Rising from 0 to n.
};

constexpr std::array<std::string_view, 4> names_of(Indexing /*tag*/) {
  return {"index", "distinct", "length", "offsets"};
}

enum class AxisRule : std::int32_t { none, last, one, several };

constexpr std::array<std::string_view, 4> names_of(AxisRule /*tag*/) {
  return {"none", "last", "one", "several"};
}

/// How the terms behind an element combine, which decides the values that make a case sharp.
enum class Combination : std::int32_t {
  none,
  sum,
  maximum,
  exponentials,
  moments,    ///< Sums that are then scaled, so that no case is exact.
  products,   ///< A sum of products of the first two inputs.
  attention,  ///< Products, exponentials, and products again.
};

constexpr std::array<std::string_view, 7> names_of(Combination /*tag*/) {
  return {"none", "sum", "maximum", "exponentials", "moments", "products", "attention"};
}

/// What an attribute means, which sets its form, its default and the values worth trying.
enum class AttributeKind : std::int32_t {
  epsilon,   ///< A real number that is added to a variance.
  scale,     ///< A real factor; by default 1 / sqrt of the first input's last extent.
  flag_off,  ///< 0 or 1, and 0 by default.
  flag_on,   ///< The same, and 1 by default.
  kernel,    ///< This and the next three have one number for each of the last two axes.
  stride,
  padding,
  dilation,
  groups,       ///< How many times the grouped dimension goes into its namesake.
  permutation,  ///< By default, the axes in reverse.
  number,       ///< Any finite real number.
  choice,       ///< One of `AttributeSignature::words`; any whole number if those are all such.
};

constexpr std::array<std::string_view, 12> names_of(AttributeKind /*tag*/) {
  return {"epsilon", "scale",    "flag_off", "flag_on",     "kernel", "stride",
          "padding", "dilation", "groups",   "permutation", "number", "choice"};
}

constexpr bool is_real(AttributeKind kind) {
  return kind == AttributeKind::epsilon || kind == AttributeKind::scale ||
         kind == AttributeKind::number;
}

struct AttributeSignature {
  std::string name;
  AttributeKind kind = AttributeKind::epsilon;
  /// The values to try in place of the kind's own. The first is the default.
  std::vector<double> choices = {};
  std::vector<std::string> words = {};  ///< The same, for a `choice`.
};

/// A number times some dimensions, in the letters of `OperandSignature::dimensions`. In an op along
/// an axis, that axis is `a`. A factor of 0 stands for no size at all.
struct StepSize {
  double factor = 0;
  std::string letters = {};
};

/// A factor of an axis that is no plain multiple of a dimension, such as the length of a pool's
/// result: `times * ((dimension + offset) / divisor) + plus`, with the quotient rounded down.
struct AxisFactor {
  std::int32_t axis = 0;
  char letter = '*';
  std::int64_t offset = 0;
  std::int64_t divisor = 1;
  std::int64_t times = 1;
  std::int64_t plus = 0;

  bool operator==(const AxisFactor&) const = default;
};

/// The lengths of a dimension that are worth generating.
struct DimensionRange {
  char letter = 'a';
  std::int64_t least = 1;
  std::int64_t most = 1;
};

/// A dimension that is declared as a product, such as `groups*c`.
struct DimensionProduct {
  char letter = 'a';
  std::string letters = {};                  ///< The factors that are dimensions,
  std::vector<std::string> attributes = {};  ///< and those that are attributes.
  bool has_free_factor = false;              ///< One more factor is no operand's axis.
};

struct OperandSignature {
  std::string name;
  ShapeRule shape = ShapeRule::free;
  Content content = Content::real;
  /// A letter for each named axis, after a `*` for any number of axes that broadcast. Those make
  /// up the case's common shape. A capital is a grouped dimension, which divides its namesake.
  /// `1` is a dimension that is always 1.
  std::string dimensions = "*";
  /// Whose dtype it has by default: the case's if empty, `compute`, an input's name, or a dtype's.
  std::string dtype_of = {};
  /// For each named axis, how many times its dimension it is. Empty: once.
  std::vector<std::int64_t> factors = {};
  /// Of an output: the input that PyTorch's form of the op may return a view of, if any.
  std::string view_of = {};
  /// Further factors of its axes. The shape is then an estimate, which the worker corrects.
  std::vector<AxisFactor> computed = {};
  ValueRange values = {};  ///< Of an input: what generated cases may hold.
  StepSize classes = {};   ///< Of indices that are not along the op's axis: they are below this.
  Indexing indexing = Indexing::index;
  std::optional<std::int64_t> sentinel = {};  ///< Of indices: a further value, such as -100.
  StepSize fan_in = {};  ///< Of weights: the length of the sums that they are factors in.
  Coding coding = Coding::none;
};

struct Signature {
  std::string name;
  std::string formula;
  std::vector<OperandSignature> inputs;
  std::vector<OperandSignature> outputs;
  AxisRule axis = AxisRule::none;
  Combination combination = Combination::none;
  bool takes_integers = false;
  /// The op has no value over an axis of length 0. Of named dimensions, only the first may be 0.
  bool needs_terms = false;
  std::vector<AttributeSignature> attributes = {};
  /// A target that declares some gets them, contiguous, after `outputs`. Case lines omit them.
  std::vector<OperandSignature> optional_outputs = {};
  std::int32_t combined_input = 0;    ///< The input whose values `combination` speaks of.
  bool converts = false;              ///< The output may have any dtype.
  double steps = 0;                   ///< The default of `Budget::steps`.
  std::string typical = "1024x1024";  ///< What follows the dtype in a case from a real model.
  /// Its `*` axes are the same in every operand, and no named axis is empty.
  bool strict_axes = false;
  /// It does more than `combination` says.
  bool has_other_steps = false;
  std::vector<std::string> dimension_names = {};  ///< Of `a`, `b` and so on, if not the letters.
  std::string summed = {};  ///< The letter that counts an element's terms, if it has other steps.
  std::vector<StepSize> step_sizes = {};  ///< Empty if its operands tell what it costs.
  std::vector<DimensionRange> ranges = {};
  double depth = 1;            ///< How many times its largest step all its steps cost.
  std::string remark = {};     ///< What every report should say of how the op is defined.
  bool squares_terms = false;  ///< Its moments include the second, as those of a mean do not.
  std::vector<DimensionProduct> products = {};
  bool has_ties =
      false;  ///< It must round somewhere, so values halfway between two results matter.
  bool poisons_unused = false;  ///< Generated cases may set `Case::poisons_unused`.
};

/// Throws UsageError, naming the nearest op, if there is none called `name`.
const Signature& find_signature(const std::vector<Signature>& signatures, std::string_view name);

}  // namespace ulpfuzz
