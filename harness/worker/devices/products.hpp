// A matrix product or a convolution, as a device screens it. Plain data, for kernels too.
#pragma once

#include <ulpfuzz/budget.hpp>

#include "harness/worker/devices/view.hpp"

namespace ulpfuzz {

/// Each of `batches` is a product of `rows` x `terms` and `terms` x `columns`. In a convolution, a
/// batch is a group, a row is a place of the window, and a column is an output channel.
struct ProductTask {
  struct Side {
    std::int64_t extent = 1;
    std::int64_t places = 1;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t padding = 0;
    std::int64_t dilation = 1;
  };

  View a;
  View b;
  View out;
  std::int64_t batches = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t terms = 1;
  IndexMap batch_of_a;  ///< Of a matrix product, whose batches broadcast.
  IndexMap batch_of_b;
  bool is_convolution = false;
  Side down;
  Side across;

  Budget budget;
  double step_error = 0;  ///< What the budget's steps allow, for each unit of the scale.
  double most_units = 0;
  double most_mass = 0;  ///< Beyond this absolute sum, a partial sum may overflow.
  double beyond = 0;     ///< An exact value of this size has to overflow.
};

}  // namespace ulpfuzz
