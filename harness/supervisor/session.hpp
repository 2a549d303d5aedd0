// What every command that loads plugins starts from: the options, the configuration, and a client
// of a worker that has the plugins loaded.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/supervisor/cli/console.hpp"
#include "harness/supervisor/cli/options.hpp"
#include "harness/supervisor/compile/source_plugins.hpp"
#include "harness/supervisor/config/config.hpp"
#include "harness/supervisor/os/shell.hpp"
#include "harness/supervisor/workers/worker_client.hpp"

namespace ulpfuzz {

/// One target in one dtype. Results, budgets and findings each belong to one of these, which the
/// code calls their `subject`.
struct TargetDtype {
  const TargetInfo* target;
  const Signature* signature;
  Dtype dtype;
  Budget budget;
};

/// The file of `--config`, or ulpfuzz.toml if there is one.
Config config_of(const Options& options);

class Session {
 public:
  /// Throws UsageError or Unavailable.
  Session(Options options, Console& console);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const std::vector<std::string>& plugins() const { return plugins_; }
  [[nodiscard]] const Capabilities& capabilities() const { return client_->capabilities(); }
  [[nodiscard]] double timeout_seconds() const { return client_->timeout_seconds(); }
  [[nodiscard]] WorkerClient& client() { return *client_; }
  [[nodiscard]] const WorkerClient& client() const { return *client_; }
  [[nodiscard]] int wave_width() const { return options_.wave_width.value_or(32); }
  [[nodiscard]] Console& console() const { return console_; }

  /// The targets that any of the globs names; all if there are none. Throws UsageError for a glob
  /// that names nothing.
  [[nodiscard]] std::vector<const TargetInfo*> select(const std::vector<std::string>& globs) const;

  /// For a name or glob that matches no loaded target: whether it probably belongs to a plugin that
  /// `--plugin` leaves out. Otherwise it is mistyped, or its target no longer exists.
  [[nodiscard]] bool is_of_an_omitted_plugin(const std::string& glob) const;

  /// For source plugins: those of the configuration and of the command line.
  [[nodiscard]] CompileFlags compile_flags() const;

  /// Whether large cases were asked of the cpu device.
  [[nodiscard]] bool needs_patience() const;

  /// Whether `--dtype` selects the dtype.
  [[nodiscard]] bool wants(Dtype dtype) const;

  [[nodiscard]] TargetDtype subject(const TargetInfo& target, Dtype dtype) const;

  /// A skip, if the target was built for the other device.
  [[nodiscard]] std::optional<Verdict> wrong_device(const TargetInfo& target) const;

  /// As `wrong_device`, but also a skip if the target declares the dtype unavailable on this
  /// machine.
  [[nodiscard]] std::optional<Verdict> cannot_run(const TargetInfo& target, Dtype dtype) const;

  /// Which device is in use and, if it is not the GPU, why not.
  [[nodiscard]] std::string device_text() const;

  /// A digest of each plugin's sources, library or script, with the code that was loaded along.
  [[nodiscard]] std::map<std::string, std::string> builds() const;

  /// A command that a shell can run as it stands, from the same folder.
  [[nodiscard]] std::string replay_command(const std::string& target,
                                           const std::string& line) const;

  /// As `replay_command`, for any subcommand. The options that recreate this `Session` follow
  /// `words`.
  [[nodiscard]] std::string command_for(Words words) const;

 private:
  std::unique_ptr<WorkerClient> start_client();
  void check_scope(const Scope& scope) const;
  [[nodiscard]] std::string digest_of_dependencies() const;
  [[nodiscard]] bool lacks_op(const std::string& op) const;

  Options options_;
  Console& console_;
  Config config_;
  std::vector<std::string> plugins_;
  std::string why_not_cuda_;
  std::map<std::string, CompiledPlugin> compiled_;
  std::unique_ptr<WorkerClient> client_;
  mutable std::map<std::string, Signature> signatures_;  ///< By target, within its contract.
};

}  // namespace ulpfuzz
