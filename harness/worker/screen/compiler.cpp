#include "harness/worker/screen/compiler.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t longest_source = 1 << 24;

void* open_nvrtc(std::vector<std::string> folders) {
  folders.emplace_back();  // The loader's own search.
  for (const std::filesystem::path folder : folders) {
    for (const char* const name : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
      if (void* const library = dlopen((folder / name).c_str(), RTLD_NOW)) {
        // NVRTC opens this one by its name alone, which fails in a folder of Python's packages.
        std::error_code error;
        for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
          if (file.path().filename().string().starts_with("libnvrtc-builtins.so.")) {
            dlopen(file.path().c_str(), RTLD_NOW | RTLD_GLOBAL);
          }
        }
        return library;
      }
    }
  }
  throw Unavailable(
      "NVRTC was not found; `pip install nvidia-cuda-nvrtc`, or set CUDA_HOME to a CUDA toolkit");
}

std::string cubin_of(const std::string& source, const std::string& architecture, void* nvrtc) {
  // Each function of NVRTC returns 0 for success.
  const auto call = [nvrtc]<class... Arguments>(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(nvrtc, name))(arguments...) == 0;
  };
  void* program = nullptr;
  const auto text_of = [&](const char* size_name, const char* name) {
    std::size_t size = 0;
    call(size_name, program, &size);
    std::string text(size, '\0');
    call(name, program, text.data());
    return text;
  };
  const std::string target = "--gpu-architecture=" + architecture;
  const std::array options = {target.c_str(), "--std=c++17", "--device-as-default-execution-space",
                              "-w"};
  const char* const* const no_headers = nullptr;
  if (!call("nvrtcCreateProgram", &program, source.c_str(), "screen.cu", 0, no_headers,
            no_headers) ||
      !call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data())) {
    throw Unavailable("NVRTC failed: " + text_of("nvrtcGetProgramLogSize", "nvrtcGetProgramLog"));
  }
  return text_of("nvrtcGetCUBINSize", "nvrtcGetCUBIN");
}

void compile_for_the_host(const std::string& source, const std::string& library) {
  const char* const chosen = std::getenv("CXX");
  const std::string partial = source + ".so";
  const pid_t compiler = start_program(
      {chosen != nullptr ? chosen : "c++", "-std=c++17", "-w", "-shared", "-fPIC",
       "-fvisibility-inlines-hidden", "-fno-gnu-unique", "-x", "c++", source, "-o", partial},
      "");
  if (int status = 0; compiler < 0 || waitpid(compiler, &status, 0) < 0 || status != 0) {
    throw Unavailable("the host's C++ compiler failed, or was not found; set CXX");
  }
  std::filesystem::rename(partial, library);
}

}  // namespace

int compile_screen(std::span<const std::string> arguments) {
  int status = 0;
  try {
    if (arguments[0].empty()) {
      compile_for_the_host(arguments[1], arguments[2]);
    } else {
      replace_file(arguments[2], cubin_of(read_file(arguments[1], longest_source), arguments[0],
                                          open_nvrtc({arguments.begin() + 3, arguments.end()})));
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    status = 1;
  }
  unlink(arguments[1].c_str());
  return status;
}

std::vector<std::string> folders_for_nvrtc(const std::string& program) {
  std::vector<std::string> folders;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        if (const std::filesystem::path path = library->dlpi_name;
            path.filename().string().starts_with("libnvrtc")) {
          static_cast<std::vector<std::string>*>(found)->push_back(path.parent_path());
        }
        return 0;
      },
      &folders);
  // In a wheel, the program is in the folder ulpfuzz/lib of Python's packages.
  const std::filesystem::path packages = std::filesystem::path(program).parent_path() / "../..";
  folders.insert(folders.end(), {packages / "nvidia/cu13/lib", packages / "nvidia/cuda_nvrtc/lib"});
  const char* const home = std::getenv("CUDA_HOME");
  const std::string toolkit = home != nullptr ? home : "/usr/local/cuda";
  folders.insert(folders.end(), {toolkit + "/lib64", toolkit + "/lib"});
  return folders;
}

pid_t start_program(std::vector<std::string> words, const std::string& log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!log.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0666);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t process = -1;
  errno = posix_spawnp(&process, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return errno == 0 ? process : -1;
}

}  // namespace ulpfuzz
