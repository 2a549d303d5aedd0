#include "harness/supervisor/session.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "harness/supervisor/cli/target_names.hpp"
#include "harness/supervisor/os/home.hpp"

namespace ulpfuzz {
namespace {

const std::vector<std::string> default_plugins = {"builtin"};
constexpr const char* default_config = "ulpfuzz.toml";

std::vector<std::string> plugins_of(const Options& options, const Config& config) {
  if (!options.plugins.empty()) {
    return options.plugins;
  }
  return config.plugins.empty() ? default_plugins : config.plugins;
}

double compile_timeout_of(const Options& options, double timeout_seconds) {
  return options.compile_timeout_seconds.value_or(default_compile_timeout(timeout_seconds));
}

void check_plugin_file(const std::string& plugin) {
  if (std::error_code error; !std::filesystem::is_regular_file(plugin, error)) {
    throw UsageError(fmt::format("plugin {}: there is no such file; check the path", plugin));
  }
  if (kind_of_plugin(plugin) == PluginKind::unknown) {
    throw UsageError(
        fmt::format("plugin {}: name a .cu, .cpp, .so or .py file that declares targets; 'ulpfuzz "
                    "init' writes one",
                    plugin));
  }
}

/// The command line's come last, so that they win.
CompileFlags joined(CompileFlags flags, const CompileFlags& more) {
  for (const auto list : {&CompileFlags::include, &CompileFlags::define, &CompileFlags::nvcc_flags,
                          &CompileFlags::cxx_flags}) {
    std::ranges::copy(more.*list, std::back_inserter(flags.*list));
  }
  return flags;
}

void append_flags(Words& words, const CompileFlags& flags) {
  for (const std::string& folder : flags.include) {
    words.insert(words.end(), {"-I", folder});
  }
  for (const std::string& definition : flags.define) {
    words.insert(words.end(), {"-D", definition});
  }
  if (!flags.nvcc_flags.empty()) {
    words.push_back("--nvcc-flags=" + shell_command(flags.nvcc_flags));
  }
  if (!flags.cxx_flags.empty()) {
    words.push_back("--cxx-flags=" + shell_command(flags.cxx_flags));
  }
}

}  // namespace

Config config_of(const Options& options) {
  if (std::error_code error; !options.config && !std::filesystem::exists(default_config, error)) {
    return {};
  }
  return read_config(options.config.value_or(default_config));
}

Session::Session(Options options, Console& console)
    : options_(std::move(options)),
      console_(console),
      config_(config_of(options_)),
      plugins_(plugins_of(options_, config_)),
      client_(start_client()) {
  const double timeout = options_.timeout_seconds.value_or(
      needs_patience() ? default_patient_seconds : default_timeout_seconds);
  client_->set_timeouts(timeout, compile_timeout_of(options_, timeout));
  for (const BudgetEntry& entry : config_.budgets) {
    check_scope(entry.scope);
  }
  for (const KnownEntry& entry : config_.known) {
    check_scope(entry.scope);
  }
}

std::unique_ptr<WorkerClient> Session::start_client() {
  WorkerSettings settings{.setup = {.device = options_.device.value_or("auto"),
                                    .jobs = options_.jobs,
                                    .max_memory = options_.max_memory,
                                    .unfenced = options_.unfenced,
                                    .oracle = options_.oracle,
                                    .batching = options_.batching,
                                    .screens_folder = cache_folder("screens-1").value_or(""),
                                    .worker_program = worker_program()},
                          .compile_timeout_seconds = compile_timeout_of(
                              options_, options_.timeout_seconds.value_or(default_timeout_seconds)),
                          .echo = options_.command == Command::replay};
  settings.setup.wave_width = wave_width();
  if (wave_width() == 64) {
    if (settings.setup.device.starts_with("cuda")) {
      throw UsageError("--wave 64: the waves of NVIDIA's GPUs are 32 wide; use --device cpu");
    }
    settings.setup.device = "cpu";
  }

  std::ranges::for_each(plugins_ | std::views::filter(names_a_file), check_plugin_file);
  DeviceInfo device;
  for (const std::string& plugin : plugins_) {
    const PluginKind kind = kind_of_plugin(plugin);
    if (kind == PluginKind::cuda_source && device.id.empty()) {
      device = WorkerClient(settings)
                   .capabilities()
                   .device;  // Only a worker can tell what to build for.
    }
    if (kind == PluginKind::cuda_source || kind == PluginKind::cpp_source) {
      compiled_[plugin] = compile_plugin(plugin, compile_flags(), device, wave_width(), console_);
      settings.setup.libraries[plugin] = compiled_[plugin].library;
    } else if (kind == PluginKind::library) {
      settings.setup.libraries[plugin] = std::filesystem::absolute(plugin);
    }
  }
  settings.setup.plugins = plugins_;
  auto client = std::make_unique<WorkerClient>(settings);
  why_not_cuda_ = client->capabilities().device.why_not_cuda;
  if (settings.setup.device == "auto" && client->capabilities().device.kind() == "cuda" &&
      std::ranges::count(client->capabilities().targets, "cuda", &TargetInfo::device) == 0) {
    why_not_cuda_ = "no loaded target runs on one";
    settings.setup.device = "cpu";
    return std::make_unique<WorkerClient>(settings);
  }
  return client;
}

// An entry may be for a plugin that this run does not load, and that plugin may define its op.
void Session::check_scope(const Scope& scope) const {
  const auto named = [&](const TargetInfo& target) { return glob_names(scope.glob, target.name); };
  if (std::ranges::any_of(capabilities().targets, named)) {
    return;
  }
  const std::optional<std::string> meant = target_mistyped_as(scope.glob, capabilities().targets);
  if (const std::string op = op_in(scope.glob);
      meant && options_.plugins.empty() && op_in(*meant) != op && lacks_op(op)) {
    throw UsageError(
        fmt::format("{}: target: unknown op '{}'; did you mean '{}'? If another plugin defines "
                    "that op, add the "
                    "plugin to `plugins`",
                    scope.place, op, op_in(*meant)));
  }
  console_.warn(fmt::format("{}: no loaded target matches '{}'{}", scope.place, scope.glob,
                            meant ? fmt::format("; did you mean '{}'?", *meant) : ""));
}

bool Session::lacks_op(const std::string& op) const {
  return op.find_first_of("*?[") == std::string::npos &&
         std::ranges::count(capabilities().signatures, op, &Signature::name) == 0;
}

bool Session::is_of_an_omitted_plugin(const std::string& glob) const {
  const auto is_loaded = [&](const std::string& listed) {
    return std::ranges::any_of(plugins_, [&](const std::string& plugin) {
      std::error_code error;
      return plugin == listed || std::filesystem::equivalent(plugin, listed, error);
    });
  };
  const auto has_op = [&](const TargetInfo& target) {
    return glob_names(op_in(glob), target.name);
  };
  if (options_.plugins.empty() ||
      std::ranges::any_of(capabilities().targets,
                          [&](const auto& target) { return glob_names(glob, target.name); })) {
    return false;
  }
  if (!std::ranges::all_of(config_.plugins, is_loaded)) {
    return true;
  }
  // If the configuration does not list the plugins, a near miss is more likely a slip.
  return config_.plugins.empty() && std::ranges::none_of(capabilities().targets, has_op) &&
         !target_mistyped_as(glob, capabilities().targets);
}

std::vector<const TargetInfo*> Session::select(const std::vector<std::string>& globs) const {
  std::vector<std::string> names;
  std::vector<const TargetInfo*> selected;
  for (const TargetInfo& target : capabilities().targets) {
    names.push_back(target.name);
    const auto names_it = [&](const std::string& glob) { return glob_names(glob, target.name); };
    if (globs.empty() || std::ranges::any_of(globs, names_it)) {
      selected.push_back(&target);
    }
  }
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(names,
                             [&](const std::string& name) { return glob_names(glob, name); })) {
      throw UsageError(unknown_name("target", glob, names_like(glob, capabilities().targets)) +
                       "\n'ulpfuzz list' shows the loaded targets, and --plugin loads others.");
    }
  }
  return selected;
}

