#include "harness/worker/plugins.hpp"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <set>

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ulpfuzz/abi_convert.hpp>

#include "core/case/contract.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/protocol/plugin_kind.hpp"
#include "oracles/catalogue.hpp"
#include "reports/render/escape.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

/// Bundled plugins lie beside the worker library.
fs::path bundled_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&bundled_folder), &library);
  return fs::path(library.dli_fname).parent_path();
}

fs::path path_of(const std::string& name, const Setup& setup, const std::string& device) {
  if (names_a_file(name)) {
    return setup.libraries.at(name);
  }
  const std::string suffix = bundled_ending(device, setup.wave_width);
  std::vector<std::string> bundled = {"builtin", "specimens"};
  bundled.insert(bundled.end(), adapter_names.begin(), adapter_names.end());
  std::ranges::sort(bundled);
  if (!std::ranges::binary_search(bundled, name)) {
    throw UsageError(unknown_name("bundled plugin", name, bundled));
  }
  fs::path path = bundled_folder() / (name + suffix);
  if (!exists(path)) {
    throw UsageError(fmt::format("{} has not been built yet; run ci/build", path.string()));
  }
  return path;
}

const ulpfuzz_plugin& open_plugin(const fs::path& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);

  if (library == nullptr) {
    throw UsageError(fmt::format("it does not load: {}", dlerror()));
  }
  const auto entry =
      reinterpret_cast<ulpfuzz_plugin_entry>(dlsym(library, "ulpfuzz_describe_plugin"));
  const ulpfuzz_plugin* const plugin = entry == nullptr ? nullptr : entry();
  if (plugin == nullptr) {
    throw UsageError("it does not export ulpfuzz_describe_plugin; include <ulpfuzz/plugin.hpp>");
  }
  if (plugin->abi_version != ULPFUZZ_ABI_VERSION) {
    throw UsageError(fmt::format(
        "it was built for ABI version {}, and this ulpfuzz has {}; build it with these headers",
        plugin->abi_version, ULPFUZZ_ABI_VERSION));
  }
  return *plugin;
}

/// Copies a struct that has at least `first_size` bytes, as in the first release. Members that were
/// added after the plugin was built are zero.
template <class Struct>
Struct sized(const Struct* pointer, std::string_view name,
             std::size_t first_size = sizeof(Struct)) {
  if (pointer == nullptr || pointer->size < first_size) {
    throw UsageError(fmt::format("a ulpfuzz_{} is null or too small; set its `size`", name));
  }
  Struct copy{};
  std::memcpy(&copy, pointer, std::min<std::size_t>(pointer->size, sizeof copy));
  return copy;
}

template <class Enum>
Enum in_range(std::int32_t number, std::string_view kind) {
  if (number < 0 || number >= std::ssize(names_of(Enum{}))) {
    throw UsageError(fmt::format("{} is no {} that this ulpfuzz knows", number, kind));
  }
  return static_cast<Enum>(number);
}

/// Writes the typing as a case line and parses it, to reuse the parser's checks and messages.
Typing read_typing(const ulpfuzz_typing& typing, const Signature& signature) {
  const Dtype dtype = in_range<Dtype>(typing.dtype, "dtype");
  std::string line = to_line(smallest_case(signature, dtype), signature);
  for (int i = 0; i < typing.exception_count; ++i) {
    line += fmt::format(" {}.dtype={}", typing.exception_names[i],
                        name_of(in_range<Dtype>(typing.exception_dtypes[i], "dtype")));
  }
  return typing_of(parse_case(line, {signature}));
}

/// If all the typings of a dtype are unavailable, the dtype is marked unavailable. If only some
/// are, those typings are dropped.
void read_typings(const ulpfuzz_target& target, const Signature& signature, TargetInfo& info) {
  std::vector<std::pair<Typing, const char*>> declared;
  std::set<Dtype> available;
  for (int i = 0; i < target.typing_count; ++i) {
    const ulpfuzz_typing typing =
        sized(target.typings[i], "typing", offsetof(ulpfuzz_typing, unavailable));
    declared.emplace_back(read_typing(typing, signature), typing.unavailable);
    if (typing.unavailable == nullptr) {
      available.insert(declared.back().first.front());
    }
  }
  for (const auto& [typing, why_unavailable] : declared) {
    if (!available.contains(typing.front())) {
      info.unavailable.emplace(name_of(typing.front()), why_unavailable);
    } else if (why_unavailable != nullptr) {
      continue;
    }
    info.typings.push_back(typing);
  }
}

Domain read_domain(const ulpfuzz_domain* declared) {
  const Domain domain = declared == nullptr ? Domain{} : abi::from_c(sized(declared, "domain"));
  if (domain.min_rank < 0 || domain.min_rank > domain.max_rank || domain.min_rank > max_rank ||
      domain.multiple_of < 1 || domain.multiple_of > 1 << 20 || domain.max_elements < 0 ||
      domain.alignment < 8 || domain.alignment > 4096 ||
      !std::has_single_bit<unsigned>(domain.alignment)) {
    throw UsageError(
        "its domain needs 0 <= min_rank <= max_rank, multiple_of from 1 to 2^20, max_elements >= "
        "0, "
        "and an alignment that is a power of two from 8 to 4096");
  }
  return domain;
}

