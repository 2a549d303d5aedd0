// What `ulpfuzz bench` measures, and what follows from it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <ulpfuzz/dtype.hpp>
#include <ulpfuzz/shape.hpp>

#include "core/case/verdict.hpp"

namespace ulpfuzz {

/// The reasons for a skip in a benchmark. The second reason leaves the run with no verdict.
inline constexpr std::string_view not_judged = "timed but not judged";
inline constexpr std::string_view not_reached = "the time ran out before it was timed";

/// The statistics of a series of samples, in seconds.
struct Statistics {
  double median = 0;
  double fastest = 0;
  double lower_quartile = 0;
  double upper_quartile = 0;
  double noise = 0;      ///< The standard error of the median.
  bool settled = false;  ///< More samples would change the median little.
};

Statistics statistics_of(std::vector<double> samples);

/// What the device's data sheet allows. Rates of 0 are unknown.
struct Limits {
  double bytes_per_second = 0;
  double flops_per_second = 0;  ///< For 8-bit operands. Wider ones get at most half.
  std::int64_t cache_bytes = 0;
};

/// The reference figures that one run compares its times with.
struct Calibration {
  std::int64_t copy_bytes = 0;       ///< Read and written together.
  double copy_bytes_per_second = 0;  ///< 0 if there was no room to measure it.
  double empty_seconds = 0;          ///< What the timer gives for no work. It is not subtracted.
  Limits limits;
};

/// A reason to doubt a time. The tables show these as remarks.
enum class Caveat : std::int32_t {
  too_fast,
  other_streams,
  waits,
  unsettled,
  partly_judged,
  sampled
};

constexpr std::array<std::string_view, 6> names_of(Caveat /*tag*/) {
  return {"too_fast", "other_streams", "waits", "unsettled", "partly_judged", "sampled"};
}

struct Sampling {
  std::vector<double> samples;      ///< Seconds, in the order taken.
  std::int64_t judged_samples = 0;  ///< Judged, or equal in checksum to a judged output.
  double host_seconds = 0;          ///< The median time that the host spent in a call.
  std::vector<Caveat> caveats;
};

/// One target on one case.
struct Benchmark {
  std::string target;
  std::string variant;
  Dtype dtype = Dtype::f32;
  std::string line;
  Shape shape;  ///< Of the first input; for a backward op, of the first output.
  std::int64_t bytes = 0;
  std::int64_t flops = 0;
  Outcome verdict = Outcome::skipped;  ///< `skipped` if it was not judged.
  Errors errors;
  Sampling sampling;

  // `derive_figures` sets the rest.
  Statistics seconds;
  double bytes_per_second = 0;
  double flops_per_second = 0;
  double copy_share = 0;
  double relative_speed = 0;  ///< 1 for the fastest target of the case that did not fail.
};

/// Sets the derived figures of benchmarks that were timed in turn on one case.
void derive_figures(std::span<Benchmark> rivals, const Calibration& calibration);

/// If `op` is a backward op, returns its forward op.
std::optional<std::string_view> forward_of(std::string_view op);

}  // namespace ulpfuzz
