// Tensors to and from Python, by DLPack and with no copy.
#pragma once

#include <optional>
#include <string>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <ulpfuzz/call.hpp>
#include <ulpfuzz/shape.hpp>

namespace ulpfuzz::python {

namespace nb = nanobind;

/// As DLPack numbers it.
struct Place {
  int type = nb::device::cpu::value;
  int ordinal = 0;
};

/// `cpu` or `cuda:N`
Place place_of(const std::string& device);

/// A copy of a tensor's description, since Python may keep it.
struct Operand {
  Operand(const ulpfuzz_tensor& tensor, Place where);

  Dtype dtype;
  Shape shape;
  Shape strides;
  void* data;  ///< Null if it is empty, as frameworks have it.
  Place place;
};

void bind_operand(nb::module_& module);

using Result = nb::ndarray<nb::ro>;

/// `dtype` stands for the result's own, where DLPack could carry only its bits. Throws
/// std::runtime_error if it is on another device, or of a dtype that no op has.
void deliver(const Call& call, int number, const Result& result, std::optional<Dtype> dtype,
             Place place);

}  // namespace ulpfuzz::python
