// ulpfuzz._bridge: makes a Python process a worker. _bridge.pyi describes it.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/util/errors.hpp"
#include "core/util/text.hpp"
#include "harness/worker/worker.hpp"
#include "python/bridge/numpy_allocator.hpp"
#include "python/bridge/targets.hpp"

namespace ulpfuzz::python {
namespace {

Place worker_place;

/// Each op as the fields of an `Op` in _caller.py.
nb::dict described(const std::vector<Signature>& signatures) {
  const auto names = [](const auto& rules) {
    nb::list list;
    for (const auto& rule : rules) {
      list.append(rule.name);
    }
    return list;
  };
  nb::dict ops;
  for (const Signature& op : signatures) {
    nb::list attributes = names(op.attributes);
    if (op.axis == AxisRule::one || op.axis == AxisRule::several) {
      attributes.insert(0, "axis");
    }
    nb::list sequences;
    for (const AttributeSignature& rule : op.attributes) {
      if (rule.kind >= AttributeKind::kernel && rule.kind != AttributeKind::groups &&
          rule.kind != AttributeKind::choice && !is_real(rule.kind)) {
        sequences.append(rule.name);
      }
    }
    nb::list flags;
    for (const AttributeSignature& rule : op.attributes) {
      if (rule.kind == AttributeKind::flag_off || rule.kind == AttributeKind::flag_on) {
        flags.append(rule.name);
      }
    }
    nb::dict discrete;
    nb::dict codings;
    for (const auto* rules : {&op.inputs, &op.outputs}) {
      for (const OperandSignature& rule : *rules) {
        if (is_discrete(rule.content)) {
          discrete[rule.name.c_str()] = std::string(name_of(rule.content));
        }
        if (rule.coding != Coding::none) {
          codings[rule.name.c_str()] = std::string(name_of(rule.coding));
        }
      }
    }
    ops[op.name.c_str()] = nb::make_tuple(
        names(op.inputs), names(op.outputs), attributes, sequences, flags,
        op.axis == AxisRule::several, op.converts, op.outputs.front().shape == ShapeRule::free,
        discrete, codings,
        op.inputs.front().coding == Coding::none ? op.inputs.front().dtype_of : "u8");
  }
  return ops;
}

/// `trace` takes each input's shape and dtype, the attributes, and a function that reads an
/// input. It returns an `Answer` of tracing.py.
Trace traced_by(nb::handle trace, const Case& test) {
  const nb::gil_scoped_acquire lock;
  nb::list inputs;
  for (const ulpfuzz::Operand& input : test.inputs) {
    inputs.append(
        nb::make_tuple(nb::tuple(nb::cast(input.shape)), std::string(name_of(input.dtype))));
  }
  nb::dict attributes;
  if (!test.axes.empty()) {
    attributes["axis"] = nb::cast(test.axes);
  }
  for (const Attribute& one : test.attributes) {
    attributes[one.name.c_str()] =
        one.integers.empty() ? nb::cast(one.real) : nb::cast(one.integers);
  }
  const nb::object answer = trace(
      inputs, attributes, nb::cpp_function([&test](int i) { return values_of_input(test, i); }));
  if (const auto error = nb::cast<std::string>(answer[2]); !error.empty()) {
    throw UsageError(error);
  }
  return {nb::cast<std::string>(answer[0]), nb::cast<std::string>(answer[1]),
          nb::cast<bool>(answer[3])};
}

/// Each is a text, and a tracer or None.
std::vector<Definition> definitions_of(const nb::list& pairs) {
  std::vector<Definition> definitions;
  for (const nb::handle pair : pairs) {
    Definition& definition = definitions.emplace_back(Definition{nb::cast<std::string>(pair[0])});
    if (nb::object trace = pair[1]; !trace.is_none()) {
      definition.trace = [kept = trace.release()](const Case& test) {
        return traced_by(kept, test);
      };
    }
  }
  return definitions;
}

void serve(const nb::callable& load) {
  const nb::gil_scoped_release unlocked;
  serve_supervisor([&load](const PythonRequest& request) -> const ulpfuzz_plugin& {
    const nb::gil_scoped_acquire lock;
    worker_place = place_of(request.device);
    const nb::object answer = load(request.plugin, request.device, request.fenced);
    if (nb::isinstance<nb::str>(answer)) {
      throw UsageError(nb::cast<std::string>(answer));
    }
    return plugin_of(answer, worker_place);
  });
}

}  // namespace
}  // namespace ulpfuzz::python

// PyTorch looks these two up by name. It takes no null for an answer, but passes exceptions on.
extern "C" {
#pragma GCC visibility push(default)

void* ulpfuzz_torch_allocate(std::size_t bytes, int device, void* /*stream*/) {
  using namespace ulpfuzz;
  if (device != python::worker_place.ordinal) {
    throw std::runtime_error("ulpfuzz's pluggable allocator does not support a second GPU");
  }
  return allocate_for_framework(static_cast<std::int64_t>(bytes));
}

void ulpfuzz_torch_release(void* address) { ulpfuzz::release_for_framework(address); }

#pragma GCC visibility pop
}

NB_MODULE(_bridge, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  using namespace ulpfuzz;
  python::bind_operand(module);
  module.def("serve", python::serve);
  module.def("define_ops", [](const nanobind::list& pairs) -> nanobind::object {
    try {
      return python::described(define_ops(python::definitions_of(pairs)));
    } catch (const UsageError& error) {
      return nanobind::str(error.what());
    }
  });
  module.def("dtype_name", [](const std::string& spelling) {
    try {
      return std::string(name_of(parse_dtype(spelling)));
    } catch (const UsageError& error) {
      throw nanobind::value_error(error.what());
    }
  });
  module.def("note_loaded_file",
             [](const nanobind::bytes& path) { note_loaded_file({path.c_str(), path.size()}); });
  module.def("allocate", [](std::int64_t bytes) {
    return reinterpret_cast<std::uintptr_t>(allocate_for_framework(bytes));
  });
  module.def("release", [](std::uintptr_t address) {
    release_for_framework(reinterpret_cast<void*>(address));
  });
  module.def("fenced_numpy_handler", python::fenced_numpy_handler);
  module.def("set_numpy_handler", python::set_numpy_handler);
}
