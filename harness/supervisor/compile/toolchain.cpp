#include "harness/supervisor/compile/toolchain.hpp"

#include <algorithm>

#include "core/util/errors.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/os/home.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// Adds an rpath for each -L folder, so that its shared libraries are found when the plugin loads.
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

bool names_a_standard(const std::string& flag) {
  return flag.starts_with("-std=") || flag == "-std" || flag.starts_with("--std");
}

/// The arguments that both compilers take. With --no-undefined, the linker reports a missing symbol
/// and where it is used. The loader would only name the symbol.
Words shared_arguments(const CompileFlags& flags, const Words& own_flags) {
  Words words = {"-O2", "-shared", "-Xlinker", "--no-undefined",
                 "-I" + (home_folder() / "include").string()};
  if (std::ranges::none_of(own_flags, names_a_standard)) {
    words.insert(words.begin(), "-std=c++20");
  }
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

bool is_clang(Words compiler) {
  compiler.emplace_back("--version");
  return run_to_end(compiler).output.find("clang") != std::string::npos;
}

/// Keeps the compiler from reading a file name that starts with a dash as a flag.
std::string as_argument(const std::string& source) {
  return source.starts_with('-') ? "./" + source : source;
}

bool names_an_architecture(const std::string& flag) {
  return flag.starts_with("-arch") || flag.starts_with("-gencode") ||
         flag.starts_with("--gpu-architecture") || flag.starts_with("--generate-code");
}

/// `-arch=sm_90a` also compiles for plain compute_90, which rejects instructions such as `wgmma`.
std::string flag_for_only(const std::string& architecture) {
  const std::string number = architecture.substr(architecture.find('_') + 1);
  return "-gencode=arch=compute_" + number + ",code=sm_" + number;
}

/// From Hopper on, only the target with the suffix `a` has all of a GPU's instructions.
std::string flag_for_gpu(const std::string& architecture) {
  constexpr int hopper = 90;
  const std::string name = architecture.empty() ? "sm_90" : architecture;
  return std::stoi(name.substr(name.find('_') + 1)) < hopper ? "-arch=" + name
                                                             : flag_for_only(name + "a");
}

/// Rewrites `-arch=sm_90a`, in any of its spellings, as `flag_for_only` does.
Words with_specific_architectures(const Words& flags) {
  Words words;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string name = flags[i].substr(0, flags[i].find('='));
    const bool is_split = name == flags[i] && i + 1 < flags.size();
    const std::string value = is_split ? flags[i + 1] : flags[i].substr(flags[i].find('=') + 1);
    if ((name == "-arch" || name == "--gpu-architecture") && value.starts_with("sm_") &&
        value.ends_with('a')) {
      words.push_back(flag_for_only(value));
      i += is_split ? 1 : 0;
    } else {
      words.push_back(flags[i]);
    }
  }
  return words;
}

}  // namespace

Words Recipe::command(const Words& more) const {
  Words words = compiler;
  append(words, arguments);
  append(words, more);
  return words;
}

std::optional<Recipe> as_cpp17(Recipe recipe) {
  if (std::ranges::any_of(recipe.own_flags, names_a_standard)) {
    return std::nullopt;
  }
  recipe.arguments.front() = "-std=c++17";
  return recipe;
}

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
  Words words = shared_arguments(flags, flags.nvcc_flags);
  append(words,
         {"-Xcompiler=-fPIC,-fvisibility=hidden", "--expt-relaxed-constexpr", "--extended-lambda"});
  if (std::ranges::none_of(flags.nvcc_flags, names_an_architecture)) {
    words.push_back(flag_for_gpu(architecture));
  }
  words.push_back(as_argument(source));
  append_own_flags(words, with_specific_architectures(flags.nvcc_flags));
  return {source, {nvcc->string()}, words, flags.nvcc_flags, true};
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
  Words words = shared_arguments(flags, flags.cxx_flags);
  // Without the last three, the compiler assumes that the faults being looked for cannot happen.
  append(words,
         {"-fPIC", "-fvisibility=hidden", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off"});
  if (kind_of_plugin(source) == PluginKind::cuda_source) {
    // The plugin API defines the sanitizers' hooks, so their runtime libraries are not needed. With
    // -Wp, only the compiler proper sees -fsanitize=thread, and the driver does not link libtsan.
    append(words,
           {"-fsanitize=alignment,shift-exponent,object-size", "-fno-sanitize-recover=alignment",
            "-Wl,--as-needed", "-Wp,-fsanitize=thread", "-DULPFUZZ_INTERLEAVE",
            "-fstack-clash-protection", "-DULPFUZZ_WAVE_WIDTH=" + std::to_string(wave_width)});
    append(words, is_clang(compiler) ? Words{"-mllvm", "-tsan-distinguish-volatile=1"}
                                     : Words{"--param=tsan-distinguish-volatile=1"});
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
  return {source, compiler, words, flags.cxx_flags};
}

}  // namespace ulpfuzz
