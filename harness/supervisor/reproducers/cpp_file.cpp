// Assembles a C++ reproducer from the fixed code in parts/, the code under test, and the case that
// cpp_main.cpp writes.
//
// A reproducer has one of two forms. The direct form replaces the plugin API with short stand-ins,
// and calls the target's function. The other form calls the target through the C interface, with
// the real API copied in or with the plugin's library loaded. It is much longer, but works for any
// plugin. `write_cpp` compiles the direct form first, and keeps the first form that builds.
#include <algorithm>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/compile/toolchain.hpp"
#include "harness/supervisor/os/home.hpp"
#include "harness/supervisor/reproducers/cpp_main.hpp"
#include "harness/supervisor/reproducers/emit.hpp"
#include "harness/supervisor/reproducers/inlining.hpp"
#include "harness/supervisor/reproducers/parts.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

std::string in_namespace(std::string_view name, const std::string& code) {
  return fmt::format("namespace {0} {{\n\n{1}}}  // namespace {0}\n", name, code);
}

std::string includes(const Words& headers) {
  std::string text;
  for (const std::string& header : headers) {
    text += "#include <" + header + ">\n";
  }
  return text;
}

class CppFile {
 public:
  CppFile(const Session& session, const Fault& fault)
      : session_(session),
        fault_(fault),
        target_(*fault.subject.target),
        kind_(kind_of_plugin(target_.plugin)),
        flags_(session.compile_flags()),
        inliner_(flags_.include),
        source_(has_source() ? inliner_.own(target_.plugin) : ""),
        main_(cpp_main(fault, session.timeout_seconds())) {}

  /// An emulated kernel needs the real headers, so it cannot have the direct form.
  [[nodiscard]] bool may_be_direct() const { return has_source() && !is_emulated(); }

  /// Returns the form that calls the target's function, with stand-ins for the plugin API.
  [[nodiscard]] std::string direct() const {
    const bool launches = inliner_.wanted().contains("ulpfuzz/kernel.hpp");
    const std::string stand_ins = parts::needed(parts::stand_ins, source_) +
                                  (launches ? parts::needed(parts::stand_in_launch) : "");
    return (launches ? includes({"cuda_bf16.h", "cuda_fp16.h", "cuda_fp8.h"}) : "") + opening() +
           "\n// Stand-ins for what the code under test uses of ulpfuzz.\nstruct CUstream_st;\n" +
           in_namespace("ulpfuzz", stand_ins) + "\n// The code under test.\n" + source_ + "\n" +
           the_case(parts::needed(parts::direct_call));
  }

  /// Returns the form that calls the target through the C interface.
  std::string through_interface() {
    std::string text =
        opening() + "\n// The plugin API of ulpfuzz.\n" + inliner_.api("ulpfuzz/abi.h");
    if (has_source()) {
      // kernel.hpp comes last, since it defines macros.
      for (const bool last : {false, true}) {
        for (const std::string& header : inliner_.wanted()) {
          text += (header == "ulpfuzz/kernel.hpp") == last ? inliner_.api(header) : "";
        }
      }
      text += "\n// The code under test.\n" + source_;
    }
    const std::string plugin =
        has_source()
            ? parts::needed(parts::linked_plugin)
            : fmt::format("const char* const library_path = {};\n\n{}",
                          cpp_string(library().string()), parts::needed(parts::loaded_plugin));
    return includes({"dlfcn.h", "link.h", "ucontext.h"}) + text + "\n" +
           the_case(plugin + parts::needed(is_emulated() ? parts::emulator : parts::no_emulator) +
                    parts::needed(parts::interface_call));
  }

