#include "harness/supervisor/cases/imports/workloads.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/case/products.hpp"
#include "core/util/errors.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

/// An op's name has underscores where its definition's has other marks.
std::string letters_and_digits(std::string_view name) {
  std::string kept = lower_case(name);
  std::erase_if(kept, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return kept;
}

/// The op of a problem has its definition's name after `problem_`, cut to the longest name.
bool is_of(const Workload& workload, const Signature& signature) {
  constexpr std::size_t longest_name = 64;
  const std::string own = letters_and_digits(signature.name);
  const std::string wanted = "problem" + workload.definition;
  return workload.definition.empty() || own == workload.definition || own == wanted ||
         (signature.name.size() == longest_name && wanted.starts_with(own));
}

}  // namespace

std::optional<Workload> parse_workload(std::string_view line) {
  const auto whole = nlohmann::json::parse(line, nullptr, false);
  const nlohmann::json& own = whole.contains("workload") ? whole["workload"] : whole;
  if (!own.contains("axes")) {
    return std::nullopt;
  }
  Workload workload;
  if (whole.contains("definition") && whole["definition"].is_string()) {
    workload.definition = letters_and_digits(whole["definition"].get<std::string>());
  }
  for (const auto& [name, extent] : own["axes"].items()) {
    if (!extent.is_number_unsigned() || extent > max_size) {
      throw UsageError(
          fmt::format("the axis {} needs a whole number from 0 to 2^48", shortened(name)));
    }
    workload.axes[lower_case(name)] = extent;
  }
  const nlohmann::json inputs = own.value("inputs", nlohmann::json::object());
  for (const auto& [name, input] : inputs.items()) {
    if (!input.contains("value")) {
      continue;
    }
    const nlohmann::json& value = input["value"];
    if (!value.is_number() && !value.is_boolean()) {
      throw UsageError(fmt::format("the scalar {} needs a number, true or false", shortened(name)));
    }
    workload.scalars[lower_case(name)] =
        value.is_boolean() ? (value.get<bool>() ? 1 : 0) : value.get<double>();
  }
  return workload;
}

std::optional<std::string> line_of(const Workload& workload, const TargetInfo& target,
                                   const Signature& signature) {
  if (!signature.strict_axes || !is_of(workload, signature)) {
    return std::nullopt;
  }
  Case test = smallest_case(signature, dtypes_of(target).front());
  for (const char letter : letters_of(signature)) {
    const std::string& name = signature.dimension_names.at(letter - 'a');
    if (const auto axis = workload.axes.find(name); axis != workload.axes.end()) {
      set_named(test, signature, letter, axis->second);
    } else if (std::ranges::count(signature.products, letter, &DimensionProduct::letter) == 0) {
      return std::nullopt;
    }
  }
  for (std::size_t i = 0; i < test.attributes.size(); ++i) {
    if (const auto scalar = workload.scalars.find(test.attributes[i].name);
        scalar != workload.scalars.end()) {
      test.attributes[i] = parse_attribute(signature.attributes[i], spell_number(scalar->second));
    }
  }
  fit_products(test, signature, '*');
  derive_shapes(test, signature);
  return to_line(test, signature);
}

}  // namespace ulpfuzz
