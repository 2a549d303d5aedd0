#include "harness/supervisor/rig.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <ulpfuzz/text.hpp>

namespace ulpfuzz {
namespace {

const std::vector<std::string> default_plugins = {"builtin"};
constexpr const char* default_config = "ulpfuzz.toml";

Config config_of(const Options& options) {
  if (std::error_code error; !options.config && !std::filesystem::exists(default_config, error)) {
    return {};
  }
  return read_config(options.config.value_or(default_config));
}

std::vector<std::string> plugins_of(const Options& options, const Config& config) {
  if (!options.plugins.empty()) {
    return options.plugins;
  }
  return config.plugins.empty() ? default_plugins : config.plugins;
}

std::string quoted(const std::string& word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) {
    return word;
  }
  std::string text = "'";
  for (const char letter : word) {
    text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return text + "'";
}

}  // namespace

std::string shell_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) {
    command += (command.empty() ? "" : " ") + quoted(word);
  }
  return command;
}

Rig::Rig(Options options, Console& console)
    : options_(std::move(options)),
      console_(console),
      config_(config_of(options_)),
      plugins_(plugins_of(options_, config_)),
      runner_({{options_.device.value_or("auto"), plugins_, options_.jobs, options_.max_memory},
               options_.timeout_seconds.value_or(default_timeout_seconds),
               options_.command == Command::replay}) {
  for (const BudgetEntry& entry : config_.budgets) {
    check_scope(entry.scope);
  }
  for (const KnownEntry& entry : config_.known) {
    check_scope(entry.scope);
    if (entry.cause.value_or(Cause::unknown) != Cause::unknown) {
      console_.warn(entry.scope.place + ": no finding has a cause yet, so this entry matches none");
    }
  }
}

// An entry may be for a plugin that this run does not load, but its op has to exist.
void Rig::check_scope(const Scope& scope) const {
  const auto named = [&](const TargetInfo& target) { return glob_names(scope.glob, target.name); };
  if (std::ranges::any_of(roster().targets, named)) {
    return;
  }
  if (const std::string op = scope.glob.substr(0, scope.glob.find('/'));
      op.find_first_of("*?[") == std::string::npos) {
    try {
      find_signature(roster().signatures, op);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: target: {}", scope.place, error.what()));
    }
  }
  console_.warn(fmt::format("{}: no loaded target matches '{}'", scope.place, scope.glob));
}

std::vector<const TargetInfo*> Rig::select(const std::vector<std::string>& globs) const {
  std::vector<std::string> names;
  std::vector<const TargetInfo*> selected;
  for (const TargetInfo& target : roster().targets) {
    names.push_back(target.name);
    const auto names_it = [&](const std::string& glob) { return glob_names(glob, target.name); };
    if (globs.empty() || std::ranges::any_of(globs, names_it)) {
      selected.push_back(&target);
    }
  }
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(names,
                             [&](const std::string& name) { return glob_names(glob, name); })) {
      throw UsageError(unknown_name("target", glob, names) +
                       "\n'ulpfuzz list' shows the loaded targets, and --plugin loads others.");
    }
  }
  return selected;
}

bool Rig::wants(Dtype dtype) const {
  return options_.dtypes.empty() || std::ranges::count(options_.dtypes, dtype) > 0;
}

Subject Rig::subject(const TargetInfo& target, Dtype dtype) const {
  return {&target, &find_signature(roster().signatures, target.op), dtype,
          config_.budget_for(target, dtype)};
}

std::optional<Verdict> Rig::wrong_device(const TargetInfo& target) const {
  if (target.device == roster().device.kind()) {
    return std::nullopt;
  }
  return Verdict::skip("built for another device",
                       fmt::format("{} runs on {}, and the device is {}", target.plugin,
                                   target.device, roster().device.id));
}

std::string Rig::device_text() const {
  const DeviceInfo& device = roster().device;
  return fmt::format("Device: {} ({}){}\n", device.id, device.name,
                     device.why_not_cuda.empty() ? "" : "; no GPU: " + device.why_not_cuda);
}

std::string Rig::replay_command(const std::string& target, const std::string& line) const {
  std::vector<std::string> words = {options_.words.front(), "replay", target, line};
  if (plugins_ != default_plugins || !config_.plugins.empty()) {
    for (const std::string& plugin : plugins_) {
      words.insert(words.end(), {"--plugin", plugin});
    }
  }
  words.insert(words.end(), {"--device", roster().device.kind()});
  if (!config_.path.empty()) {
    words.insert(words.end(), {"--config", config_.path});
  }
  if (timeout_seconds() != default_timeout_seconds) {
    words.insert(words.end(), {"--timeout", fmt::format("{}s", timeout_seconds())});
  }
  return shell_command(words);
}

}  // namespace ulpfuzz