  /// Returns the command that builds the reproducer: the plugin's own command, without the flags
  /// for a shared library, and without the CUDA Toolkit's paths if the code does not need them.
  /// Throws Unavailable if there is no compiler.
  [[nodiscard]] Words build_command(const std::string& file, const std::string& program,
                                    bool is_cpp17) const {
    const std::string source = has_source() ? target_.plugin : "library.cpp";
    const bool by_nvcc = on_gpu() && kind_ != PluginKind::cpp_source;
    Recipe recipe = by_nvcc
                        ? nvcc_recipe(source, flags_, session_.capabilities().device.architecture)
                        : host_recipe(source, flags_, session_.wave_width());
    if (is_cpp17) {
      recipe = as_cpp17(recipe).value_or(recipe);
    }
    const bool needs_toolkit = on_gpu() || is_emulated_source() ||
                               source_.find("cuda") != std::string::npos ||
                               source_.find("thrust") != std::string::npos;
    const Words unwanted = {"-shared", "-fPIC", "-fvisibility=hidden",
                            "-Xcompiler=-fPIC,-fvisibility=hidden",
                            "-I" + (home_folder() / "include").string()};
    Words command = recipe.compiler;
    const Words& words = recipe.arguments;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string& word = words[i];
      const bool is_toolkit =
          word.starts_with("-DTHRUST_") || word == "-lcudart_static" ||
          (word.starts_with("-L") && word.find("/targets/") != std::string::npos);
      if ((word == "-Xlinker" && words.at(i + 1) == "--no-undefined") ||
          (!needs_toolkit && word == "-isystem" &&
           words.at(i + 1).find("/targets/") != std::string::npos)) {
        ++i;
      } else if (std::ranges::count(unwanted, word) == 0 && (needs_toolkit || !is_toolkit)) {
        command.push_back(word == source || word == "./" + source ? file : word);
      }
    }
    if (by_nvcc) {
      command.insert(command.end(), {"-Xcompiler=-ffp-contract=off", "-ldl"});
    }
    command.insert(command.end(), {"-o", program});
    return command;
  }

 private:
  [[nodiscard]] bool has_source() const {
    return kind_ == PluginKind::cuda_source || kind_ == PluginKind::cpp_source;
  }
  [[nodiscard]] bool on_gpu() const { return target_.device == "cuda"; }
  [[nodiscard]] bool is_emulated() const {
    return !on_gpu() && target_.wave_width != 0 &&
           (!has_source() || inliner_.wanted().contains("ulpfuzz/kernel.hpp"));
  }
  [[nodiscard]] bool is_emulated_source() const { return has_source() && is_emulated(); }

  [[nodiscard]] fs::path library() const {
    if (kind_ == PluginKind::library) {
      return fs::absolute(target_.plugin);
    }
    return home_folder() / "lib" /
           fmt::format("{}.{}{}.so", target_.plugin, target_.device,
                       session_.wave_width() == 64 ? "64" : "");
  }

  /// The text before the code under test: the headers, the memory functions and the operands.
  [[nodiscard]] std::string opening() const {
    const std::string poisons = fmt::format(
        "constexpr char poison = char({:#04x});\nconstexpr char output_poison = char({:#04x});\n\n",
        poison_byte(fault_), output_poison_byte(fault_));
    return parts::needed(parts::prelude) + (on_gpu() ? includes({"cuda_runtime.h"}) : "") + "\n" +
           in_namespace("reproducer",
                        poisons +
                            parts::needed(on_gpu() ? parts::cuda_memory : parts::host_memory) +
                            parts::needed(parts::operands, main_));
  }

  /// The text after the code under test. `call` defines the function that calls the target.
  [[nodiscard]] std::string the_case(const std::string& call) const {
    return in_namespace("reproducer", call + "// The case.\n" +
                                          parts::needed(parts::values, main_) + main_ + "\n") +
           "\n" + parts::needed(is_emulated() ? parts::emulated_main : parts::plain_main);
  }

  const Session& session_;
  const Fault& fault_;
  const TargetInfo& target_;
  PluginKind kind_;
  CompileFlags flags_;
  Inliner inliner_;
  std::string source_;
  std::string main_;
};

}  // namespace

Words write_cpp(const Session& session, const Fault& fault, const fs::path& path,
                const fs::path& scratch) {
  CppFile file(session, fault);
  const std::string name = "./" + path.filename().string();
  const std::string program = "./" + path.stem().string();
  std::string heading;
  for (const std::string& line : heading_of(fault, session)) {
    heading += line.empty() ? "//\n" : "// " + line + "\n";
  }

  const auto builds = [&](const std::string& code, bool is_cpp17) {
    Words shown = file.build_command(name, program, is_cpp17);
    shown.front() = fs::path(shown.front()).filename();
    std::string command = shell_command(shown) + " && " + shell_command({program});
    std::ranges::replace(command, '\n', ' ');
    const std::string text = "//\n// Run: " + command + "\n\n" + code;
    write_reproducer(path, heading + text);
    return run_to_end(file.build_command(absolute(path), scratch / "program", is_cpp17));
  };
  const std::string through_interface = file.through_interface();
  for (const bool is_cpp17 : {false, true}) {
    if ((file.may_be_direct() && builds(file.direct(), is_cpp17).succeeded) ||
        builds(through_interface, is_cpp17).succeeded) {
      return {scratch / "program"};
    }
  }
  session.console().warn(fmt::format("{} does not compile as it stands:\n{}", path.string(),
                                     builds(through_interface, false).output));
  return {};
}

}  // namespace ulpfuzz
