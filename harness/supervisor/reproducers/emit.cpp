#include "harness/supervisor/reproducers/emit.hpp"

#include <fmt/format.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "harness/protocol/plugin_kind.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

/// A larger reproducer is not run, because it computes its inputs on the host, at tens of
/// nanoseconds an element.
constexpr std::int64_t most_elements_tried = std::int64_t{1} << 27;

/// A temporary folder in `--out`. Its name can be fixed, because only one command at a time holds
/// the lock on `--out`.
class Scratch {
 public:
  explicit Scratch(const fs::path& out) : path_(absolute(out) / ".ulpfuzz-emit") {
    make_folder(path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// The last line holds a digest of the rest. Only a file with the right digest may be overwritten.
std::string last_line_for(const fs::path& path, std::string_view text) {
  return fmt::format("{} Generated file, digest {}\n", path.extension() == ".py" ? "#" : "//",
                     digest_of_text(text));
}

bool is_untouched(const fs::path& path) {
  constexpr std::int64_t largest_reproducer = std::int64_t{1} << 30;
  const std::string text = read_file(path, largest_reproducer);
  const std::size_t body = text.size() - std::min(text.size(), last_line_for(path, "").size());
  return text.substr(body) == last_line_for(path, text.substr(0, body));
}

}  // namespace

void check_reproducer_name(const TargetInfo& target, const fs::path& path) {
  const bool is_python = needs_python(target.plugin);
  const bool suits = is_python ? path.extension() == ".py"
                               : path.extension() == ".cu" ||
                                     (path.extension() == ".cpp" && target.device == "cpu");
  if (!suits) {
    throw UsageError(fmt::format("--emit: {} is a {} target; name a file that ends in {}",
                                 target.name, is_python ? "Python" : "C++",
                                 is_python ? ".py" : ".cu"));
  }
  if (std::error_code error; exists(fs::symlink_status(path, error)) && !is_untouched(path)) {
    throw UsageError(
        fmt::format("--emit: {} is your own file, or a reproducer that was edited, and "
                    "would be lost; name another file",
                    path.string()));
  }
}

void write_reproducer(const fs::path& path, const std::string& text) {
  replace_file(path, text + last_line_for(path, text));
}

void emit_reproducer(const Session& session, const Fault& fault, const fs::path& path) {
  const Scratch scratch(session.options().out);
  make_folder(absolute(path).parent_path());
  const auto write = needs_python(fault.subject.target->plugin) ? write_python : write_cpp;
  Fault whole = fault;
  for (std::size_t i = 0; i < fault.verdict.unused.size(); ++i) {
    whole.test.inputs[i].unused = fault.verdict.unused[i];
  }
  const Words command = write(session, whole, path, scratch.path());
  Console& console = session.console();
  if (command.empty() || largest_operand(fault.test) > most_elements_tried) {
    console.print(fmt::format("Wrote {}, but did not run it{}\n", path.string(),
                              command.empty() ? "" : ": the case is large"));
    return;
  }
  const Finished tried = run_to_end(command);
  console.print(fmt::format("Wrote {}. It {}:\n{}", path.string(),
                            tried.succeeded ? "passes" : "fails too", tried.output));
  if (tried.succeeded) {
    console.warn(path.string() +
                 " does not show the fault, which may need what only ulpfuzz has: fences, late "
                 "inputs, a poisoned allocator, or several calls");
  }
}

}  // namespace ulpfuzz
