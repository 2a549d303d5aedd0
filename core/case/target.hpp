// What a target says of itself, as the harness holds it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <ulpfuzz/budget.hpp>
#include <ulpfuzz/domain.hpp>

#include "core/case/extent_set.hpp"

namespace ulpfuzz {

/// One dtype for each operand: the inputs, then the outputs. The first is the case's dtype.
using Typing = std::vector<Dtype>;

struct TargetInfo {
  std::string name;  ///< `op/implementation`
  std::string op;
  std::string plugin;  ///< As the user named it.
  std::string device;  ///< `cuda` or `cpu`: what the plugin was built for.
  std::vector<Typing> typings;
  Domain domain;
  Budget budget;
  std::vector<std::string> variants;
  std::int32_t max_shapes = 0;  ///< 0 sets no limit.
  bool compiles = false;        ///< The first call of each shape may compile or autotune.
  std::int32_t wave_width = 0;  ///< That it was built for on the cpu device; 0 for any.
  std::string tags;
  bool own_outputs = false;                   ///< It allocates them, and so chooses their layout.
  std::vector<std::string> optional_outputs;  ///< Each a name, or `name:dtype`.
  std::vector<std::string> fixed;             ///< Each an attribute's name, or `name=value`.
  std::vector<std::string> overwrites;        ///< Inputs that it may destroy, or return as outputs.
  bool default_stream = false;                ///< It works on the default stream on purpose.
  bool lasting_outputs = false;               ///< Its own outputs stay valid through later calls.
  bool immutable_outputs = false;             ///< Nobody can write to its own outputs.
  /// By the name of a dtype, why this machine or its libraries cannot run the target in that dtype.
  std::map<std::string, std::string> unavailable;
  std::vector<ValueRange> values;  ///< What it takes in each input. Empty if it takes anything.
  std::vector<ExtentSet> dims;
  std::string contract;              ///< Its `values` and `dims`, as it declared them.
  bool needs_finite_unused = false;  ///< It may read the elements that its op does not use.
};

/// The op's signature, with its inputs' values narrowed to those that the target takes.
Signature within_contract(Signature signature, const TargetInfo& target);

/// Appends the target's optional outputs. Throws UsageError if the op has no such one.
Case with_optional_outputs(Case test, const TargetInfo& target, const Signature& signature);

/// Whether an optional output holds indices in 32 bits.
bool has_narrow_indices(const TargetInfo& target);

/// The values that the target's fixed attributes have in a case of this shape. Throws UsageError.
std::vector<Attribute> fixed_attributes(const TargetInfo& target, const Case& test,
                                        const Signature& signature);

/// The dtypes that the target's cases can have, each once, in the order declared.
std::vector<Dtype> dtypes_of(const TargetInfo& target);

/// `device` is `cuda` or `cpu`.
inline bool runs_on(const TargetInfo& target, const std::string& device, int wave_width) {
  return target.device == device && (target.wave_width == 0 || target.wave_width == wave_width);
}

Typing typing_of(const Case& test);

/// What the case has that the target does not take, or nothing if it is within the domain.
std::optional<std::string> outside_domain(const TargetInfo& target, const Case& test,
                                          const Signature& signature);

}  // namespace ulpfuzz
