#include "harness/worker/loaded_files.hpp"

#include <filesystem>
#include <mutex>
#include <set>
#include <utility>

#include <link.h>

namespace ulpfuzz {
namespace {

struct LoadedFiles {
  std::mutex mutex;
  std::set<std::string> seen;
  std::vector<std::string> fresh;
  std::uint64_t libraries_loaded = 0;  ///< The dynamic loader's count at the last look.
};

LoadedFiles& loaded_files() {
  static LoadedFiles files;
  return files;
}

void add_new_libraries() {
  bool is_first_library = true;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* is_first) {
        if (std::exchange(*static_cast<bool*>(is_first), false) &&
            std::exchange(loaded_files().libraries_loaded, library->dlpi_adds) ==
                library->dlpi_adds) {
          return 1;
        }
        add_loaded_file(library->dlpi_name);
        return 0;
      },
      &is_first_library);
}

}  // namespace

void add_loaded_file(const std::string& path) {
  LoadedFiles& files = loaded_files();
  const std::scoped_lock lock(files.mutex);
  if (std::error_code error; !path.empty() && files.seen.insert(path).second) {
    files.fresh.push_back(std::filesystem::absolute(path, error).lexically_normal());
  }
}

std::vector<std::string> take_loaded_files() {
  add_new_libraries();
  const std::scoped_lock lock(loaded_files().mutex);
  return std::exchange(loaded_files().fresh, {});
}

}  // namespace ulpfuzz
