#include "harness/supervisor/results/run_record.hpp"

#include <ctime>

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"

namespace ulpfuzz {

RunRecord describe_run(const Session& session, std::uint64_t seed) {
  const DeviceInfo& device = session.capabilities().device;
  RunRecord run{.mode = std::string(name_of(session.options().command)),
                .command = shell_command(session.options().words),
                .seed = seed,
                .device = device.id,
                .device_name = device.name,
                .wave_width = session.wave_width(),
                .started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
                .timeout_seconds = session.timeout_seconds(),
                .compile_timeout_seconds = session.client().settings().compile_timeout_seconds,
                .plugins = session.plugins(),
                .compile = session.options().compile,
                .unfenced = session.options().unfenced,
                .config = session.config().path,
                .versions = device.versions,
                .peak_bytes_per_second = device.peak_bytes_per_second,
                .jobs = device.jobs,
                .builds = session.builds(),
                .shard = session.options().shard,
                .fail_on = session.options().fail_on.value_or(
                    session.config().fail_on.value_or(all_severities))};
  run.versions["ulpfuzz"] = ULPFUZZ_VERSION;
  return run;
}

Declared describe_target(const TargetInfo& target) {
  const Domain& domain = target.domain;
  std::string limits =
      fmt::format("{} {}", fmt::join(target.fixed, " "),
                  std::tie(domain.min_rank, domain.max_rank, domain.multiple_of,
                           domain.max_elements, domain.last_axis_only, domain.same_shapes_only,
                           domain.several_axes, domain.strides, domain.negative_strides,
                           domain.offsets, domain.empty, domain.in_place, domain.alignment));
  for (const ExtentSet& set : target.dims) {
    limits += " " + set.text;
  }
  Declared declared{target.plugin, fmt::format("{:016x}", hash_text(limits)),
                    target.optional_outputs};
  declared.contract = target.contract;
  for (std::size_t i = 0; i < target.values.size(); ++i) {
    if (const ValueRange& range = target.values[i]; range != ValueRange()) {
      declared.exemptions.push_back(
          fmt::format("values of input {} from {:g} to {:g}", i, range.least, range.most));
    }
  }
  for (const std::string& input : target.overwrites) {
    declared.exemptions.push_back("overwrites " + input);
  }
  if (target.default_stream) {
    declared.exemptions.emplace_back("default_stream");
  }
  if (target.own_outputs && !target.lasting_outputs) {
    declared.exemptions.emplace_back("reuses_outputs");
  }
  return declared;
}

}  // namespace ulpfuzz
