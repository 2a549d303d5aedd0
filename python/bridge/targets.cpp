#include "python/bridge/targets.hpp"

#include <deque>
#include <map>
#include <memory>

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <ulpfuzz/plugin.hpp>

#include "core/util/text.hpp"

namespace ulpfuzz::python {
namespace {

/// Sets `member` if the dictionary has the key.
template <class Member>
void read(const nb::dict& settings, const char* key, Member& member) {
  if (!settings.contains(key)) {
    return;
  }
  if constexpr (std::is_enum_v<Member>) {
    member = parse_name<Member>(key, nb::cast<std::string>(settings[key]));
  } else if (!nb::try_cast(settings[key], member)) {
    throw UsageError(std::string(key) + " is out of range");
  }
}

Domain domain_of(const nb::dict& settings) {
  Domain domain;
  read(settings, "min_rank", domain.min_rank);
  read(settings, "max_rank", domain.max_rank);
  read(settings, "multiple_of", domain.multiple_of);
  read(settings, "max_elements", domain.max_elements);
  read(settings, "last_axis_only", domain.last_axis_only);
  read(settings, "same_shapes_only", domain.same_shapes_only);
  read(settings, "several_axes", domain.several_axes);
  read(settings, "strides", domain.strides);
  read(settings, "negative_strides", domain.negative_strides);
  read(settings, "offsets", domain.offsets);
  read(settings, "empty", domain.empty);
  read(settings, "in_place", domain.in_place);
  read(settings, "alignment", domain.alignment);
  return domain;
}

Budget budget_of(const nb::dict& settings) {
  Budget budget;
  read(settings, "ulps", budget.ulps);
  read(settings, "slack", budget.slack);
  read(settings, "growth", budget.growth);
  read(settings, "steps", budget.steps);
  read(settings, "narrow", budget.narrow);
  read(settings, "max_ulp", budget.max_ulp);
  read(settings, "max_rel", budget.max_rel);
  read(settings, "max_abs", budget.max_abs);
  read(settings, "flush_subnormals", budget.flush_subnormals);
  read(settings, "full_range", budget.full_range);
  read(settings, "signed_zeros", budget.signed_zeros);
  read(settings, "deterministic", budget.deterministic);
  read(settings, "first_of_ties", budget.first_of_ties);
  read(settings, "stochastic", budget.stochastic);
  return budget;
}

/// A `Caller` of _caller.py as a target. None is ever destroyed.
class PythonTarget {
 public:
  PythonTarget(nb::object caller, Place place)
      : caller_(std::move(caller)),
        place_(place),
        target_(declaration(), [this](const Call& call) { run(call); }) {}

 private:
  template <class T>
  [[nodiscard]] T get(const char* name) const {
    return nb::cast<T>(caller_.attr(name));
  }

  Declaration declaration() {
    Declaration declaration{
        .name = get<std::string>("name"),
        .domain = domain_of(get<nb::dict>("domain")),
        .budget = budget_of(get<nb::dict>("budget")),
        .device = get<std::string>("device") == "cuda" ? ULPFUZZ_DEVICE_CUDA : ULPFUZZ_DEVICE_CPU,
        .variants = get<std::vector<std::string>>("variants"),
        .max_shapes = get<std::int32_t>("max_shapes"),
        .compiles = get<bool>("compiles"),
        .optional_outputs = get<std::vector<std::string>>("optional_outputs"),
        .fixed = get<std::string>("fixed"),
        .overwrites = get<std::vector<std::string>>("overwrites"),
        .default_stream = get<bool>("default_stream"),
        .lasting_outputs = get<bool>("lasting_outputs"),
        .immutable_outputs = get<bool>("immutable_outputs"),
        .values = get<std::string>("values"),
        .dims = get<std::string>("dims")};
    using Typing = std::tuple<std::string, std::map<std::string, std::string>, std::string>;
    for (const auto& [dtype, exceptions, unavailable] : get<std::vector<Typing>>("typings")) {
      Mix& mix = declaration.mixes.emplace_back(Mix{parse_dtype(dtype), {}, unavailable});
      for (const auto& [name, own] : exceptions) {
        mix.operands.emplace_back(operand_names_.emplace_back(name).c_str(), parse_dtype(own));
      }
    }
    if (get<bool>("has_predicate")) {
      declaration.accepts = [this](const Call& call) {
        const nb::gil_scoped_acquire lock;
        return nb::cast<bool>(invoke("offer", call));
      };
    }
    if (get<bool>("own_outputs")) {
      declaration.release_outputs = [this] {
        const nb::gil_scoped_acquire lock;
        results_.clear();
        caller_.attr("release")();
      };
    }
    return declaration;
  }

