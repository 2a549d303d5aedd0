#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"
#include "harness/supervisor/commands/commands.hpp"

namespace ulpfuzz {
namespace {

/// Takes one case all the way through a worker: fences, filling, a kernel, both oracles.
std::optional<Verdict> try_a_case(const Session& session) {
  WorkerClient client(WorkerSettings{.setup = {session.capabilities().device.id, {"builtin"}}});
  const TargetInfo& target = client.capabilities().targets.front();
  const Signature& signature = find_signature(client.capabilities().signatures, target.op);
  const Case test = default_case(signature, target.typings.front().front(), {3, 1000});
  return client.run_one({target.name, target.budget}, to_line(test, signature), no_deadline);
}

std::string large_case_text(std::int64_t memory) {
  constexpr std::int64_t f16_input_and_output = 4;
  for (const int bits : {32, 31}) {
    if (memory > f16_input_and_output << bits) {
      return fmt::format("enough for f16 cases past 2^{} elements", bits);
    }
  }
  return "too little for f16 cases past 2^31 elements, which will be skipped";
}

/// Whether the device works.
bool examine(Options options, const std::string& device, Console& console) {
  options.device = device;
  try {
    const Session session(options, console);
    const DeviceInfo& info = session.capabilities().device;
    console.print(fmt::format("{}: {}\n  memory for a case: {}, {}\n", info.id, info.name,
                              spell_bytes(info.memory), large_case_text(info.memory)));
    for (const auto& [name, version] : info.versions) {
      console.print(fmt::format("  {}: {}\n", name, version));
    }
    const std::vector<TargetInfo>& targets = session.capabilities().targets;
    const auto runs_here = [&](const TargetInfo& target) { return !session.wrong_device(target); };
    console.print(fmt::format("  targets: {} of the {} in {} run here\n",
                              std::ranges::count_if(targets, runs_here), targets.size(),
                              fmt::join(session.plugins(), ", ")));
    const std::optional<Verdict> verdict = try_a_case(session);
    const bool works = verdict && verdict->outcome == Outcome::pass;
    console.print(
        fmt::format("  a built-in case: {}\n",
                    works ? "passed" : "did not pass: " + verdict.value_or(Verdict{}).detail));
    return works;
  } catch (const Unavailable& error) {
    console.print(fmt::format("{}: not available: {}\n", device, error.what()));
    return false;
  }
}

}  // namespace

int doctor_command(const Options& options, Console& console) {
  console.print("ulpfuzz " ULPFUZZ_VERSION "\n");
  const std::string asked = options.device.value_or("auto");
  bool works = false;
  for (const std::string& device :
       asked == "auto" ? std::vector<std::string>{"cuda", "cpu"} : std::vector{asked}) {
    works = examine(options, device, console) || works;
  }
  return static_cast<int>(works ? Conclusion::passed : Conclusion::no_verdict);
}

}  // namespace ulpfuzz
