#include "models/feeds/clock_shift.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <random>

namespace fleetpulse::feeds {
namespace {

/// A week of faults. Each fails a job if `late_by` is given, among its node's `other_failures`.
std::vector<FaultAndFailures> week(std::mt19937& random, int faults, int other_failures,
                                   std::optional<Duration> late_by) {
  const auto any_time = [&] { return Time{std::chrono::seconds{random() % (7 * 86'400)}}; };
  std::vector<FaultAndFailures> all(faults);
  for (FaultAndFailures& each : all) {
    each.fault = any_time();
    std::generate_n(std::back_inserter(each.failures), other_failures, any_time);
    if (late_by) {
      each.failures.push_back(each.fault - *late_by + std::chrono::seconds{random() % 600});
    }
    std::ranges::sort(each.failures);
  }
  return all;
}

TEST(ClockShift, IsFoundInEitherDirectionAmongUnrelatedFailures) {
  std::mt19937 random{1};
  for (const Duration late_by : {2 * kHour, -8 * kHour, 330 * kMinute}) {
    const std::optional shift = find_clock_shift(week(random, 8, 5, late_by));
    ASSERT_TRUE(shift);
    EXPECT_EQ(shift->faults_late_by, late_by);
    EXPECT_EQ(shift->faults_matched, 8);
  }
}

TEST(ClockShift, IsNotClaimedWhereClocksAgreeOrFaultsAreFew) {
  std::mt19937 random{2};
  EXPECT_FALSE(find_clock_shift(week(random, 8, 5, Duration{0})));
  EXPECT_FALSE(find_clock_shift(week(random, 2, 0, 2 * kHour)));
  EXPECT_FALSE(find_clock_shift({}));
}

TEST(ClockShift, IsSeldomClaimedWhereFaultsAndFailuresAreUnrelated) {
  std::mt19937 random{3};
  for (const int failures : {3, 30, 300}) {
    int false_alarms = 0;
    for (int round = 0; round < 100; ++round) {
      false_alarms += find_clock_shift(week(random, 20, failures, std::nullopt)) ? 1 : 0;
    }
    EXPECT_LE(false_alarms, 2) << failures;
  }
}

}  // namespace
}  // namespace fleetpulse::feeds
