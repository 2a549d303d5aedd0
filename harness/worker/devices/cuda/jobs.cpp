#include "harness/worker/devices/cuda/jobs.hpp"

#include <algorithm>
#include <cstring>

namespace ulpfuzz {

// Most of a program is room for patches, so one that is not used is not copied.
void describe(const Buffer& buffer, Contents& contents) {
  contents.view = buffer.view;
  contents.has_values = buffer.values != nullptr;
  contents.written = buffer.written;
  contents.poison = buffer.poison.value_or(0);
  contents.canary = buffer.canary;
  contents.copy = nullptr;
  if (contents.has_values) {
    contents.program = buffer.values->program();
  }
}

std::span<Contents> Staging::take(std::span<const Buffer> buffers, cudaStream_t stream) {
  constexpr std::size_t most_for_lists = sizeof(double) * 2 * max_list_size;
  const std::size_t count = std::min<std::size_t>(buffers.size(), most_in_a_launch);
  if (used_ + count * sizeof(Contents) + most_for_lists > capacity) {
    check(cudaStreamSynchronize(stream));
    reuse();
  }
  auto* const contents =
      reinterpret_cast<Contents*>(static_cast<std::byte*>(pinned_.get()) + used_);
  lists_from_ = used_ += count * sizeof(Contents);
  std::size_t taken = 0;
  for (; taken < count && used_ + most_for_lists <= capacity; ++taken) {
    describe(buffers[taken], contents[taken]);
    if (ValueProgram& program = contents[taken].program; contents[taken].has_values) {
      stage(program.list, program.list_size);
      stage(program.unused, program.unused_size);
    }
  }
  return {contents, taken};
}

void Staging::stage(const double*& numbers, std::int64_t count) {
  if (count > 0) {
    std::memcpy(static_cast<std::byte*>(pinned_.get()) + used_, numbers, count * sizeof(double));
    numbers = reinterpret_cast<const double*>(static_cast<std::byte*>(twin_.get()) + used_);
    used_ += count * sizeof(double);
  }
}

Jobs Staging::sent(std::span<const Contents> contents, cudaStream_t stream) {
  auto* const pinned = static_cast<const std::byte*>(pinned_.get());
  auto* const twin = static_cast<std::byte*>(twin_.get());
  const bool are_many = contents.size() > most_as_arguments;
  const std::size_t first =
      are_many ? reinterpret_cast<const std::byte*>(contents.data()) - pinned : lists_from_;
  if (used_ > first) {
    check(cudaMemcpyAsync(twin + first, pinned + first, used_ - first, cudaMemcpyHostToDevice,
                          stream));
  }
  return {contents, are_many ? reinterpret_cast<const Contents*>(twin + first) : nullptr};
}

}  // namespace ulpfuzz