CompileFlags Session::compile_flags() const { return joined(config_.compile, options_.compile); }

bool Session::needs_patience() const {
  return capabilities().device.kind() == "cpu" &&
         (options_.large == Large::on || options_.large == Large::only);
}

bool Session::wants(Dtype dtype) const {
  return options_.dtypes.empty() || std::ranges::count(options_.dtypes, dtype) > 0;
}

TargetDtype Session::subject(const TargetInfo& target, Dtype dtype) const {
  const auto [entry, is_new] = signatures_.try_emplace(target.name);
  if (is_new) {
    entry->second = within_contract(find_signature(capabilities().signatures, target.op), target);
  }
  return {&target, &entry->second, dtype, config_.budget_for(target.name, dtype, target.budget)};
}

std::optional<Verdict> Session::wrong_device(const TargetInfo& target) const {
  if (runs_on(target, capabilities().device.kind(), wave_width())) {
    return std::nullopt;
  }
  if (target.device == capabilities().device.kind()) {
    return Verdict::skip(
        "built for another device",
        fmt::format("its waves are {} wide, and --wave is {}", target.wave_width, wave_width()));
  }
  const auto compiled = compiled_.find(target.plugin);
  const std::string why = compiled == compiled_.end() ? "" : compiled->second.why_not_cpu;
  return Verdict::skip("built for another device",
                       fmt::format("it runs on {}, and the device is {}{}", target.device,
                                   capabilities().device.id, why.empty() ? "" : ": " + why));
}

