#include "python/bridge/tensors.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include "core/util/text.hpp"
#include "harness/worker/worker.hpp"

namespace ulpfuzz::python {
namespace {

using Code = nb::dlpack::dtype_code;

/// In the order of `Dtype`.
constexpr std::array<Code, all_dtypes.size()> codes = {
    Code::Float,       Code::Float, Code::Float, Code::Bfloat, Code::Float8_E4M3FN,
    Code::Float8_E5M2, Code::Int,   Code::UInt,  Code::Int,    Code::Int};

nb::dlpack::dtype in_dlpack(Code code, Dtype dtype) {
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * bytes_of(dtype)), 1};
}

nb::dlpack::dtype in_dlpack(Dtype dtype) {
  return in_dlpack(codes.at(static_cast<std::size_t>(dtype)), dtype);
}

/// With no framework, it gives a bare capsule.
template <class... Framework>
nb::object exported(const Operand& operand, nb::dlpack::dtype dtype) {
  const std::vector<std::size_t> shape(operand.shape.begin(), operand.shape.end());
  return nb::ndarray<Framework...>(operand.data, shape.size(), shape.data(), nb::handle(),
                                   operand.strides.data(), dtype, operand.place.type,
                                   operand.place.ordinal)
      .cast(nb::rv_policy::reference);
}

nb::tuple tuple_of(const Shape& numbers) {
  nb::list list;
  for (const std::int64_t number : numbers) {
    list.append(number);
  }
  return nb::tuple(list);
}

/// Strides count modulo 2^64 bytes, as addresses do. CuPy 14.2 leans on that for negative ones.
Shape strides_of(const Result& result) {
  Shape strides(result.ndim());
  const std::uint64_t width = result.itemsize();
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    strides[axis] = static_cast<std::int64_t>(result.stride(axis) * width) / std::int64_t(width);
  }
  return strides;
}

/// DLPack has the producer see to it that the consumer's stream finds the data ready. There, -1
/// asks for no ordering, and 1 is the default stream.
void order_after_inputs(const nb::object& stream) {
  std::intptr_t number = 0;
  if (!nb::try_cast(stream, number)) {
    make_inputs_ready_for(std::nullopt);
  } else if (number != -1) {
    make_inputs_ready_for(reinterpret_cast<void*>(number == 1 ? 0 : number));
  }
}

std::string spell(Place place) {
  if (place.type == nb::device::cuda::value) {
    return fmt::format("cuda:{}", place.ordinal);
  }
  return place.type == nb::device::cpu::value ? "cpu"
                                              : fmt::format("DLPack's device type {}", place.type);
}

}  // namespace

Place place_of(const std::string& device) {
  const std::vector<std::string_view> parts = split(device, ":");
  return parts.size() < 2
             ? Place{}
             : Place{nb::device::cuda::value, static_cast<int>(parse_integer(parts[1]))};
}

Operand::Operand(const ulpfuzz_tensor& tensor, Place where)
    : dtype(static_cast<Dtype>(tensor.dtype)),
      shape(tensor.shape, tensor.shape + tensor.rank),
      strides(tensor.strides, tensor.strides + tensor.rank),
      data(element_count(shape) == 0 ? nullptr : tensor.data),
      place(where) {}

void bind_operand(nb::module_& module) {
  nb::class_<Operand>(module, "Operand")
      .def_prop_ro("dtype", [](const Operand& self) { return name_of(self.dtype); })
      .def_prop_ro("itemsize", [](const Operand& self) { return bytes_of(self.dtype); })
      .def_prop_ro("shape", [](const Operand& self) { return tuple_of(self.shape); })
      .def_prop_ro("strides", [](const Operand& self) { return tuple_of(self.strides); })
      .def_prop_ro("ndim", [](const Operand& self) { return self.shape.size(); })
      .def_prop_ro("size", [](const Operand& self) { return element_count(self.shape); })
      .def_prop_ro("address",
                   [](const Operand& self) { return reinterpret_cast<std::uintptr_t>(self.data); })
      .def("bits",
           [](const Operand& self) {
             return exported<nb::array_api>(self, in_dlpack(Code::UInt, self.dtype));
           })
      .def("capsule", [](const Operand& self) { return exported<>(self, in_dlpack(self.dtype)); })
      .def("__dlpack_device__",
           [](const Operand& self) { return std::pair(self.place.type, self.place.ordinal); })
      .def("__dlpack__", [](const Operand& self, const nb::kwargs& options) {
        order_after_inputs(options.contains("stream") ? nb::object(options["stream"]) : nb::none());
        return exported<nb::array_api>(self, in_dlpack(self.dtype)).attr("__dlpack__")(**options);
      });
}

void deliver(const Call& call, int number, const Result& result, std::optional<Dtype> dtype,
             Place place) {
  const char* const name = call.output(number).raw().name;
  if (const Place where{result.device_type(), result.device_id()};
      where.type != place.type ||
      (place.type == nb::device::cuda::value && where.ordinal != place.ordinal)) {
    throw std::runtime_error(
        fmt::format("{} is on {}, but should be on {}", name, spell(where), spell(place)));
  }
  const auto* const known =
      std::ranges::find_if(all_dtypes, [&](Dtype one) { return in_dlpack(one) == result.dtype(); });
  if (!dtype && known == all_dtypes.end()) {
    throw std::runtime_error(fmt::format(
        "{} has a dtype of {} bits with DLPack's code {}, but should have {}", name,
        result.dtype().bits, result.dtype().code, name_of(call.output(number).dtype())));
  }
  const Shape strides = strides_of(result);
  const ulpfuzz_tensor tensor = {.size = sizeof tensor,
                                 .dtype = static_cast<std::int32_t>(dtype ? *dtype : *known),
                                 .role = ULPFUZZ_ROLE_OUT,
                                 .rank = static_cast<std::int32_t>(result.ndim()),
                                 .name = name,
                                 .data = const_cast<void*>(result.data()),
                                 .shape = result.shape_ptr(),
                                 .strides = strides.data()};
  call.host().deliver(call.host().context, number, &tensor);
}

}  // namespace ulpfuzz::python
