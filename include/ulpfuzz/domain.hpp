// The cases that a target promises to handle. It is never blamed outside them.
#pragma once

#include <cstdint>

namespace ulpfuzz {

/// The default is any rank and axis, contiguous, aligned and not empty.
struct Domain {
  // These narrow it.
  std::int32_t min_rank = 0;
  std::int32_t max_rank = 8;
  std::int64_t multiple_of = 1;   ///< Of the last extent.
  std::int64_t max_elements = 0;  ///< Of any operand; 0 sets no limit.
  bool last_axis_only = false;
  bool same_shapes_only = false;  ///< No broadcasting.

  // These widen it.
  bool several_axes = false;
  bool strides = false;           ///< Transposed, stepped, padded and (inputs) repeated axes.
  bool negative_strides = false;  ///< Needs `strides`.
  bool offsets = false;           ///< Pointers aligned only to their element.
  bool empty = false;
  bool in_place = false;
  std::int32_t alignment = 256;  ///< Bytes. A smaller one puts the upper fence closer.
};

}  // namespace ulpfuzz
