#include "harness/worker/trial/stream_check.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace ulpfuzz {
namespace {

/// The inputs must be later than the target's last launch. A target that waits for its stream sits
/// out the whole delay, so the delay is only a few times as long as the target's last call.
constexpr double calls_in_a_delay = 4;
constexpr double shortest_delay_seconds = 2e-3;
constexpr double longest_delay_seconds = 0.2;

/// A late call passes by chance if the host is busy, or if something in it waits for the device. So
/// the calls that confirm a failure get a longer delay, and a pass counts only if it repeats.
constexpr int confirming_calls = 3;
constexpr double confirming_delay_factor = 10;

Verdict stream_failure(Symptom symptom, const Verdict& late) {
  const char* const fault =
      symptom == Symptom::default_stream
          ? "it works on the default stream; launch on the stream of each call, or declare "
            "`default_stream` if that is intended"
          : "it works on a stream that does not wait for the call's stream";
  return Verdict::failure(
      symptom,
      fmt::format("{}. With inputs that arrive late on the call's stream: {}", fault, late.detail));
}

}  // namespace

Delivery ordinary_delivery(bool on_default_stream) {
  return {on_default_stream ? StreamKind::default_stream : StreamKind::blocking};
}

Delivery late_delivery(bool on_default_stream, double host_seconds) {
  return {
      on_default_stream ? StreamKind::default_stream : StreamKind::non_blocking,
      std::clamp(calls_in_a_delay * host_seconds, shortest_delay_seconds, longest_delay_seconds)};
}

Verdict unjoined_work() {
  return Verdict::failure(Symptom::wrong_stream,
                          "its output still changed after the call's stream was done; make that "
                          "stream wait for the work on any other");
}

std::optional<Verdict> check_streams(const PassedCase& passed) {
  const auto [stream, delay] = late_delivery(passed.on_default_stream, passed.host_seconds);
  std::optional<Verdict> late = passed.repeat({stream, delay});
  if (!late || late->symptom == Symptom::wrong_stream) {
    return late;
  }
  const auto ever_fails = [&](const Delivery& delivery) {
    for (int i = 0; i < confirming_calls; ++i) {
      if (passed.has_lost_device() || passed.repeat(delivery)) {
        return true;
      }
    }
    return false;
  };
  // A fault that comes and goes, or that shows from some call on, has nothing to do with streams.
  const double longer = std::min(confirming_delay_factor * delay, longest_delay_seconds);
  if (!passed.has_lost_device() &&
      (ever_fails(ordinary_delivery(passed.on_default_stream)) || !ever_fails({stream, longer}))) {
    late->detail += "; that was in a later call, after the same inputs had passed";
    return late;
  }
  const bool is_right_on_default_stream =
      !passed.on_default_stream && !ever_fails({StreamKind::default_stream, longer});
  return stream_failure(
      is_right_on_default_stream ? Symptom::default_stream : Symptom::wrong_stream, *late);
}

}  // namespace ulpfuzz
