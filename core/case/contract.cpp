#include "core/case/contract.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/errors.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

/// Keeps NaN out of the elements that lie past a length, or outside a page table.
constexpr std::string_view finite_unused = "unused=finite";

double least_of(const OperandSignature& rule) {
  const bool is_signed = rule.content != Content::positive && rule.content != Content::probability;
  return is_signed ? rule.values.least : 0;
}

double most_of(const OperandSignature& rule) {
  return rule.content == Content::probability ? 1 : rule.values.most;
}

/// Reads words such as `ordinary` for every input, and `x=-1..1` for one.
std::vector<ValueRange> read_values(const std::vector<std::string>& words,
                                    const Signature& signature) {
  std::vector<std::string> inputs(signature.inputs.size());
  std::ranges::transform(signature.inputs, inputs.begin(), &OperandSignature::name);
  std::vector<ValueRange> ranges;
  for (const std::string& word : words) {
    if (word == finite_unused) {
      continue;
    }
    const std::vector<std::string_view> parts = split(word, "=");
    if (parts.size() > 1 && std::ranges::count(inputs, parts.front()) == 0) {
      throw UsageError("values: " + unknown_name("input", parts.front(), inputs));
    }
    ranges.resize(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const OperandSignature& rule = signature.inputs[i];
      if ((!is_discrete(rule.content) || rule.coding == Coding::f8e8m0) &&
          (parts.size() == 1 || inputs[i] == parts.front())) {
        ranges[i] = parse_value_range(parts.back());
        if (ranges[i].most < least_of(rule) || ranges[i].least > most_of(rule)) {
          throw UsageError(fmt::format(
              "values: the op takes {} only from {} to {}; give a range that meets those",
              inputs[i], least_of(rule), most_of(rule)));
        }
      }
    }
  }
  return ranges;
}

/// The least and the greatest product of these dimensions within `dims`.
std::pair<double, double> products_within(const std::vector<ExtentSet>& dims,
                                          std::string_view letters, double factor) {
  std::pair ends(factor, factor);
  for (const char letter : letters) {
    const auto set = std::ranges::find(dims, letter - 'a', &ExtentSet::dimension);
    ends.first *= static_cast<double>(set == dims.end() ? 1 : set->at_most(0));
    ends.second *= static_cast<double>(set == dims.end() ? max_size : set->at_most(max_size));
  }
  return ends;
}

void require_room_for_distinct_indices(const std::vector<ExtentSet>& dims,
                                       const OperandSignature& rule) {
  const double factor =
      std::reduce(rule.factors.begin(), rule.factors.end(), 1.0, std::multiplies());
  const double count = products_within(dims, rule.dimensions, factor).first;
  const double bound = products_within(dims, rule.classes.letters, rule.classes.factor).second;
  if (count > bound) {
    throw UsageError(fmt::format(
        "dims: {} would hold at least {} distinct indices below at most {}; allow a larger bound",
        rule.name, count, bound));
  }
}

}  // namespace

void read_contract(const std::vector<std::string>& values, const std::vector<std::string>& dims,
                   const Signature& signature, TargetInfo& info) {
  info.values = read_values(values, signature);
  info.needs_finite_unused = std::ranges::count(values, finite_unused) > 0;
  std::vector<std::string> parts;
  if (!values.empty()) {
    parts.push_back(fmt::format("the values {}", fmt::join(values, ", ")));
  }
  for (const std::string& word : dims) {
    try {
      info.dims.push_back(parse_extent_set(word, signature));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("dims: {}", error.what()));
    }
    parts.push_back(word);
  }
  for (const OperandSignature& rule : signature.inputs) {
    if (rule.indexing == Indexing::distinct) {
      require_room_for_distinct_indices(info.dims, rule);
    }
  }
  if (!info.dims.empty() && info.domain.multiple_of > 1) {
    throw UsageError("it has both dims and multiple_of; put the multiples in dims");
  }
  info.contract = fmt::format("{}", fmt::join(parts, " and "));
}

}  // namespace ulpfuzz
