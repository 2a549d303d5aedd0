// Finds work that is not ordered with the call's stream.
//
// Values are first judged on a blocking stream, with the inputs ready. CUDA orders the default
// stream with a blocking stream, so even a target that uses the default stream gives its true
// values there.
//
// The check then repeats the call on a non-blocking stream, on which the inputs are written only
// after the target has returned. Work on another stream that does not wait for the call's stream
// reads the inputs too early, and gives a wrong result. If the result is right again when the
// call's stream is the default stream, the symptom is `default_stream`. Otherwise it is
// `wrong_stream`.
#pragma once

#include <functional>
#include <optional>

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// How a call gets its operands.
struct Delivery {
  StreamKind stream = StreamKind::blocking;
  /// If not 0, the operands are written only after the target returns, or after this many seconds.
  double late_seconds = 0;
};

/// The delivery for the calls whose values are judged.
Delivery ordinary_delivery(bool on_default_stream);

/// The delivery of the check, for calls that take `host_seconds` to return.
Delivery late_delivery(bool on_default_stream, double host_seconds);

/// The failure of a call whose outputs still changed after its stream was done.
Verdict unjoined_work();

/// A case that has passed with the ordinary delivery.
struct PassedCase {
  bool on_default_stream = false;  ///< As the target has declared.
  double host_seconds = 0;         ///< How long its last call took to return.
  /// Calls the target again, and returns a failure unless the result is right.
  std::function<std::optional<Verdict>(const Delivery&)> repeat;
  std::function<bool()> has_lost_device;
};

std::optional<Verdict> check_streams(const PassedCase& passed);

}  // namespace ulpfuzz