Budget read_budget(const ulpfuzz_budget* declared, const Signature& signature) {
  if (declared == nullptr) {
    return {.steps = signature.steps};
  }
  Budget budget = abi::from_c(sized(declared, "budget"));
  budget.steps = budget.steps == Budget{}.steps ? signature.steps : budget.steps;
  in_range<Growth>(declared->growth, "growth");
  in_range<Narrow>(declared->narrow, "narrow format");
  const auto is_amount = [](double amount) { return amount >= 0; };
  if (!std::ranges::all_of(std::array{budget.ulps, budget.slack, budget.steps, budget.max_ulp,
                                      budget.max_rel, budget.max_abs},
                           is_amount) ||
      !std::isfinite(budget.ulps + budget.slack + budget.steps)) {
    throw UsageError("its budget needs figures of 0 or more, and only the caps may be infinite");
  }
  return budget;
}

std::vector<std::string> read_variants(const ulpfuzz_target& target) {
  std::vector<std::string> variants;
  for (int i = 0; i < target.variant_count; ++i) {
    const std::string name = lower_case(target.variants[i]);
    if (!is_variant_name(name) || std::ranges::count(variants, name) > 0) {
      throw UsageError(fmt::format(
          "the variant '{}' needs a name of its own, of letters, digits and _ . : , + -", name));
    }
    variants.push_back(name);
  }
  return variants;
}

std::vector<std::string> words_of(const char* text) {
  std::vector<std::string> words;
  for (const std::string_view word : split(text == nullptr ? "" : text, " ")) {
    if (!word.empty()) {
      words.push_back(lower_case(word));
    }
  }
  return words;
}

std::vector<std::string> read_overwrites(const ulpfuzz_target& target, const Signature& signature) {
  std::vector<std::string> inputs(signature.inputs.size());
  std::ranges::transform(signature.inputs, inputs.begin(), &OperandSignature::name);
  std::vector<std::string> overwrites = words_of(target.overwrites);
  for (const std::string& name : overwrites) {
    if (std::ranges::count(inputs, name) == 0) {
      throw UsageError("overwrites: " + unknown_name("input", name, inputs));
    }
  }
  return overwrites;
}

/// Reads the words that name optional outputs and fixed attributes, and tries them on a case.
void read_options(const ulpfuzz_target& target, const Signature& signature, TargetInfo& info) {
  info.optional_outputs = words_of(target.optional_outputs);
  info.fixed = words_of(target.fixed);
  const Case sample = with_optional_outputs(
      default_case(signature, info.typings.front().front(), smallest_shape(signature)), info,
      signature);
  fixed_attributes(info, sample, signature);
  for (std::size_t i = 0; i < info.optional_outputs.size(); ++i) {
    const Operand& output = sample.outputs[signature.outputs.size() + i];
    if (info.optional_outputs[i] != output.name) {
      info.optional_outputs[i] = fmt::format("{}:{}", output.name, name_of(output.dtype));
    }
  }
}

/// A line of a corpus starts with the target's name, and `#` starts a comment there.
void check_fits_in_a_corpus(const std::string& name) {
  if (std::string_view rest = name;
      next_word(rest) != name || printable(name) != name || name.find('#') != std::string::npos) {
    throw UsageError("its name has a blank, a # or a control character; use _ instead");
  }
}

TargetInfo read_target(const ulpfuzz_target& target, const std::vector<Signature>& signatures) {
  TargetInfo info{.name = target.name == nullptr ? "" : target.name};
  try {
    const std::vector<std::string_view> parts = split(info.name, "/");
    if (parts.size() != 2 || parts[1].empty() || target.run == nullptr || target.typing_count < 1) {
      throw UsageError("it needs a name like softmax/mine, a function, and at least one dtype");
    }
    check_fits_in_a_corpus(info.name);
    const Signature& signature = find_signature(signatures, parts[0]);
    info.op = signature.name;
    info.device = target.device == ULPFUZZ_DEVICE_CUDA ? "cuda" : "cpu";
    read_typings(target, signature, info);
    info.domain = read_domain(target.domain);
    info.budget = read_budget(target.budget, signature);
    info.variants = read_variants(target);
    read_options(target, signature, info);
    info.max_shapes = target.max_shapes;
    info.wave_width = target.wave_width;
    info.tags = target.tags == nullptr ? "" : target.tags;
    info.compiles = (target.flags & ULPFUZZ_COMPILES) != 0;
    info.own_outputs = (target.flags & ULPFUZZ_OWN_OUTPUTS) != 0;
    info.default_stream = (target.flags & ULPFUZZ_DEFAULT_STREAM) != 0;
    info.lasting_outputs = (target.flags & ULPFUZZ_LASTING_OUTPUTS) != 0;
    info.immutable_outputs = (target.flags & ULPFUZZ_IMMUTABLE_OUTPUTS) != 0;
    info.overwrites = read_overwrites(target, signature);
    read_contract(words_of(target.values), words_of(target.dims), signature, info);
    if (info.max_shapes < 0) {
      throw UsageError("its max_shapes is negative; 0 sets no limit");
    }
    if (info.own_outputs && info.domain.in_place) {
      throw UsageError(
          "it cannot work in place and allocate its output too; give it an `out` to fill");
    }
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("target '{}': {}", info.name, error.what()));
  }
  return info;
}

