#include "models/prediction/life_cycle.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace fleetpulse::prediction {
namespace {

using namespace std::chrono_literals;

constexpr LifeCycle::Instant kStart{1h};

TEST(LifeCycle, WaitsForQuietAndRestsLongerEachTime) {
  LifeCycle cycle;
  EXPECT_FALSE(cycle.start_if_due(kStart));
  cycle.note_change(kStart);
  EXPECT_FALSE(cycle.start_if_due(kStart + 1s));
  EXPECT_TRUE(cycle.start_if_due(kStart + LifeCycle::kQuiet));
  for (const auto rest : {30s, 60s, 120s, 240s, 480s, 570s, 570s}) {
    cycle.note_end(kStart, 30s, true);
    cycle.note_change(kStart);
    EXPECT_FALSE(cycle.start_if_due(kStart + rest - 1s));
    EXPECT_TRUE(cycle.start_if_due(kStart + rest));
  }
  cycle.note_change(kStart);
  EXPECT_FALSE(cycle.start_if_due(kStart + 60s));
  cycle.note_drift();
  EXPECT_TRUE(cycle.start_if_due(kStart + 60s));
}

TEST(LifeCycle, TrainsEvenIfEventsNeverStop) {
  LifeCycle cycle;
  for (auto waited = 0s; waited <= LifeCycle::kMaxDelay; waited += 1s) {
    cycle.note_event_count(waited.count() + 1, kStart + waited);
    EXPECT_EQ(cycle.start_if_due(kStart + waited), waited == LifeCycle::kMaxDelay);
  }
}

TEST(LifeCycle, RetriesAFailureUntilItSucceeds) {
  LifeCycle cycle;
  std::vector<std::chrono::seconds> tries;
  for (auto waited = 0s; waited < 1h; waited += 1s) {
    cycle.note_event_count(1, kStart + waited);
    if (cycle.start_if_due(kStart + waited)) {
      tries.push_back(waited);
      cycle.note_end(kStart + waited, 0s, tries.size() == 3);
    }
  }
  EXPECT_THAT(tries, testing::ElementsAre(2s, 62s, 122s));
}

TEST(Trial, OnlyAConsistentlyLargerErrorIsWorse) {
  const std::vector<double> incumbent(100, 0.1);
  std::vector<double> challenger = incumbent;
  challenger[0] = 1000;
  EXPECT_FALSE(compare_errors(challenger, incumbent).challenger_is_worse);
  EXPECT_TRUE(compare_errors(std::vector(100, 0.11), incumbent).challenger_is_worse);
}

TEST(ModelIndex, KeepsTheServingModelAndLoadsItFirst) {
  ModelIndex index{.serving = "1"};
  for (int version = 0; version < 20; ++version) {
    index.add({.version = std::to_string(version), .promoted = version % 4 == 1});
  }
  EXPECT_THAT(index.load_order(), testing::ElementsAre("1", "17", "13"));
  EXPECT_EQ(index.before_serving(), nullptr);
  index.serving = "17";
  EXPECT_EQ(index.before_serving(), index.find("13"));
}

}  // namespace
}  // namespace fleetpulse::prediction
