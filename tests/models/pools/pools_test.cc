#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "answers/pools/promises.h"
#include "models/pools/free_gpus.h"
#include "models/pools/wait_predictor.h"

namespace fleetpulse::pools {
namespace {

/// Jobs of 8 GPUs and random lengths, which a pool of 32 serves in order at 90% load.
std::vector<Passage> served_in_order(int jobs) {
  std::mt19937 random{7};
  const auto up_to = [&](unsigned seconds) { return std::chrono::seconds{random() % seconds}; };
  std::vector<Time> free_at(4);
  std::vector<Passage> passages;
  Time now;
  for (int index = 0; index < jobs; ++index) {
    now += up_to(2000);
    Time& slot = *std::ranges::min_element(free_at);
    const Time started = std::max(now, slot);
    slot = started + up_to(7200);
    passages.push_back({{.gpus = 8, .limit_s = 7200}, now, started, slot});
  }
  return passages;
}

std::vector<Outcome> outcomes_of(const std::vector<Passage>& passages) {
  std::vector<Outcome> outcomes;
  WaitPredictor::replay(passages, 0, &outcomes);
  return outcomes;
}

TEST(Waits, BeatTheRecentMedianAndAreCalibrated) {
  std::vector<Outcome> outcomes = outcomes_of(served_in_order(3000));
  const Scorecard card = *summarize(outcomes);
  EXPECT_EQ(card.attempts, 3000U);
  EXPECT_GT(card.accuracy, card.recent_median_accuracy + 0.1);
  EXPECT_LT(card.mean_error_s, card.recent_median_mean_error_s);
  // A job that is rightly told that it will start at once is always under its P90.
  std::erase_if(outcomes, [](const Outcome& outcome) { return outcome.predicted_s.p90 == 0; });
  EXPECT_NEAR(summarize(outcomes)->under_p90, 0.9, 0.02);
}

TEST(Waits, DoNotDependOnWhatHappensAfterTheSubmission) {
  std::vector<Passage> passages = served_in_order(400);
  const std::vector<Outcome> before = outcomes_of(passages);
  const Time cut = *passages[300].submitted;
  for (Passage& passage : passages) {
    *passage.started += passage.started > cut ? kDay : Duration{0};
    *passage.left += passage.left > cut ? 2 * kDay : Duration{0};
  }
  const std::vector<Outcome> after = outcomes_of(passages);
  for (std::size_t index = 0; index <= 300; ++index) {
    ASSERT_EQ(before[index].predicted_s, after[index].predicted_s) << index;
  }
  EXPECT_NE(before.back().predicted_s, after.back().predicted_s);
}

TEST(Waits, FollowTheRunningJobsWhenAPoolFillsForTheFirstTime) {
  const Job job{.gpus = 8};
  std::vector<Passage> never_full;
  for (Time now; now < Time{200 * kHour}; now += kHour) {
    never_full.push_back({job, now, now, now + kMinute});
  }
  const WaitPredictor predictor = WaitPredictor::replay(never_full, 8);
  const Time now{300 * kHour};
  Load load;
  EXPECT_EQ(predictor.predict(job, {load, now, 8, 8}).p50, 0);
  load.add_running(job, now + kHour);
  EXPECT_EQ(predictor.predict(job, {load, now, 8, 0}).p50, 3600);
  load.add_waiting(job, now, 600);
  EXPECT_EQ(predictor.predict(job, {load, now, 8, 0}).p50, 4200);
}

TEST(Waits, AreNotScoredWhereUnknownOrAbandoned) {
  const Job job{.gpus = 8};
  EXPECT_TRUE(outcomes_of({{.job = job, .started = Time{}, .left = Time{kHour}},
                           {.job = job, .submitted = Time{}, .left = Time{kHour}}})
                  .empty());
}

TEST(FreeGpus, HoldJobsByNodeAndByDomain) {
  // Two domains of 72 GPUs: one has 68 on free nodes, the other 60, and two nodes are half free.
  const FreeGpus free{.total = 132,
                      .node_gpus = 4,
                      .slice_gpus = 64,
                      .nodes = {{4, 32}, {2, 2}},
                      .domains = {{68, 1}, {60, 1}}};
  EXPECT_EQ(free.jobs_that_fit(2), 66);
  EXPECT_EQ(free.jobs_that_fit(4), 32);
  EXPECT_EQ(free.jobs_that_fit(6), 15);
  EXPECT_EQ(free.jobs_that_fit(64), 1);
  EXPECT_EQ(free.jobs_that_fit(128), 0);
}

TEST(Promises, AddUpByPoolAndLapse) {
  using std::chrono::seconds;
  answers::Promises promises;
  const answers::Promises::Clock::time_point start{seconds{100}};
  promises.add(1, {8, 80}, start);
  promises.add(1, {4, 40}, start + seconds{5});
  EXPECT_EQ(promises.on(1, start + seconds{9}).gpus, 12);
  EXPECT_EQ(promises.on(2, start + seconds{9}).gpus, 0);
  promises.add(1, {1, 10}, start + seconds{10});
  EXPECT_EQ(promises.on(1, start + seconds{10}).gpus, 5);
  EXPECT_EQ(promises.on(1, start + seconds{20}).gpus, 0);
}

}  // namespace
}  // namespace fleetpulse::pools
