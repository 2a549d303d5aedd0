// The rules that give a case a meaning.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/case/products.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

constexpr double exact_in_double = 0x1p53;

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!holds) {
    throw UsageError(fmt::format(message, std::forward<Arguments>(arguments)...));
  }
}

bool is_whole(double value, double low = -exact_in_double, double high = exact_in_double) {
  return value == std::floor(value) && value >= low && value <= high;
}

/// The right way to write a pattern, or nothing if its arguments are in order.
std::string_view misuse_of(const Values& values) {
  const std::vector<double>& a = values.arguments;
  const bool finite = std::ranges::all_of(a, [](double value) { return std::isfinite(value); });
  const auto unless = [](bool right, std::string_view usage) { return right ? "" : usage; };
  switch (values.pattern) {
    case Pattern::uniform:
      return unless(a.size() == 2 && finite && a[0] <= a[1], "uniform(a,b) with finite a <= b");
    case Pattern::normal:
      return unless(a.size() == 2 && finite && a[1] >= 0, "normal(mean,sd), finite, with sd >= 0");
    case Pattern::constant:
      return unless(a.size() == 1, "constant(c)");
    case Pattern::integers:
      return unless(a.size() == 2 && is_whole(a[0]) && is_whole(a[1], a[0]),
                    "integers(a,b) with whole a <= b");
    case Pattern::wide:
      return unless(a.size() == 3 && is_whole(a[0], -1074, 1023) && is_whole(a[1], a[0], 1023) &&
                        is_whole(a[2], -1, 1),
                    "wide(e0,e1,sign) with whole -1074 <= e0 <= e1 <= 1023 and sign -1, 0 or 1");
    case Pattern::sparse:
      return unless(a.size() == 4 && a[0] >= 1 && is_whole(a[1]) && is_whole(a[2], a[1]),
                    "sparse(every,a,b,background) with every >= 1 and whole a <= b");
    case Pattern::cancelling:
      return unless(a.size() == 2 && is_whole(a[0], 1) && is_whole(a[1], 1, max_size),
                    "cancelling(height,block) with whole numbers of 1 or more");
    case Pattern::bits:
      return unless(a.empty() || (a.size() == 1 && is_whole(a[0], 0) && values.along.empty() &&
                                  values.at.empty()),
                    "bits, or bits(first) with a whole first >= 0 and neither along nor at");
    case Pattern::offsets:
      return unless(a.size() == 1 && is_whole(a[0], 1, max_size), "offsets(grain), as offsets(1)");
    case Pattern::distinct:
      return unless(a.empty() || (a.size() == 2 && is_whole(a[1], 1, max_size)),
                    "distinct, or distinct(extra,every) with a whole every of 1 or more");
    case Pattern::indices:
      return unless(a.empty(), "it with no arguments");
    case Pattern::nudged:
      return unless(
          !a.empty() && a.size() <= max_list_size && values.along.empty() && values.at.empty() &&
              std::ranges::all_of(a, [](double c) { return is_whole(c, -0x1p62, 0x1p62); }),
          "nudged(a,b,...) with whole numbers up to 2^62 in size, and no along or at");
    case Pattern::choice:
    case Pattern::list:
      return unless(!a.empty() && a.size() <= max_list_size, "from 1 to 65536 values");
  }
  return "";
}

/// The values that the case spells out, as opposed to those it draws.
std::vector<double> literals_of(const Values& values) {
  std::vector<double> literals;
  if (values.pattern == Pattern::constant || values.pattern == Pattern::choice ||
      values.pattern == Pattern::list) {
    literals = values.arguments;
  } else if (values.pattern == Pattern::sparse) {
    literals = {values.arguments[3]};
  }
  for (const auto* patches : {&values.along, &values.at}) {
    for (const Patch& patch : *patches) {
      literals.push_back(patch.value);
    }
  }
  return literals;
}

void validate_patches(const std::vector<Patch>& patches, std::int64_t length,
                      const std::string& name, std::string_view key) {
  require(patches.size() <= max_patches, "{}.{} has more than {} entries", name, key, max_patches);
  for (const Patch& patch : patches) {
    const std::int64_t first = patch.first < 0 ? patch.first + length : patch.first;
    const std::int64_t last = patch.last < 0 ? patch.last + length : patch.last;
    require(first >= 0 && first <= last && last < length,
            "{}.{} names {}..{}, but there are {} positions; use ascending ones among them", name,
            key, patch.first, patch.last, length);
  }
}

