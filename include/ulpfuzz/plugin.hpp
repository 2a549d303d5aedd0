// Declaring targets in C++. A plugin is a shared library with one `Target` for each:
//
//     const ulpfuzz::Target mine({.name = "exp/mine", .dtypes = {ulpfuzz::Dtype::f32}},
//                                [](const ulpfuzz::Call& call) { ... });
//
// This header and all that it includes are header-only, and compile as C++17 and under nvcc.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <ulpfuzz/abi_convert.hpp>
#include <ulpfuzz/call.hpp>

#ifndef __CUDACC__
#include <ulpfuzz/host_checks.hpp>
#ifdef ULPFUZZ_INTERLEAVE
#include <ulpfuzz/host_interleaving.hpp>
#endif
#endif

namespace ulpfuzz {

inline const std::vector<Dtype> float_dtypes = {Dtype::f64,  Dtype::f32,    Dtype::f16,
                                                Dtype::bf16, Dtype::f8e4m3, Dtype::f8e5m2};
inline const std::vector<Dtype> every_dtype = {all_dtypes.begin(), all_dtypes.end()};

/// A case's dtype, with the operands that have another: `{Dtype::bf16, {{"out", Dtype::f32}}}`.
struct Mix {
  Dtype dtype;
  std::vector<std::pair<const char*, Dtype>> operands;
  /// If set, why this machine or its libraries cannot run the mix, which is then skipped.
  std::string unavailable = {};
};

namespace detail {

struct Registry {
  std::vector<const ulpfuzz_target*> targets;
  std::vector<const char*> ops;
  std::string versions;
  ulpfuzz_plugin plugin{};
};

/// Hidden, so that each plugin has its own however it was compiled.
__attribute__((visibility("hidden"))) inline Registry& registry() {
  static Registry instance;
  return instance;
}

/// A `Mix` in the form of the C interface. It points into itself.
struct StoredTyping {
  explicit StoredTyping(const Mix& mix) : unavailable(mix.unavailable) {
    for (const auto& [name, dtype] : mix.operands) {
      names.push_back(name);
      dtypes.push_back(static_cast<std::int32_t>(dtype));
    }
    typing = {sizeof typing,
              static_cast<std::int32_t>(mix.dtype),
              static_cast<std::int32_t>(names.size()),
              names.data(),
              dtypes.data(),
              unavailable.empty() ? nullptr : unavailable.c_str()};
  }

