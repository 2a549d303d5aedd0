// A vendor's library, opened when a target first needs it, so that the plugin loads without it.
#pragma once

#include <string>
#include <utility>

#include <dlfcn.h>

#include <ulpfuzz/plugin.hpp>

namespace ulpfuzz::kernels {

/// It stays open until the process ends: these libraries keep threads and device state of their
/// own.
class Library {
 public:
  /// Throws Declined, so that the case is skipped, if the file cannot be loaded.
  explicit Library(std::string file)
      : file_(std::move(file)), handle_(dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) {
      throw Declined(std::string(dlerror()) + "; install it, or add its folder to LD_LIBRARY_PATH");
    }
  }

  template <class Function>
  Function* function(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) {
      throw Declined(file_ + " has no " + name + "; install a later version");
    }
    return reinterpret_cast<Function*>(address);
  }

 private:
  std::string file_;
  void* handle_;
};

/// The function that a header declares as `name`, with the type that it has there.
#define ULPFUZZ_FUNCTION_OF(library, name) (library).function<decltype(name)>(#name)

[[noreturn]] inline void decline_without_header(const std::string& header) {
  throw Declined("it was built without " + header + "; install that and build again");
}

}  // namespace ulpfuzz::kernels
