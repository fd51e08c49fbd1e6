#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/models/goodput/timeline.h"

namespace fleetpulse::goodput {
namespace {

TEST(TimelineReaderTest, AnEndComesBeforeAStartOfTheSameInstant) {
  const Timeline job{{started(0), started(5), ended(5, EndState::kPreempted)}};
  ASSERT_EQ(job.attempts.size(), 2);
  EXPECT_EQ(job.attempts[0].end_time(), at(5));
  EXPECT_EQ(job.attempts[1].start, at(5));
  EXPECT_TRUE(job.reader.is_running());
}

TEST(TimelineReaderTest, AnEndCanDeclareItsStart) {
  JobEvent end = ended(30, EndState::kCompleted);
  end.started = at(10);
  end.submitted = at(4);
  const Timeline job{{end}};
  ASSERT_EQ(job.attempts.size(), 1);
  EXPECT_EQ(job.attempts[0].start, at(10));
  EXPECT_EQ(job.attempts[0].waiting_since, at(4));
}

TEST(TimelineReaderTest, AStartAfterSilenceShowsThatAnEndWasLost) {
  const Timeline job{{started(0), progress(5, 5), started(60)}};
  ASSERT_EQ(job.attempts.size(), 2);
  EXPECT_EQ(job.attempts[0].end_time(), at(5));
  EXPECT_EQ(job.attempts[0].end->state, EndState::kUnknown);
  EXPECT_EQ(Timeline({started(0), progress(5, 5), started(6)}).attempts.size(), 1);
}

TEST(TimelineReaderTest, AProgressJustAfterAnEndIsOfThatAttempt) {
  const auto attempts_with_progress_at = [](int minute) {
    return Timeline({started(0), ended(10, EndState::kFailed), progress(minute, 9)})
        .attempts.size();
  };
  EXPECT_EQ(attempts_with_progress_at(11), 1);
  EXPECT_EQ(attempts_with_progress_at(12), 2);
}

TEST(TimelineReaderTest, AnAttemptInheritsUntilTheJobCompletes) {
  const Timeline job{{started(0, 8), ended(10, EndState::kFailed), resumed(20, 0),
                      ended(30, EndState::kCompleted), resumed(40, 0)}};
  ASSERT_EQ(job.attempts.size(), 3);
  EXPECT_EQ(job.attempts[1].descriptors.gpus, 8);
  EXPECT_FALSE(job.attempts[1].opens_timeline);
  EXPECT_FALSE(job.attempts[2].has_gpus());
  EXPECT_TRUE(job.attempts[2].opens_timeline);
}

TEST(TimelineReaderTest, AJobCancelledInTheQueueLeavesAWaitAndNoAttempt) {
  const Timeline job{{submitted(0, 4), ended(15, EndState::kCancelled)}};
  EXPECT_TRUE(job.attempts.empty());
  EXPECT_THAT(job.reading.waits,
              testing::ElementsAre(Wait{at(0), at(15), EndState::kCancelled, {.gpus = 4}}));
}

TEST(TimelineReaderTest, AnEndFromAWrongYearDoesNotStretchTheAttempt) {
  const Timeline job{{started(0), progress(10, 10), ended(365 * 24 * 60, EndState::kFailed)}};
  ASSERT_EQ(job.attempts.size(), 1);
  EXPECT_EQ(job.attempts[0].end_time(), at(10));
  EXPECT_TRUE(job.attempts[0].is_misdated);
}

TEST(TimelineReaderTest, AProgressBesideARestartedPodIsNotOfTheAttemptWhoseEndWasLost) {
  const auto pod_started = [](int minute, int restart) {
    JobEvent event = started(minute);
    event.type = JobEventType::kPodStarted;
    event.pod = "worker-0";
    event.step = restart;
    return event;
  };
  const Timeline job{{pod_started(0, 0), progress(10, 10), pod_started(300, 1), progress(300, 20)}};
  ASSERT_EQ(job.attempts.size(), 2);
  EXPECT_EQ(job.attempts[0].end_time(), at(10));
  EXPECT_TRUE(job.attempts[1].has_marks());
  EXPECT_EQ(gpu_minutes(job.totals().allocated), 10);
}

TEST(TimelineReaderTest, CannotContinueWithEventsThatReachBack) {
  const Timeline job{{started(0), progress(10, 10)}};
  const auto can_continue = [&](const JobEvent& event) {
    return job.reader.can_continue_with({&event, 1}, {});
  };
  EXPECT_TRUE(can_continue(checkpoint(12, 10, 2)));
  EXPECT_FALSE(can_continue(checkpoint(12, 10, 3)));
  EXPECT_FALSE(can_continue(progress(10, 11)));
}

}  // namespace
}  // namespace fleetpulse::goodput