/// `a/b` for `a/b.cuda.so`.
fs::path stem_of(const std::string& plugin) {
  return plugin.ends_with(".so") ? fs::path(plugin).replace_extension().replace_extension()
                                 : fs::path(plugin);
}

/// A user may name several builds of one plugin; the one for the device and its waves wins.
void add_target(std::vector<LoadedTarget>& targets, LoadedTarget target, const std::string& device,
                int wave_width) {
  const auto same = std::ranges::find_if(
      targets, [&](const LoadedTarget& other) { return other.info.name == target.info.name; });
  if (same == targets.end()) {
    targets.push_back(std::move(target));
  } else if (stem_of(same->info.plugin) == stem_of(target.info.plugin) &&
             same->info.plugin != target.info.plugin && same->info.device == "cuda" &&
             target.info.device == "cuda") {
    // Host builds may declare a library's targets too, so as to say why they are skipped.
    if (target.info.plugin.ends_with(".cuda.so")) {
      *same = std::move(target);
    }
  } else if (runs_on(same->info, target.info.device, target.info.wave_width) ||
             runs_on(target.info, same->info.device, same->info.wave_width)) {
    throw UsageError(fmt::format("the target {} is also in {}; rename one of them",
                                 target.info.name, same->info.plugin));
  } else if (runs_on(target.info, device, wave_width)) {
    *same = std::move(target);
  }
}

/// Returns the number of ops. An older plugin's struct ends before `op_count`, and has none.
int define_ops_of(const ulpfuzz_plugin& plugin) {
  if (plugin.size < offsetof(ulpfuzz_plugin, op_count)) {
    throw UsageError("a ulpfuzz_plugin is null or too small; set its `size`");
  }
  const int count = plugin.size < sizeof plugin ? 0 : plugin.op_count;
  for (int i = 0; i < count; ++i) {
    define_op({plugin.ops == nullptr || plugin.ops[i] == nullptr ? "" : plugin.ops[i]});
  }
  return count;
}

struct Opened {
  const ulpfuzz_plugin* plugin = nullptr;
  std::fenv_t mode = {};
};

/// Calls `visit(name, its place)` for each plugin, and names the plugin in any error.
template <class Visit>
void for_each_plugin(const Setup& setup, WorkerStatus& worker_status, Visit visit) {
  for (int i = 0; i < std::ssize(setup.plugins); ++i) {
    worker_status.loading = i + 1;
    try {
      visit(setup.plugins[i], i);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("plugin {}: {}", setup.plugins[i], error.what()));
    }
  }
}

}  // namespace

Plugins load_plugins(const Setup& setup, const std::string& device, const OpenPython& open_python,
                     WorkerStatus& worker_status) {
  // Libraries come first, since a Python target needs its op as soon as it is imported.
  std::vector<Opened> opened(setup.plugins.size());
  for (const bool is_python : {false, true}) {
    for_each_plugin(setup, worker_status, [&](const std::string& name, int i) {
      if (needs_python(name) != is_python) {
        return;
      }
      const ulpfuzz_plugin& plugin =
          is_python ? open_python(name) : open_plugin(path_of(name, setup, device));
      opened[i].plugin = &plugin;
      std::fegetenv(&opened[i].mode);
      std::fesetenv(FE_DFL_ENV);
      if (define_ops_of(plugin) < 1 && plugin.target_count < 1 && !is_python) {
        throw UsageError("it has no target; define a ulpfuzz::Target at namespace scope");
      }
    });
  }
  const std::vector<Signature> signatures = op_signatures();
  Plugins plugins;
  std::set<const ulpfuzz_plugin*> seen;
  for_each_plugin(setup, worker_status, [&](const std::string& name, int number) {
    const ulpfuzz_plugin& plugin = *opened[number].plugin;
    if (!seen.insert(&plugin).second) {
      return;
    }
    for (int i = 0; i < plugin.target_count; ++i) {
      const ulpfuzz_target entry =
          sized(plugin.targets[i], "target", offsetof(ulpfuzz_target, overwrites));
      LoadedTarget target{read_target(entry, signatures), entry, opened[number].mode};
      target.info.plugin = name;
      add_target(plugins.targets, std::move(target), device, setup.wave_width);
    }
    if (plugin.versions != nullptr && *plugin.versions != '\0') {
      plugins.versions[name] = plugin.versions;
    }
  });
  worker_status.loading = 0;
  std::ranges::sort(plugins.targets, {},
                    [](const LoadedTarget& target) { return target.info.name; });
  return plugins;
}

}  // namespace ulpfuzz
