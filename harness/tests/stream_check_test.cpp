// What the stream check concludes from the calls that fail. The GPU's tests make real such calls.
#include "harness/worker/trial/stream_check.hpp"

#include <gtest/gtest.h>

namespace ulpfuzz {
namespace {

/// `is_wrong` gets each delivery, and the number of its call.
std::string_view concluded(bool declared,
                           const std::function<bool(const Delivery&, int)>& is_wrong) {
  int calls = 0;
  const auto repeat = [&](const Delivery& delivery) {
    return is_wrong(delivery, calls++) ? std::optional(Verdict::failure(Symptom::inaccurate, ""))
                                       : std::nullopt;
  };
  const std::optional<Verdict> verdict = check_streams(
      {.on_default_stream = declared, .repeat = repeat, .has_lost_device = [] { return false; }});
  return verdict ? names_of(Symptom{}).at(static_cast<std::size_t>(verdict->symptom)) : "pass";
}

bool works_on_own_stream(const Delivery& delivery, int /*call*/) {
  return delivery.late_seconds > 0;
}

bool works_on_default_stream(const Delivery& delivery, int /*call*/) {
  return delivery.stream == StreamKind::non_blocking;
}

TEST(StreamChecks, ExcuseOnlyTheDefaultStreamAndOnlyIfItIsDeclared) {
  EXPECT_EQ(concluded(false, works_on_default_stream), "default_stream");
  EXPECT_EQ(concluded(true, works_on_default_stream), "pass");
  EXPECT_EQ(concluded(false, works_on_own_stream), "wrong_stream");
  EXPECT_EQ(concluded(true, works_on_own_stream), "wrong_stream");
}

TEST(StreamChecks, AreNotMisledByOneLateCallThatPasses) {
  for (int lucky = 1; lucky < 9; ++lucky) {
    const auto is_wrong = [lucky](const Delivery& delivery, int call) {
      return call != lucky && works_on_own_stream(delivery, call);
    };
    EXPECT_EQ(concluded(false, is_wrong), "wrong_stream") << lucky;
  }
}

TEST(StreamChecks, LeaveOtherFaultsOfLaterCallsTheirOwnSymptom) {
  EXPECT_EQ(concluded(false, [](const Delivery&, int call) { return call == 0; }), "inaccurate");
  EXPECT_EQ(concluded(false, [](const Delivery&, int) { return true; }), "inaccurate");
}

}  // namespace
}  // namespace ulpfuzz
