// A vendor's library, opened at run time, so that the plugin loads without it.
#pragma once

#include <string>
#include <utility>
#include <vector>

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

/// Returns why a library cannot be loaded, or nothing if it can. A build for the cpu device never
/// runs a library's targets, and so does not spend the time to find out.
inline std::string why_missing(const std::string& file) {
  try {
    if (build_wave_width == 0) {
      const Library library(file);
    }
    return "";
  } catch (const Declined& error) {
    return error.what();
  }
}

inline std::string built_without(const std::string& header) {
  return "it was built without " + header + "; install that and build again";
}

/// Declares dtypes that are skipped on this machine if there is a reason.
inline std::vector<Mix> unless(const std::string& reason, std::initializer_list<Dtype> dtypes) {
  std::vector<Mix> mixes;
  for (const Dtype dtype : dtypes) {
    mixes.push_back({dtype, {}, reason});
  }
  return mixes;
}

}  // namespace ulpfuzz::kernels