  std::string unavailable;
  std::vector<const char*> names;
  std::vector<std::int32_t> dtypes;
  ulpfuzz_typing typing{};
};

/// Thrown for ULPFUZZ_CALL_AGAIN.
class CallAgain : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// No exception may cross the C interface.
template <class Body>
std::int32_t status_of(const ulpfuzz_call* call, Body body) noexcept {
  const auto explained = [call](std::int32_t status, const char* reason) {
    call->host->explain(call->host->context, reason);
    return status;
  };
  try {
    body();
    return ULPFUZZ_OK;
  } catch (const Declined& reason) {
    return explained(ULPFUZZ_DECLINED, reason.what());
  } catch (const CallAgain& reason) {
    return explained(ULPFUZZ_CALL_AGAIN, reason.what());
  } catch (const OutOfMemory& reason) {
    return explained(ULPFUZZ_NO_MEMORY, reason.what());
  } catch (const std::bad_alloc& error) {
    return explained(ULPFUZZ_NO_MEMORY, error.what());
  } catch (const std::exception& error) {
    return explained(ULPFUZZ_FAILED, error.what());
  } catch (...) {
    return explained(ULPFUZZ_FAILED, "an exception that is no std::exception");
  }
}

}  // namespace detail

/// Names a library under test in reports: `const LibraryVersion thrust("Thrust 3.0.1");`
struct LibraryVersion {
  explicit LibraryVersion(const std::string& text) {
    std::string& versions = detail::registry().versions;
    versions += (versions.empty() ? "" : ", ") + text;
  }
};

#ifdef __CUDACC__
inline namespace built_for_cuda {
inline constexpr std::int32_t build_device = ULPFUZZ_DEVICE_CUDA;
inline constexpr std::int32_t build_wave_width = 0;

/// A launch that was refused leaves its error only in the runtime that the plugin links.
inline void check_launches() {
  const cudaError_t error = cudaGetLastError();
  if (error == cudaErrorMemoryAllocation) {
    throw std::bad_alloc();
  }
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion) {
    throw Declined("the plugin has no code for this GPU; build it again with CUDAARCHS=native");
  }
  if (error != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
}
#else
inline namespace built_for_cpu {
inline constexpr std::int32_t build_device = ULPFUZZ_DEVICE_CPU;
#ifdef ULPFUZZ_WAVE_WIDTH
inline constexpr std::int32_t build_wave_width = ULPFUZZ_WAVE_WIDTH;
#else
inline constexpr std::int32_t build_wave_width = 0;
#endif
inline void check_launches() {}
#endif

struct Declaration {
  std::string name;  ///< `op/implementation`
  std::vector<Dtype> dtypes = {};
  std::vector<Mix> mixes = {};
  Domain domain = {};
  Budget budget = {};
  /// Narrows the domain further. It sees shapes and strides, but no data.
  std::function<bool(const Call&)> accepts = {};
  std::int32_t device = build_device;
  /// Such as block sizes. Each is fuzzed, and named in the case line.
  std::vector<std::string> variants = {};
  /// Planned cases repeat this many shapes, for a kernel that is built for each; 0 sets no limit.
  std::int32_t max_shapes = 0;
  /// The first call of each shape is held to --compile-timeout instead of --timeout.
  bool compiles = false;
  /// If set, the target allocates its outputs and gives them to the host's `deliver`. This is
  /// called once they have been judged, and must not throw.
  std::function<void()> release_outputs = {};
  /// Words, which `list` shows and `selftest` reads.
  std::string tags = {};
  /// Such as `{"mean", "rstd:f16"}`. They follow the op's other outputs, in this order.
  std::vector<std::string> optional_outputs = {};
  /// Attributes that it takes at one value only: `"stride=1 dilation"`. A bare name stands for the
  /// default.
  std::string fixed = {};
  /// Inputs that it may destroy, or deliver as outputs: `{"dy"}`.
  std::vector<std::string> overwrites = {};
  /// It works on the default stream on purpose, and is called on that one.
  bool default_stream = false;
  /// With `release_outputs`: what it delivers stays valid through later calls, until it is
  /// released. Two calls that deliver the same memory are then a finding.
  bool lasting_outputs = false;
  /// With `release_outputs`: nobody can write to an output, so one may be a view of any input.
  bool immutable_outputs = false;
  /// The values that it takes: `"ordinary"`, or `"x=-1e4..1e4 v=positive"`.
  std::string values = {};
  /// The extents that it takes: `"d=64,128 n=8..8192:8"`.
  std::string dims = {};
};

/// Define these at namespace scope.
class Target {
 public:
  Target(Declaration declaration, std::function<void(const Call&)> run)
      : declaration_(std::move(declaration)),
        run_(std::move(run)),
        domain_(abi::to_c(declaration_.domain)),
        budget_(abi::to_c(declaration_.budget)) {
    for (const Dtype dtype : declaration_.dtypes) {
      typings_.push_back(&stored_.emplace_back(Mix{dtype, {}}).typing);
    }
    for (const Mix& mix : declaration_.mixes) {
      typings_.push_back(&stored_.emplace_back(mix).typing);
    }
    for (const std::string& variant : declaration_.variants) {
      variants_.push_back(variant.c_str());
    }
    for (const std::string& output : declaration_.optional_outputs) {
      optional_outputs_ += output + " ";
    }
    for (const std::string& input : declaration_.overwrites) {
      overwrites_ += input + " ";
    }
    const auto flag = [](bool is_set, std::uint32_t bit) { return is_set ? bit : 0; };
    const bool own_outputs = static_cast<bool>(declaration_.release_outputs);
    target_ = {.size = sizeof target_,
               .device = declaration_.device,
               .name = declaration_.name.c_str(),
               .typing_count = static_cast<std::int32_t>(typings_.size()),
               .typings = typings_.data(),
               .domain = &domain_,
               .budget = &budget_,
               .user = this,
               .offer = declaration_.accepts ? offer : nullptr,
               .run = call_target,
               .flags = flag(own_outputs, ULPFUZZ_OWN_OUTPUTS) |
                        flag(declaration_.compiles, ULPFUZZ_COMPILES) |
                        flag(declaration_.default_stream, ULPFUZZ_DEFAULT_STREAM) |
                        flag(declaration_.lasting_outputs, ULPFUZZ_LASTING_OUTPUTS) |
                        flag(declaration_.immutable_outputs, ULPFUZZ_IMMUTABLE_OUTPUTS),
               .max_shapes = declaration_.max_shapes,
               .variant_count = static_cast<std::int32_t>(variants_.size()),
               .variants = variants_.data(),
               .release = own_outputs ? release : nullptr,
               .wave_width = build_wave_width,
               .tags = declaration_.tags.c_str(),
               .optional_outputs = optional_outputs_.c_str(),
               .fixed = declaration_.fixed.c_str(),
               .overwrites = overwrites_.c_str(),
               .values = declaration_.values.c_str(),
               .dims = declaration_.dims.c_str()};
    detail::registry().targets.push_back(&target_);
  }

  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

 private:
  static std::int32_t offer(void* self, const ulpfuzz_call* call) {
    return detail::status_of(call, [&] {
      if (!static_cast<const Target*>(self)->declaration_.accepts(Call(*call))) {
        throw Declined("its predicate refuses the case");
      }
    });
  }

  static std::int32_t call_target(void* self, const ulpfuzz_call* call) {
    return detail::status_of(call, [&] {
      static_cast<const Target*>(self)->run_(Call(*call));
      check_launches();
    });
  }

  static void release(void* self) {
    static_cast<const Target*>(self)->declaration_.release_outputs();
  }

  Declaration declaration_;
  std::function<void(const Call&)> run_;
  ulpfuzz_domain domain_;
  ulpfuzz_budget budget_;
  std::deque<detail::StoredTyping> stored_;
  std::vector<const ulpfuzz_typing*> typings_;
  std::vector<const char*> variants_;
  std::string optional_outputs_;
  std::string overwrites_;
  ulpfuzz_target target_{};
};

}  // inline namespace
}  // namespace ulpfuzz

extern "C" __attribute__((visibility("default"), used)) inline const ulpfuzz_plugin*
ulpfuzz_describe_plugin() {
  ulpfuzz::detail::Registry& registry = ulpfuzz::detail::registry();
  registry.plugin = {.abi_version = ULPFUZZ_ABI_VERSION,
                     .size = sizeof(ulpfuzz_plugin),
                     .target_count = static_cast<std::int32_t>(registry.targets.size()),
                     .targets = registry.targets.data(),
                     .versions = registry.versions.c_str(),
                     .op_count = static_cast<std::int32_t>(registry.ops.size()),
                     .ops = registry.ops.data()};
  return &registry.plugin;
}
