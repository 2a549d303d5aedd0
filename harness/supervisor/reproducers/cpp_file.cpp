// Puts a C++ reproducer together: the plugin's source or its library, a way to call it, the case.
#include <algorithm>

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/compile/toolchain.hpp"
#include "harness/supervisor/os/home.hpp"
#include "harness/supervisor/reproducers/cpp_main.hpp"
#include "harness/supervisor/reproducers/driver_parts.hpp"
#include "harness/supervisor/reproducers/emit.hpp"
#include "harness/supervisor/reproducers/emulator_part.hpp"
#include "harness/supervisor/reproducers/inlining.hpp"
#include "harness/supervisor/reproducers/value_parts.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

std::string ending(bool is_emulated) {
  return fmt::format(R"(
}}  // namespace reproducer

int main() try {{
  return reproducer::run(){} ? 0 : 1;
}} catch (const std::exception& error) {{
  std::puts(error.what());
  return 1;
}}
)",
                     is_emulated ? " && (reproducer::interleaves = true, reproducer::run())" : "");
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

  /// A kernel that is emulated needs the real headers.
  [[nodiscard]] bool may_be_direct() const { return has_source() && !is_emulated(); }

  /// The plugin's function is called with a few stand-ins for the types that it was written
  /// against.
  [[nodiscard]] std::string direct() const {
    const bool launches = inliner_.wanted().contains("ulpfuzz/kernel.hpp");
    return fmt::format(
        "{}{}\n// Stand-ins for what the code under test uses of ulpfuzz.\nstruct CUstream_st;\n"
        "namespace ulpfuzz {{\n{}{}}}  // namespace ulpfuzz\n\n// The code under test.\n{}\n{}",
        launches ? includes({"cuda_bf16.h", "cuda_fp16.h", "cuda_fp8.h"}) : "", memory(),
        needed_parts(stand_in_parts, source_), launches ? stand_in_launch : "", source_,
        the_case(std::string(direct_call)));
  }

  /// The plugin is called through its C interface.
  std::string through_interface() {
    std::string text =
        memory() + "\n// The plugin API of ulpfuzz.\n" + inliner_.api("ulpfuzz/abi.h");
    std::string entry = "const ulpfuzz_plugin* plugin() { return ulpfuzz_describe_plugin(); }\n";
    if (has_source()) {
      // kernel.hpp comes last, since it defines macros.
      for (const bool last : {false, true}) {
        for (const std::string& header : inliner_.wanted()) {
          text += (header == "ulpfuzz/kernel.hpp") == last ? inliner_.api(header) : "";
        }
      }
      text += "\n// The code under test.\n" + source_;
    } else {
      entry = fmt::format(
          "const ulpfuzz_plugin* plugin() {{\n  void* const library = dlopen({}, RTLD_NOW);\n"
          "  if (!library) throw std::runtime_error(dlerror());\n  return "
          "ulpfuzz_plugin_entry(dlsym(library, \"ulpfuzz_describe_plugin\"))();\n}}\n",
          cpp_string(library().string()));
    }
    return includes({"dlfcn.h", "link.h", "ucontext.h"}) + text + "\n" +
           the_case(fmt::format("\n{}{}{}", entry, is_emulated() ? emulator : no_emulator,
                                call_through_interface));
  }

  /// The plugin's own compiler and flags, for a program. Throws Unavailable if there is none.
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

  [[nodiscard]] std::string memory() const {
    return fmt::format(
        "{}{}\nnamespace reproducer {{\n"
        "// Bytes of poison around each operand. Set it to 0 for a sanitizer to see stray reads.\n"
        "constexpr std::int64_t margin = 4096;\nconstexpr char poison = char({:#04x});\n"
        "constexpr char output_poison = char({:#04x});\n{}{}}}  // namespace reproducer\n",
        includes({"algorithm", "cmath", "cstdint", "cstdio", "cstring", "deque", "functional",
                  "map", "numeric", "stdexcept", "string", "unistd.h", "vector"}),
        on_gpu() ? includes({"cuda_runtime.h"}) : "", poison_byte(fault_),
        output_poison_byte(fault_), on_gpu() ? cuda_memory : host_memory,
        needed_parts(operand_parts, main_));
  }

  [[nodiscard]] std::string the_case(const std::string& call) const {
    return fmt::format(
        "namespace reproducer {{\nusing std::isfinite, std::isnan;\n{}\n// The case.\n{}{}{}", call,
        needed_parts(value_parts, main_), main_, ending(is_emulated()));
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