/// For an input whose values depend on each other.
void validate_sequence(const Operand& input, const OperandSignature& rule) {
  const Values& values = input.values;
  const std::int64_t count = element_count(input.shape);
  const bool rises = rule.indexing == Indexing::offsets;
  const auto is_extra = [&](double x) { return rule.sentinel && x == double(*rule.sentinel); };
  require(values.pattern != Pattern::distinct || values.arguments.empty() ||
              is_extra(values.arguments.front()),
          "{} does not take that extra value; use distinct with no arguments", input.name);
  std::vector<double> sorted = values.arguments;
  std::erase_if(sorted, is_extra);
  std::ranges::sort(sorted);
  const auto bound = static_cast<double>(input.classes);
  const bool is_right_list =
      values.pattern == Pattern::list && std::ssize(values.arguments) == count &&
      std::ranges::all_of(sorted, [](double x) { return x >= 0; }) &&
      (rises ? sorted == values.arguments && sorted.front() == 0 && sorted.back() == bound
             : (sorted.empty() || sorted.back() < bound) &&
                   std::ranges::adjacent_find(sorted) == sorted.end());
  require((is_right_list || values.pattern == (rises ? Pattern::offsets : Pattern::distinct)) &&
              values.along.empty() && values.at.empty() &&
              std::ranges::count(input.layout.step, 0) == 0,
          "{} must {} {}; use {} or a whole list, with no along, at or step of 0", input.name,
          rises ? "rise from 0 to" : "be distinct and below", input.classes,
          rises ? "offsets(1)" : "distinct");
}

void validate_indices(const Operand& input, const OperandSignature& rule, std::int64_t classes) {
  const Values& values = input.values;
  std::span<const double> ends;
  if (values.pattern == Pattern::integers || values.pattern == Pattern::sparse) {
    ends = std::span(values.arguments).subspan(values.pattern == Pattern::sparse ? 1 : 0, 2);
  }
  constexpr std::array bounded = {Pattern::indices, Pattern::integers, Pattern::constant,
                                  Pattern::choice,  Pattern::list,     Pattern::sparse};
  const std::int64_t last = input.least_index + classes - 1;
  const auto is_index = [&](double x) {
    return x >= double(input.least_index) && x <= double(last);
  };
  const auto is_valid = [&](double x) {
    return is_index(x) || (rule.sentinel && x == double(*rule.sentinel));
  };
  require(std::ranges::count(bounded, values.pattern) == 1 && std::ranges::all_of(ends, is_index) &&
              std::ranges::all_of(literals_of(values), is_valid),
          "{} must lie from {} to {}; use indices, or integers, constant, choice or a list within "
          "that range",
          input.name, input.least_index, last);
}

void validate_values(const Case& test, const Operand& input, const OperandSignature& rule) {
  const Values& values = input.values;
  const std::string_view usage = misuse_of(values);
  require(usage.empty(), "{}.values: bad {}; write {}", input.name, name_of(values.pattern), usage);
  require(values.pattern != Pattern::nudged || input.dtype == Dtype::i64,
          "{}.values: nudged is for i64; use choice", input.name);
  const std::int64_t count = element_count(input.shape);
  require(values.pattern != Pattern::list || std::ssize(values.arguments) <= std::max(count, 1L),
          "{}.values lists {} values for {} elements; shorten the list or enlarge the shape",
          input.name, values.arguments.size(), count);
  if (values.pattern == Pattern::bits && !values.arguments.empty()) {
    const int width = 8 * bytes_of(input.dtype);
    require(width <= 32, "{}.values: bits(first) is for dtypes of up to 32 bits; use bits",
            input.name);
    require(values.arguments.front() < std::ldexp(1, width),
            "{}.values: {} has {} bits; start bits(first) below 2^{}", input.name,
            name_of(input.dtype), width, width);
  }
  validate_patches(values.along, line_length(test, input), input.name, "along");
  validate_patches(values.at, count, input.name, "at");
  if (is_integer(input.dtype)) {
    for (const double literal : literals_of(values)) {
      const bool whole = is_whole(literal, 1 - exact_in_double, exact_in_double - 1);
      const auto integer = static_cast<std::int64_t>(whole ? literal : 0);
      require(whole && wrap_integer(input.dtype, integer) == integer,
              "{}.values: {} is not a whole number of {} below 2^53; use one that is, or bits",
              input.name, spell_number(literal), name_of(input.dtype));
    }
  }
  if (rule.indexing == Indexing::distinct || rule.indexing == Indexing::offsets) {
    validate_sequence(input, rule);
  } else if (rule.content == Content::index) {
    validate_indices(input, rule, classes_of(test, input));
  } else {
    require(values.pattern != Pattern::indices && values.pattern < Pattern::distinct,
            "{} holds no indices; use integers(a,b)", input.name);
  }
}

void validate_storage(const Operand& operand, bool written) {
  const Layout& layout = operand.layout;
  const std::size_t rank = operand.shape.size();
  const auto negative = [](std::int64_t number) { return number < 0; };
  require(rank <= max_rank, "{} has rank {}; the most is {}", operand.name, rank, max_rank);
  require(std::ranges::none_of(operand.shape, negative), "{} has a negative extent", operand.name);
  for (const Shape* list : {&layout.order, &layout.step, &layout.pad}) {
    require(list->empty() || list->size() == rank,
            "{} has rank {}; give its order, step and pad one entry for each axis", operand.name,
            rank);
  }
  Shape axes(layout.order.size());
  std::iota(axes.begin(), axes.end(), 0);
  require(std::ranges::is_permutation(layout.order, axes),
          "{}.order must name each axis from 0 to {} once", operand.name, rank - 1);
  require(layout.offset >= 0 && std::ranges::none_of(layout.pad, negative),
          "{}.offset and {}.pad cannot be negative", operand.name, operand.name);
  require(!written || std::ranges::count(layout.step, 0) == 0,
          "{} is written, so its elements cannot share memory; use no step of 0", operand.name);
  checked_sum(storage_of(operand.shape, layout).span, layout.offset);
  contiguous_strides(operand.shape);
}

