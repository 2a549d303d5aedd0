#pragma once
#include <ulpfuzz/case.hpp>
namespace ulpfuzz {
struct Work {
  std::int64_t bytes;
  std::int64_t flops;
};
inline Work work_of(const Case& test, const Signature&) { return {storage_bytes(test), 0}; }
inline Case sized_case(const Signature& signature, Dtype dtype, std::int64_t elements) {
  return default_case(signature, dtype, {elements / 1024, 1024});
}
}  // namespace ulpfuzz
