#include "harness/supervisor/compile/toolchain.hpp"

#include <algorithm>

#include <ulpfuzz/errors.hpp>

#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/home.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// A shared library that the linker finds through -L is found there again when the plugin loads.
void append_own_flags(Words& words, const Words& flags) {
  append(words, flags);
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i].starts_with("-L") && (flags[i] != "-L" || i + 1 < flags.size())) {
      const fs::path folder = flags[i] == "-L" ? flags[i + 1] : flags[i].substr(2);
      if (folder.filename() != "stubs") {  // The toolkit's stand-ins for the driver.
        append(words, {"-Xlinker", "-rpath=" + (fs::current_path() / folder).string()});
      }
    }
  }
}

/// An undefined symbol is the linker's error, which names the place, and not the loader's.
Words shared_arguments(const CompileFlags& flags) {
  Words words = {"-std=c++20",     "-O2",
                 "-shared",        "-Xlinker",
                 "--no-undefined", "-I" + (home_folder() / "include").string()};
  for (const std::string& folder : flags.include) {
    words.push_back("-I" + folder);
  }
  for (const std::string& definition : flags.define) {
    words.push_back("-D" + definition);
  }
  return words;
}

/// The folders of the toolkit that holds nvcc, as NVIDIA's installer or conda lays it out.
std::vector<fs::path> toolkit_folders(const fs::path& name) {
  std::vector<fs::path> folders;
  if (const std::optional<fs::path> nvcc = find_nvcc()) {
    const fs::path root = canonical(*nvcc).parent_path().parent_path();
    std::error_code error;
    for (const fs::directory_entry& target : fs::directory_iterator(root / "targets", error)) {
      if (is_directory(target.path() / name)) {
        folders.push_back(target.path() / name);
      }
    }
  }
  std::ranges::sort(folders);
  return folders;
}

/// A name that starts with a dash is no flag.
std::string as_argument(const std::string& source) {
  return source.starts_with('-') ? "./" + source : source;
}

bool names_an_architecture(const std::string& flag) {
  return flag.starts_with("-arch") || flag.starts_with("-gencode") ||
         flag.starts_with("--gpu-architecture") || flag.starts_with("--generate-code");
}

}  // namespace

std::optional<fs::path> find_nvcc() {
  if (const std::string chosen = environment_variable("CUDACXX"); !chosen.empty()) {
    return find_program(chosen);
  }
  const std::string toolkit = environment_variable("CUDA_HOME");
  for (const std::string& name : Words{toolkit.empty() ? "nvcc" : toolkit + "/bin/nvcc", "nvcc",
                                       "/usr/local/cuda/bin/nvcc"}) {
    if (std::optional<fs::path> program = find_program(name)) {
      return program;
    }
  }
  return std::nullopt;
}

Recipe nvcc_recipe(const std::string& source, const CompileFlags& flags,
                   const std::string& architecture) {
  const std::optional<fs::path> nvcc = find_nvcc();
  if (!nvcc) {
    throw Unavailable(source +
                      " needs nvcc, which was not found; put it on the PATH, or set CUDACXX");
  }
  Words words = shared_arguments(flags);
  append(words,
         {"-Xcompiler=-fPIC,-fvisibility=hidden", "--expt-relaxed-constexpr", "--extended-lambda"});
  if (std::ranges::none_of(flags.nvcc_flags, names_an_architecture)) {
    words.push_back("-arch=" + (architecture.empty() ? "sm_90" : architecture));
  }
  words.push_back(as_argument(source));
  append_own_flags(words, flags.nvcc_flags);
  return {source, {nvcc->string()}, words};
}

Recipe host_recipe(const std::string& source, const CompileFlags& flags, int wave_width) {
  Words compiler = shell_words(environment_variable("CXX"));
  if (compiler.empty()) {
    compiler = {"c++"};
  }
  if (!find_program(compiler.front())) {
    throw Unavailable(source + " needs the compiler " + compiler.front() +
                      ", which was not found; install one, or set CXX");
  }
  Words words = shared_arguments(flags);
  // Without the last three, the compiler assumes that the faults being looked for cannot happen.
  append(words,
         {"-fPIC", "-fvisibility=hidden", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off"});
  if (kind_of_plugin(source) == PluginKind::cuda_source) {
    // The plugin API has the handler, so the sanitizer's library is not needed.
    append(words, {"-fsanitize=alignment", "-fno-sanitize-recover=alignment", "-Wl,--as-needed",
                   "-DULPFUZZ_WAVE_WIDTH=" + std::to_string(wave_width)});
  }
  for (const fs::path& folder : toolkit_folders("include")) {
    append(words, {"-isystem", folder, "-isystem", folder / "cccl"});
  }
  append(words, {"-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP", "-x", "c++",
                 as_argument(source), "-x", "none"});
  append_own_flags(words, flags.cxx_flags);
  // A .cpp file may drive a GPU through a library. A .cu file that calls the runtime must fail to
  // link here, since it cannot run on the cpu device.
  if (kind_of_plugin(source) == PluginKind::cpp_source) {
    for (const fs::path& folder : toolkit_folders("lib")) {
      append(words, {"-L" + folder.string(), "-lcudart_static", "-ldl", "-lrt", "-pthread"});
    }
  }
  return {source, compiler, words};
}

}  // namespace ulpfuzz
