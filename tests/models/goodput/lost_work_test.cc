#include "models/goodput/lost_work.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/models/goodput/timeline.h"

namespace fleetpulse::goodput {
namespace {

/// Trains from step 0 at minute 0, and fails at minute 60 with step 40 saved.
Attempt failed_attempt() {
  return {.start = at(0),
          .stretches = {{at(0), 0}},
          .end = Ending{.stop = {.time = at(60)}, .state = EndState::kFailed, .saved_step = 40}};
}

TEST(LostWorkTest, WorkPastTheLastCheckpointIsLostUntilAResumeSaysOtherwise) {
  EXPECT_THAT(losses_of(failed_attempt(), {}), testing::ElementsAre(Loss{at(0), at(60), 40}));
  EXPECT_THAT(losses_of(failed_attempt(), 50), testing::ElementsAre(Loss{at(0), at(60), 50}));
}

TEST(LostWorkTest, AnAttemptThatCompletedLosesOnlyToItsOwnRestarts) {
  Attempt attempt = failed_attempt();
  attempt.end->state = EndState::kCompleted;
  attempt.stretches.push_back({at(30), 20});
  EXPECT_THAT(losses_of(attempt, 5), testing::ElementsAre(Loss{at(0), at(30), 20}));
  attempt.stretches.back().is_new_training = true;
  EXPECT_TRUE(losses_of(attempt, 5).empty());
}

TEST(LostWorkTest, TrainingBeforeARecountIsNeverLost) {
  Attempt attempt = failed_attempt();
  attempt.stretches.back().last_recount = at(25);
  EXPECT_THAT(losses_of(attempt, 5), testing::ElementsAre(Loss{at(25), at(60), 5}));
}

TEST(LostWorkTest, ARunsLowestLaterResumeCutsAnAttemptUnlessACompletionComesBetween) {
  std::vector<Link> links{
      {at(0), at(10), false, 0}, {at(10), at(20), false, 80}, {at(20), at(30), false, 50}};
  EXPECT_EQ(cuts_in_run(links), (std::vector<Cut>{50, 50, {}}));
  links[1].completed = true;
  EXPECT_EQ(cuts_in_run(links), (std::vector<Cut>{80, {}, {}}));
}

}  // namespace
}  // namespace fleetpulse::goodput
