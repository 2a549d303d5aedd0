// The labels of a loss, in either integer width.
#pragma once

#include <vector>

#include "kernels/primitives/elements.cuh"

namespace ulpfuzz::kernels {

/// A row has one label, so a branch on the width costs less than building every kernel twice.
struct Labels {
  const void* data = nullptr;
  bool narrow = false;

  ULPFUZZ_HOST_DEVICE std::int64_t operator[](std::int64_t offset) const {
    return narrow ? static_cast<const std::int32_t*>(data)[offset]
                  : static_cast<const std::int64_t*>(data)[offset];
  }
};

inline Labels labels_of(const Call& call) {
  return {call.input(1).data(), call.input(1).dtype() == Dtype::i32};
}

inline std::vector<Mix> narrow_labels(const std::vector<Dtype>& dtypes = float_dtypes) {
  std::vector<Mix> mixes;
  mixes.reserve(dtypes.size());
  for (const Dtype dtype : dtypes) {
    mixes.push_back({dtype, {{"labels", Dtype::i32}}});
  }
  return mixes;
}

}  // namespace ulpfuzz::kernels