std::optional<Verdict> Session::cannot_run(const TargetInfo& target, Dtype dtype) const {
  std::optional<Verdict> skip = wrong_device(target);
  const auto why = target.unavailable.find(std::string(name_of(dtype)));
  if (!skip && why != target.unavailable.end()) {
    skip = Verdict::skip(std::string(unavailable_dtype), why->second);
  }
  return skip;
}

std::string Session::device_text() const {
  const DeviceInfo& device = capabilities().device;
  return fmt::format("Device: {} ({}){}\n", device.id, device.name,
                     why_not_cuda_.empty() ? "" : "; no GPU: " + why_not_cuda_);
}

// Paths differ between machines, so only the contents of the files count.
std::string Session::digest_of_dependencies() const {
  const auto& libraries = client_->settings().setup.libraries;
  std::multiset<std::string> digests;
  for (const auto& file : client_->loaded_code().with_plugins()) {
    const auto is_file_of = [&](const std::string& plugin) {
      std::error_code error;
      return std::filesystem::equivalent(libraries.contains(plugin) ? libraries.at(plugin) : plugin,
                                         file.first, error);
    };
    if (std::ranges::none_of(plugins_, is_file_of)) {
      digests.insert(file.second);
    }
  }
  return fmt::format("{}", fmt::join(digests, ""));
}

std::map<std::string, std::string> Session::builds() const {
  const std::string dependencies = digest_of_dependencies();
  std::map<std::string, std::string> digests;
  for (const std::string& plugin : plugins_) {
    const PluginKind kind = kind_of_plugin(plugin);
    if (kind == PluginKind::bundled) {
      digests[plugin] =
          digest_of_code(home_folder() / "lib" /
                         (plugin + bundled_ending(capabilities().device.kind(), wave_width())));
    } else if (kind != PluginKind::adapter) {  // An adapter's library has a version.
      const std::string own =
          compiled_.contains(plugin) ? compiled_.at(plugin).digest : digest_of_code(plugin);
      digests[plugin] = dependencies.empty() ? own : digest_of_text(own + dependencies);
    }
  }
  return digests;
}

std::string Session::replay_command(const std::string& target, const std::string& line) const {
  // A fault that needs many calls, or the decoy's values, would not show in a replay.
  return command_for(options_.command == Command::bench ? Words{"bench", target, "--case", line}
                                                        : Words{"replay", target, line});
}

std::string Session::command_for(Words words) const {
  const bool is_bench = words.front() == "bench";
  words.insert(words.begin(), options_.words.front());
  if (plugins_ != default_plugins || !config_.plugins.empty()) {
    for (const std::string& plugin : plugins_) {
      std::ranges::copy(names_a_problem(plugin) ? shell_words(plugin) : Words{"--plugin", plugin},
                        std::back_inserter(words));
    }
  }
  words.insert(words.end(), {"--device", capabilities().device.kind()});
  if (wave_width() != 32) {
    words.insert(words.end(), {"--wave", std::to_string(wave_width())});
  }
  if (!config_.path.empty()) {
    words.insert(words.end(), {"--config", config_.path});
  }
  if (timeout_seconds() != default_timeout_seconds) {
    words.insert(words.end(), {"--timeout", fmt::format("{}s", timeout_seconds())});
  }
  if (const double seconds = client_->settings().compile_timeout_seconds;
      seconds != default_compile_timeout(timeout_seconds())) {
    words.insert(words.end(), {"--compile-timeout", fmt::format("{}s", seconds)});
  }
  if (options_.unfenced && !is_bench) {
    words.emplace_back("--unfenced");
  }
  append_flags(words, options_.compile);
  return shell_command(words);
}

}  // namespace ulpfuzz
