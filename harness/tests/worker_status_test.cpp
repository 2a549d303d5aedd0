#include "harness/protocol/worker_status.hpp"

#include <gtest/gtest.h>

namespace ulpfuzz {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

bool is_starved(std::int64_t free, std::int64_t buffer, std::int64_t limit) {
  WorkerStatus worker_status{};
  worker_status.device_free = free * mebibyte;
  worker_status.note_buffer("x", nullptr, buffer * mebibyte);
  return worker_status.was_starved(limit * mebibyte);
}

TEST(Flights, AreStarvedOnlyByWhatOthersHaveTaken) {
  EXPECT_TRUE(is_starved(100, 1, 72000));
  EXPECT_TRUE(is_starved(8100, 8000, 72000));
  EXPECT_FALSE(is_starved(8300, 8000, 72000));
  EXPECT_FALSE(is_starved(1000, 900, 900)) << "a case at the limit of a small GPU";
  EXPECT_FALSE(is_starved(0, 1, 72000)) << "the cpu device";
}

}  // namespace
}  // namespace ulpfuzz
