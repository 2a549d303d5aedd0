#include "harness/worker/devices/cpu/shared_memory.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include <fmt/format.h>
#include <link.h>

namespace ulpfuzz {
namespace {

bool lies_in(std::span<const std::byte> memory, const void* address) {
  const std::less<const void*> precedes;
  return !precedes(address, memory.data()) && precedes(address, memory.data() + memory.size());
}

/// This thread's block of thread-local storage that holds `member`.
std::span<std::byte> storage_around(void* member) {
  struct Search {
    std::byte* member;
    std::span<std::byte> found;
  } search{static_cast<std::byte*>(member)};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* context) {
        auto& [address, found] = *static_cast<Search*>(context);
        auto* const start = static_cast<std::byte*>(module->dlpi_tls_data);
        for (const auto& header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (header.p_type == PT_TLS && start != nullptr &&
              lies_in({start, header.p_memsz}, address)) {
            found = {start, header.p_memsz};
          }
        }
        return found.empty() ? 0 : 1;
      },
      &search);
  return search.found;
}

}  // namespace

bool DynamicShared::holds(const void* address) const { return lies_in(memory_, address); }

void DynamicShared::resize(std::int64_t bytes) {
  bytes_ = bytes;
  std::fill_n(memory_.begin() + bytes, guard_bytes, shared_poison);
}

void DynamicShared::fill(std::byte value) { std::fill_n(memory_.begin(), bytes_, value); }

void DynamicShared::check() const {
  const std::byte* const guard = memory_.data() + bytes_;
  if (*guard != shared_poison || std::memcmp(guard, guard + 1, guard_bytes - 1) != 0) {
    throw std::runtime_error(fmt::format(
        "it wrote past the {} bytes of dynamic shared memory that it was launched with", bytes_));
  }
}

StaticShared::StaticShared(const ulpfuzz_launch& launch)
    : storage_(launch.thread_local_member == nullptr
                   ? std::span<std::byte>()
                   : storage_around(launch.thread_local_member())),
      saved_(storage_.begin(), storage_.end()) {}

StaticShared::~StaticShared() { std::ranges::copy(saved_, storage_.begin()); }

bool StaticShared::holds(const void* address) const { return lies_in(storage_, address); }

void StaticShared::fill(std::byte value) { std::ranges::fill(storage_, value); }

}  // namespace ulpfuzz