  /// The method gives a `Trouble` instead of raising it, so that no traceback keeps tensors alive.
  template <class... More>
  nb::object invoke(const char* method, const Call& call, More... more) const {
    const ulpfuzz_call& raw = call.raw();
    nb::list operands;
    for (int i = 0; i < raw.input_count + raw.output_count; ++i) {
      operands.append(Operand(
          i < raw.input_count ? *raw.inputs[i] : *raw.outputs[i - raw.input_count], place_));
    }
    nb::dict attributes;
    for (const ulpfuzz_attribute* one : std::span(raw.attributes, raw.attribute_count)) {
      attributes[one->name] =
          one->integer_count == 0
              ? nb::cast(one->real)
              : nb::cast(Shape(one->integers, one->integers + one->integer_count));
    }
    nb::object answer = caller_.attr(method)(operands, attributes, call.variant(), more...);
    if (nb::isinstance<nb::list>(answer) || !nb::hasattr(answer, "reason")) {
      return answer;
    }
    const auto kind = nb::cast<std::string>(answer.attr("kind"));
    const auto reason = nb::cast<std::string>(answer.attr("reason"));
    if (kind == "declined") {
      throw Declined(reason);
    }
    if (kind == "again") {
      throw detail::CallAgain(reason);
    }
    if (kind == "memory") {
      throw OutOfMemory(reason);
    }
    throw std::runtime_error(reason);
  }

  void run(const Call& call) {
    const nb::gil_scoped_acquire lock;
    int number = 0;
    for (const nb::handle pair :
         invoke("run", call, reinterpret_cast<std::uintptr_t>(call.stream()))) {
      if (!nb::try_cast(pair[0], results_.emplace_back(), false)) {
        throw std::runtime_error("what the target returned does not cross by DLPack");
      }
      const auto dtype = nb::cast<std::optional<std::string>>(pair[1]);
      deliver(call, number++, results_.back(),
              dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt, place_);
    }
    call.host().explain(call.host().context, get<std::string>("remark").c_str());
  }

  nb::object caller_;
  Place place_;
  std::deque<std::string> operand_names_;
  std::vector<Result> results_;
  Target target_;
};

struct PythonPlugin {
  nb::object source;
  std::deque<PythonTarget> owners;
  std::vector<const ulpfuzz_target*> targets;
  std::string versions;
  ulpfuzz_plugin plugin{};
};

}  // namespace

const ulpfuzz_plugin& plugin_of(const nb::object& plugin, Place place) {
  static auto& made = *new std::map<const PyObject*, PythonPlugin>();
  PythonPlugin& stored = made[plugin.ptr()];
  if (stored.source.is_valid()) {
    return stored.plugin;
  }
  stored.source = plugin;
  for (const nb::handle caller : plugin.attr("callers")) {
    try {
      stored.owners.emplace_back(nb::borrow(caller), place);
    } catch (const UsageError& error) {
      throw UsageError(nb::cast<std::string>(caller.attr("origin")) + ": " + error.what());
    }
    stored.targets.push_back(detail::registry().targets.back());
  }
  stored.versions = nb::cast<std::string>(plugin.attr("versions"));
  stored.plugin = {ULPFUZZ_ABI_VERSION, sizeof(ulpfuzz_plugin),
                   static_cast<std::int32_t>(stored.targets.size()), stored.targets.data(),
                   stored.versions.c_str()};
  return stored.plugin;
}

}  // namespace ulpfuzz::python
