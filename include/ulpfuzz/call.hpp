// What a C++ target is called with.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#if __cplusplus >= 202002L
#include <span>
#endif

#include <ulpfuzz/abi.h>
#include <ulpfuzz/dtype.hpp>

struct CUstream_st;

namespace ulpfuzz {

/// A target throws this for a case outside its domain. The case is skipped.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Like `std::bad_alloc`, which also skips the case, but with the reason.
class OutOfMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

#if __cplusplus >= 202002L
using Integers = std::span<const std::int64_t>;
#else
/// Stands in for `std::span` in C++17.
class Integers {
 public:
  Integers(const std::int64_t* data, std::size_t size) : data_(data), size_(size) {}

  [[nodiscard]] const std::int64_t* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const std::int64_t* begin() const { return data_; }
  [[nodiscard]] const std::int64_t* end() const { return data_ + size_; }
  [[nodiscard]] const std::int64_t& front() const { return data_[0]; }
  [[nodiscard]] const std::int64_t& back() const { return data_[size_ - 1]; }
  const std::int64_t& operator[](std::size_t i) const { return data_[i]; }

 private:
  const std::int64_t* data_;
  std::size_t size_;
};
#endif

class Tensor {
 public:
  explicit Tensor(const ulpfuzz_tensor& tensor) : tensor_(&tensor) {}

  [[nodiscard]] Dtype dtype() const { return static_cast<Dtype>(tensor_->dtype); }
  [[nodiscard]] int rank() const { return tensor_->rank; }
  [[nodiscard]] const ulpfuzz_tensor& raw() const { return *tensor_; }

  /// The element at index 0.
  template <class T = void>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(tensor_->data);
  }

  /// A negative axis counts from the last.
  [[nodiscard]] std::int64_t extent(int axis) const { return tensor_->shape[checked(axis)]; }
  /// In elements.
  [[nodiscard]] std::int64_t stride(int axis) const { return tensor_->strides[checked(axis)]; }

  /// The product of the extents from `first` up to, but without, `end`.
  [[nodiscard]] std::int64_t size(int first, int end) const {
    std::int64_t count = 1;
    for (int axis = first; axis < end; ++axis) {
      count *= extent(axis);
    }
    return count;
  }
  [[nodiscard]] std::int64_t size() const { return size(0, rank()); }

 private:
  [[nodiscard]] int checked(int axis) const {
    if (axis < -rank() || axis >= rank()) {
      throw std::out_of_range(std::string(tensor_->name) + " has no axis " + std::to_string(axis) +
                              "; set the domain's min_rank if the target needs one");
    }
    return axis < 0 ? axis + rank() : axis;
  }

  const ulpfuzz_tensor* tensor_;
};

class Call {
 public:
  explicit Call(const ulpfuzz_call& call) : call_(&call) {}

  /// Operands are in the order that `ulpfuzz list` gives.
  [[nodiscard]] Tensor input(int i = 0) const { return at(call_->inputs, call_->input_count, i); }
  [[nodiscard]] Tensor output(int i = 0) const {
    return at(call_->outputs, call_->output_count, i);
  }
  [[nodiscard]] Dtype dtype() const { return input().dtype(); }

  /// Attributes, by the names that `ulpfuzz list` gives. A window's have a height and a width.
  [[nodiscard]] double real(std::string_view name) const { return attribute(name, true).real; }
  [[nodiscard]] Integers integers(std::string_view name) const {
    const ulpfuzz_attribute& found = attribute(name, false);
    return {found.integers, static_cast<std::size_t>(found.integer_count)};
  }
  [[nodiscard]] std::int64_t integer(std::string_view name) const { return integers(name).front(); }

  /// Ascending. There are several only if the domain says `several_axes`.
  [[nodiscard]] Integers axes() const { return integers("axis"); }
  [[nodiscard]] int axis() const { return static_cast<int>(axes().front()); }

  /// The place, in the declaration's list, of the variant to run.
  [[nodiscard]] int variant() const { return call_->variant; }

  /// The cudaStream_t to work on, which can differ from call to call. Now and then the inputs
  /// arrive late there, so that work on another stream is too early.
  [[nodiscard]] CUstream_st* stream() const { return static_cast<CUstream_st*>(call_->stream); }

  /// Device memory that is fenced, starts poisoned, and lasts until the call's work is done.
  template <class T>
  [[nodiscard]] T* workspace(std::int64_t count) const {
    void* const memory = host().workspace(host().context, count * std::int64_t{sizeof(T)});
    if (memory == nullptr) {
      throw std::bad_alloc();
    }
    return static_cast<T*>(memory);
  }

  [[nodiscard]] const ulpfuzz_host& host() const { return *call_->host; }
  [[nodiscard]] const ulpfuzz_call& raw() const { return *call_; }

 private:
  [[nodiscard]] const ulpfuzz_attribute& attribute(std::string_view name, bool real) const {
    for (int i = 0; i < call_->attribute_count; ++i) {
      const ulpfuzz_attribute& one = *call_->attributes[i];
      if (one.name == name && (one.integer_count == 0) == real) {
        return one;
      }
    }
    throw std::out_of_range(std::string("this op has no ") + (real ? "real" : "integer") +
                            " attribute " + std::string(name) + "; `ulpfuzz list` names them");
  }

  static Tensor at(const ulpfuzz_tensor* const* tensors, int count, int i) {
    if (i < 0 || i >= count) {
      throw std::out_of_range("this op has no such operand; `ulpfuzz list` names them");
    }
    return Tensor(*tensors[i]);
  }

  const ulpfuzz_call* call_;
};

}  // namespace ulpfuzz
