#include "harness/supervisor/results/run_record.hpp"

#include <ctime>

#include <fmt/chrono.h>
#include <fmt/format.h>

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
                .shard = session.options().shard};
  run.versions["ulpfuzz"] = ULPFUZZ_VERSION;
  return run;
}

}  // namespace ulpfuzz
