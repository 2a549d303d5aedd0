#include "harness/worker/cpu/shared_memory.hpp"

#include <algorithm>

#include <link.h>

namespace ulpfuzz {
namespace {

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
          if (header.p_type == PT_TLS && start != nullptr && !std::less()(address, start) &&
              std::less()(address, start + header.p_memsz)) {
            found = {start, header.p_memsz};
          }
        }
        return found.empty() ? 0 : 1;
      },
      &search);
  return search.found;
}

}  // namespace

StaticShared::StaticShared(const ulpfuzz_launch& launch)
    : storage_(launch.thread_local_member == nullptr
                   ? std::span<std::byte>()
                   : storage_around(launch.thread_local_member())),
      saved_(storage_.begin(), storage_.end()) {}

StaticShared::~StaticShared() { std::ranges::copy(saved_, storage_.begin()); }

void StaticShared::fill(std::byte value) { std::ranges::fill(storage_, value); }

}  // namespace ulpfuzz
