#include "reports/render/bench_remarks.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

constexpr std::string_view fails = "FAILS";

struct Remark {
  std::string_view words;
  std::string_view meaning;
};

/// In the order of `Caveat`.
constexpr std::array<Remark, names_of(Caveat{}).size()> remarks = {{
    {"TOO FAST", "the hardware cannot do the op's work in that time, so some of it was not done"},
    {"other streams", "it left work on a stream other than the call's, and the time includes it"},
    {"waits", "it waits for the device within its call, so the time includes some of the host's"},
    {"unsettled", "--sample-time ended before the noise of the median fell to 0.5%"},
    {"partly judged", "its bits differ from call to call, and only some outputs were judged"},
    {"sampled", "the oracle costs so much that only some elements of the output were judged"},
}};

}  // namespace

std::string remarks_of(const Benchmark& benchmark) {
  std::vector<std::string_view> words;
  if (benchmark.verdict != Outcome::pass) {
    words.emplace_back(benchmark.verdict == Outcome::fail ? fails : "not judged");
  }
  for (const Caveat caveat : benchmark.sampling.caveats) {
    words.push_back(remarks.at(static_cast<std::size_t>(caveat)).words);
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

bool is_alarming(std::string_view cell) {
  return cell.find(fails) != std::string_view::npos ||
         cell.find(remarks.front().words) != std::string_view::npos;
}

std::vector<std::string> bench_notes(const Report& report) {
  const RunRecord& run = report.run;
  std::vector<std::string> notes = {
      run.device == "cpu"
          ? fmt::format("These are CPU timings ({}). GPU kernels are emulated there, so they say "
                        "nothing of a GPU's speed.",
                        run.device_name)
          : fmt::format("{}: device events around one call, with a cold L2 cache and the call "
                        "queued before the timer starts.",
                        run.device_name)};
  if (run.calibration && run.calibration->copy_bytes_per_second > 0) {
    notes.push_back(fmt::format(
        "A copy ran at {} GB/s, read and written together. Timing no work gives {:.1f} us.",
        spell_figure(run.calibration->copy_bytes_per_second / 1e9),
        run.calibration->empty_seconds * 1e6));
  }
  notes.emplace_back(
      "Spread is the interquartile range over the median. Speed is relative to the fastest target "
      "that does not fail.");
  std::set<Caveat> used;
  for (const Benchmark& benchmark : report.benchmarks) {
    used.insert(benchmark.sampling.caveats.begin(), benchmark.sampling.caveats.end());
  }
  for (const Caveat caveat : used) {
    const Remark& remark = remarks.at(static_cast<std::size_t>(caveat));
    notes.push_back(fmt::format("\"{}\": {}.", remark.words, remark.meaning));
  }
  return notes;
}

}  // namespace ulpfuzz
