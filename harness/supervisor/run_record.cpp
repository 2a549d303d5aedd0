#include "harness/supervisor/run_record.hpp"

#include <ctime>

#include <fmt/chrono.h>
#include <fmt/format.h>

namespace ulpfuzz {

RunRecord describe_run(const Rig& rig, std::uint64_t seed) {
  const DeviceInfo& device = rig.roster().device;
  RunRecord run{.mode = std::string(name_of(rig.options().command)),
                .command = shell_command(rig.options().words),
                .seed = seed,
                .device = device.id,
                .device_name = device.name,
                .wave_width = rig.wave_width(),
                .started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
                .timeout_seconds = rig.timeout_seconds(),
                .compile_timeout_seconds = rig.runner().settings().compile_timeout_seconds,
                .plugins = rig.plugins(),
                .compile = rig.options().compile,
                .unfenced = rig.options().unfenced,
                .config = rig.config().path,
                .versions = device.versions,
                .peak_bytes_per_second = device.peak_bytes_per_second,
                .jobs = device.jobs,
                .builds = rig.builds(),
                .shard = rig.options().shard};
  run.versions["ulpfuzz"] = ULPFUZZ_VERSION;
  return run;
}

}  // namespace ulpfuzz
