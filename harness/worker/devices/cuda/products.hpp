// The screen of matrix products and convolutions on a GPU. See oracles/judge/device_screen.hpp.
#pragma once

#include <cuda_runtime_api.h>

#include "harness/worker/devices/products.hpp"

namespace ulpfuzz {

/// In device memory. All but the indices to audit starts at 0.
struct ProductFindings {
  static constexpr int most_audited = 16;
  static constexpr int index_bits = 40;

  /// The five measures of error, and then the elements in doubt.
  static constexpr int kinds = 6;

  unsigned long long suspects = 0;
  unsigned long long doubts = 0;
  unsigned long long weak = 0;
  /// The leading bits of the largest error of each kind, and then its element's index; or 0.
  unsigned long long largest[kinds] = {};
  std::int64_t audit_at[most_audited] = {};
  double audited[most_audited] = {};
};

/// How many multiply-adds in f64 each multiprocessor would do, with the waste in partial tiles.
double work_of_screen(const ProductTask& task, int multiprocessors);

void enqueue_screen(const ProductTask& task, ProductFindings* findings, cudaStream_t stream);

}  // namespace ulpfuzz
