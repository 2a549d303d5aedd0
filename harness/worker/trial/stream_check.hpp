// Finds work that is not ordered with the call's stream.
//
// Values are judged on a blocking stream with the inputs ready. The default stream is ordered with
// a blocking one, so work there gives its true values and not those of a race. The check then
// repeats the call on a non-blocking stream, where the inputs arrive only after the target has
// returned. Work on any other stream that does not wait for this one is too early, and gives a
// wrong result. If the same call is right once its stream is the default one, that is where the
// work went.
#pragma once

#include <functional>
#include <optional>

#include "harness/worker/devices/device.hpp"

namespace ulpfuzz {

/// How a call gets its operands.
struct Delivery {
  StreamKind stream = StreamKind::blocking;
  /// If not 0, they arrive once the target has returned, or after this long.
  double late_seconds = 0;
};

/// For the calls whose values are judged.
Delivery ordinary_delivery(bool on_default_stream);

/// The failure of a call whose outputs still changed after its stream was done.
Verdict unjoined_work();

/// A case that has passed with the ordinary delivery.
struct PassedCase {
  bool on_default_stream = false;  ///< As the target has declared.
  double host_seconds = 0;         ///< Until its last call returned.
  /// Calls the target again, and gives a failure unless the result is right.
  std::function<std::optional<Verdict>(const Delivery&)> repeat;
  std::function<bool()> has_lost_device;
};

std::optional<Verdict> check_streams(const PassedCase& passed);

}  // namespace ulpfuzz
