#include "harness/supervisor/campaign/time_shares.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace ulpfuzz {
namespace {

using Seconds = TimeShares::ByWork<double>;

constexpr TimeShares::Demand every_kind = {.has_work = {true, true, true, true, true}};
constexpr double turn_seconds = 1.0 / 64;

/// What each kind has had, in simulated time, when `stops` first holds for a turn.
template <class Stops>
Seconds spent_until(std::optional<double> length, const TimeShares::Demand& demand, Stops stops) {
  TimeShares shares(length);
  Seconds spent = {};
  for (int turn = 0; turn < 1'000'000; ++turn) {
    const double elapsed = turn * turn_seconds;
    const std::optional<TimeShares::Work> work = shares.next(demand, elapsed);
    if (!work || stops(*work, elapsed)) {
      break;
    }
    shares.charge(*work, turn_seconds);
    spent.at(*work) += turn_seconds;
  }
  return spent;
}

auto at_second(double end) {
  return [end](TimeShares::Work, double elapsed) { return elapsed >= end; };
}

auto at_first(TimeShares::Work kind) {
  return [kind](TimeShares::Work work, double) { return work == kind; };
}

auto are_about(const Seconds& seconds) {
  return testing::Pointwise(testing::DoubleNear(0.1), seconds);
}

TEST(TimeShares, AreAsDocumentedWithLargeCasesSixSecondsBehind) {
  EXPECT_THAT(spent_until(3600, every_kind, at_second(138)), are_about({20, 34, 34, 40, 10}));
}

TEST(TimeShares, ThatAreNotNeededGoToTheOthers) {
  const TimeShares::Demand demand = {.has_work = {true, false, false, false, true}};
  EXPECT_THAT(spent_until(60, demand, at_second(60)), are_about({40, 0, 0, 0, 20}));
  EXPECT_EQ(TimeShares(60).next({}, 0), std::nullopt);
}

TEST(TimeShares, PutCheapWorkBeforeTheFirstLargeCase) {
  const auto before_it = [](std::optional<double> length) {
    return spent_until(length, every_kind, at_first(TimeShares::large));
  };
  EXPECT_THAT(before_it(600), are_about({3, 0, 0, 6, 1.5}));
  EXPECT_THAT(before_it(20), are_about({1, 0, 0, 2, 0.5}));
  EXPECT_THAT(before_it(std::nullopt), are_about({0, 0, 0, 0, 0}));
}

TEST(TimeShares, LetANewFindingGetItsCauseFirstButNotForEver) {
  TimeShares::Demand demand = every_kind;
  demand.owes_a_cause = true;
  EXPECT_THAT(spent_until(600, demand, at_first(TimeShares::ordinary)),
              are_about({0, 0, 0, 18, 0}));
  EXPECT_THAT(spent_until(600, demand, at_second(156)), are_about({20, 34, 34, 58, 10}));
}

TEST(TimeShares, GiveEachSubjectAVerdictBeforeAnythingSlow) {
  TimeShares::Demand demand = every_kind;
  demand.owes_a_verdict = demand.owes_a_cause = true;
  EXPECT_THAT(spent_until(60, demand, at_second(30)), are_about({30, 0, 0, 0, 0}));
}

TEST(TimeShares, KeepTheEndOfATimedRunForDiagnosis) {
  const auto next_after_much_of_it = [](std::optional<double> length, double elapsed) {
    TimeShares shares(length);
    shares.charge(TimeShares::diagnosis, 80);
    return shares.next(every_kind, elapsed);
  };
  EXPECT_EQ(next_after_much_of_it(100, 84), TimeShares::ordinary);
  EXPECT_EQ(next_after_much_of_it(100, 86), TimeShares::diagnosis);
  EXPECT_EQ(next_after_much_of_it(std::nullopt, 86), TimeShares::ordinary);
}

}  // namespace
}  // namespace ulpfuzz
