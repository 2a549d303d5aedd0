#include "harness/worker/devices/cuda/module.hpp"

#include "harness/worker/devices/cuda/driver.hpp"

namespace ulpfuzz {

ScreenKernel load_cubin(const std::string& file, const cudaStream_t& stream) {
  static const ULPFUZZ_DRIVER(cuModuleLoad);
  static const ULPFUZZ_DRIVER(cuModuleUnload);
  static const ULPFUZZ_DRIVER(cuModuleGetFunction);
  static const ULPFUZZ_DRIVER(cuLaunchKernel);
  CUmodule module = nullptr;
  check_driver(cuModuleLoad(&module, file.c_str()), "loading " + file);
  const std::shared_ptr<CUmod_st> owner(module, cuModuleUnload);
  CUfunction function = nullptr;
  check_driver(cuModuleGetFunction(&function, module, "screen"), "loading " + file);
  return [owner, function, &stream](const screens::Arguments& arguments, std::int64_t blocks) {
    void* parameter = const_cast<screens::Arguments*>(&arguments);
    check_driver(cuLaunchKernel(function, blocks, 1, 1, screens::block_threads, 1, 1, 0, stream,
                                &parameter, nullptr),
                 "launching the screen");
  };
}

}  // namespace ulpfuzz