void validate_axes(const Case& test, const Signature& signature) {
  const Shape& shape = test.inputs.front().shape;
  if (signature.axis == AxisRule::none) {
    require(test.axes.empty(), "{} has no axis; leave it out", test.op);
    return;
  }
  require(!shape.empty(), "{} works along an axis, which a scalar lacks; use the shape 1", test.op);
  require(!test.axes.empty() && test.axes.front() >= 0 && test.axes.back() < rank_of(shape),
          "the shape {} has no such axis; use one from {} to {}", to_string(shape), -rank_of(shape),
          rank_of(shape) - 1);
  require(std::ranges::adjacent_find(test.axes, std::greater_equal<>()) == test.axes.end(),
          "an axis is named twice");
  require(test.axes.size() == 1 || signature.axis == AxisRule::several, "{} takes one axis",
          test.op);
  require(signature.axis != AxisRule::last || test.axes.front() == rank_of(shape) - 1,
          "{} works over the last axis; leave axis out", test.op);
  require(!signature.needs_terms || line_length(test, test.inputs.front()) > 0,
          "{} has no value over an axis of length 0", test.op);
}

void validate_dtype(const Case& test, const Operand& operand, const OperandSignature& rule,
                    const Signature& signature) {
  const Content content = rule.content;
  if (content == Content::index) {
    const bool fits = classes_of(test, operand) <= 1LL << 31;
    require(operand.dtype == Dtype::i64 || (operand.dtype == Dtype::i32 && fits),
            "{} cannot be {}; use i64, or i32 for up to 2^31 positions", operand.name,
            name_of(operand.dtype));
    return;
  }
  if (content == Content::mask) {
    require(operand.dtype == Dtype::u8 || operand.dtype == Dtype::i8,
            "{} is a mask and cannot be {}; use u8 or i8", operand.name, name_of(operand.dtype));
    return;
  }
  require(rule.coding == Coding::none || operand.dtype == Dtype::u8,
          "{} holds the bytes of {}, and cannot be {}; use u8", operand.name, name_of(rule.coding),
          name_of(operand.dtype));
  const bool follows_the_case = signature.takes_integers && is_integer(test.dtype());
  require(is_integer(operand.dtype) == (content == Content::integer || follows_the_case),
          "{} is {} in a case of {}; integers and floats do not mix", operand.name,
          name_of(operand.dtype), name_of(test.dtype()));
}

void validate_in_place(const Case& test, const Signature& signature) {
  const auto input = std::ranges::find(test.inputs, test.in_place, &Operand::name);
  const Operand& output = test.outputs.front();
  require(input != test.inputs.end() && input->shape == output.shape &&
              input->dtype == output.dtype && input->layout == output.layout,
          "inplace={} must name an input with the shape and dtype of {}", test.in_place,
          output.name);
  require(corresponds_to_output(signature.inputs[input - test.inputs.begin()], signature),
          "the elements of {} are not those of {} one for one; name another input in inplace=",
          test.in_place, output.name);
}

}  // namespace

void validate(const Case& test, const Signature& signature) {
  if (const OperandSignature& first = signature.inputs.front(); !first.dtype_of.empty()) {
    const Dtype own = default_dtype(first, test);
    require(own == test.dtype(), "{} is {} in {}, so a case cannot be {}; use {}", first.name,
            first.dtype_of, test.op, name_of(test.dtype()), name_of(own));
  } else {
    require(signature.takes_integers || !is_integer(test.dtype()),
            "{} is not defined for {}; use a floating-point dtype", test.op, name_of(test.dtype()));
  }
  validate_axes(test, signature);
  validate_dimensions(test, signature);
  validate_products(test, signature);
  require(!test.inputs.front().shape.empty() ||
              find_attribute(test, signature, AttributeKind::permutation) == nullptr,
          "{} moves axes, which a scalar lacks; use the shape 1", test.op);
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    validate_storage(test.inputs[i], false);
    validate_dtype(test, test.inputs[i], signature.inputs[i], signature);
    validate_values(test, test.inputs[i], signature.inputs[i]);
  }
  for (std::size_t i = 0; i < test.outputs.size(); ++i) {
    validate_storage(test.outputs[i], true);
    if (!signature.converts) {
      validate_dtype(test, test.outputs[i], signature.outputs[i], signature);
    }
  }
  if (!test.in_place.empty()) {
    validate_in_place(test, signature);
  }
}

}  // namespace ulpfuzz
