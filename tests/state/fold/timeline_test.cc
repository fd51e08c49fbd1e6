// How a job's events become attempts and waits when reports are missing, late or misdated. Jobs
// hold 60 GPUs, so that a minute is a GPU-hour.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "state/tables/waits.h"
#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

/// Five reports of 100 steps, 10 minutes apart, after `step` at `minute`.
Story training_from(int minute, int step) {
  Story story;
  for (int report = 1; report <= 5; ++report) {
    story.push_back(std::to_string(minute + report * 10) +
                    " job.progress step=" + std::to_string(step + report * 100));
  }
  return story;
}

TEST(AWait, CountsHoweverItEnds) {
  for (const std::string state : {"cancelled", "timeout", "failed", "unknown"}) {
    const char* const expected = R"({"attempts": 0, "gpu_hours": {"queued": 90, "allocated": 0}})";
    expect_story({"0 job.submitted gpus=60", "90 job.ended state=" + state}, expected);
    expect_story({"90 job.ended submitted=0 gpus=60 state=" + state}, expected);
  }
}

TEST(AWait, IsBookedOnceUnderItsLabels) {
  const Story held{"0 job.submitted gpus=60 team=a user=u", "30 job.ended state=cancelled",
                   "31 job.ended state=cancelled submitted=0", "50 job.submitted",
                   "70 job.ended state=completed started=60 submitted=0"};
  using enum answers::GroupBy;
  for (const answers::GroupBy by : {kTeam, kUser, kJob, kRun}) {
    expect_story(held, R"({"groups": [{"attempts": 1, "gpu_hours": {"queued": 41}}]})", {},
                 {.by = by});
  }
}

TEST(AWait, IsNoneWhereTheJobRanAndItsStartWasNotSeen) {
  expect_story({"0 job.submitted gpus=60", "90 job.ended state=completed"},
               R"({"gpu_hours": {"queued": 0}})");
  expect_story({"60 job.ended state=failed started=10 submitted=0 gpus=60",
                "62 job.ended state=failed submitted=0"},
               R"({"gpu_hours": {"queued": 10}})");
}

TEST(AWait, IsListedUntilALateStartShowsThatTheJobRan) {
  Driver driver;
  const auto listed = [&](TimeRange range) {
    std::vector<std::string> teams;
    visit_waits(driver.pipeline().publish()->store, "default", range,
                [&](Name, goodput::Wait&& wait) { teams.push_back(wait.descriptors.team); });
    return teams;
  };
  driver.tell({"0 job.submitted gpus=60 team=a", "90 job.ended state=cancelled"});
  EXPECT_THAT(listed({at_minute(10), at_minute(20)}), testing::ElementsAre("a"));
  EXPECT_THAT(listed({at_minute(91), at_minute(99)}), testing::IsEmpty());
  driver.tell({"20 job.started"});
  EXPECT_THAT(listed({}), testing::IsEmpty());
}

TEST(TimeBeforeTheFirstMark, IsUnreportedWhereStepsWereDoneInIt) {
  expect_story(Story{"0 job.started gpus=60", "14400 job.progress step=144000"} +
                   training_from(14400, 144000),
               R"({"goodput": 1, "gpu_hours": {"unreported": 14400, "startup": 0}})");
  expect_story(Story{"0 job.started gpus=60", "40 job.progress step=350"} + training_from(40, 350),
               R"({"goodput": 1, "gpu_hours": {"unreported": 40}})");
  expect_story({"0 job.started gpus=60", "600 job.checkpoint step=6000"},
               R"({"gpu_hours": {"unreported": 600}})");
}

TEST(TimeBeforeTheFirstMark, IsStartupWhereTrainingOnlyThenBegan) {
  const char* const expected = R"({"gpu_hours": {"startup": 300, "unreported": 0}})";
  const Story start{"0 job.started gpus=60"};
  expect_story(start + Story{"300 job.resumed step=9000"} + training_from(300, 9000), expected);
  expect_story(start + Story{"300 job.progress step=100"} + training_from(300, 100), expected);
  expect_story(Story{"-50 job.resumed step=9000 gpus=60", "0 job.ended state=preempted"} +
                   training_from(-50, 9000) + start + Story{"300 job.progress step=9600"} +
                   training_from(300, 9600),
               expected);
}

TEST(ALogWithAPartMissing, LeavesThatTimeUnreported) {
  const Story head = Story{"0 job.resumed step=0 gpus=60 total_steps=9000"} + training_from(0, 0);
  expect_story(head + Story{"650 job.resumed step=6000"},
               R"({"gpu_hours": {"unreported": 600, "recovery": 0}})");
  expect_story(head + Story{"650 job.resumed step=550"}, R"({"gpu_hours": {"recovery": 600}})");
  expect_story(head + Story{"900 job.ended state=completed"},
               R"({"gpu_hours": {"unreported": 850, "shutdown": 0}})");
  expect_story(
      head + Story{"50 job.ended state=failed", "14450 job.ended started=50 state=timeout"},
      R"({"gpu_hours": {"unreported": 14400, "startup": 0}})");
}

TEST(AStepThatFalls, IsARestartIfItFollowsOnFromTheLastCheckpoint) {
  const Story head =
      Story{"0 job.resumed step=0 gpus=60", "30 job.checkpoint step=300"} + training_from(0, 0);
  expect_story(head + Story{"70 job.progress step=400"},
               R"({"interruptions": {"all": 1}, "gpu_hours": {"lost": 10, "recovery": 20}})");
  expect_story(head + Story{"60 job.progress step=100"},
               R"({"interruptions": {"all": 0}, "gpu_hours": {"productive": 60}})");
}

TEST(ASlowFirstInterval, IsStartupByAsMuchAsItOverran) {
  const Story first =
      Story{"0 job.resumed step=0 gpus=60", "45 job.progress step=100"} + training_from(45, 100);
  expect_story(first, R"({"gpu_hours": {"startup": 35, "productive": 60}})");
  expect_story(first + Story{"100 job.resumed step=600", "150 job.progress step=700"} +
                   training_from(150, 700),
               R"({"gpu_hours": {"startup": 75, "stalled": 0, "recovery": 5, "productive": 120}})");
}

TEST(TrainingsInSequence, LoseNothingAndAreNoInterruption) {
  const auto two = [](const std::string& total, const Story& rest) {
    return Story{"0 job.resumed step=0 gpus=60" + total, "55 job.resumed step=0"} +
           training_from(0, 0) + training_from(55, 0) + rest;
  };
  const char* const finished = R"({"interruptions": {"all": 0},
      "gpu_hours": {"productive": 100, "startup": 5, "lost": 0, "recovery": 0}})";
  expect_story(two(" total_steps=500", {}), finished);
  expect_story(two(" total_steps=520", {}), finished);
  expect_story(two("", {"50 job.checkpoint step=500"}), finished);
  expect_story(two("", {"105 job.ended state=completed"}), finished);

  const char* const crashed = R"({"interruptions": {"all": 1}, "gpu_hours": {"lost": 50}})";
  expect_story(two(" total_steps=900", {"50 job.checkpoint step=500"}), crashed);
  expect_story(two("", {"115 job.progress step=600", "115 job.ended state=completed"}), crashed);
}

TEST(TrainingsInSequence, MayBeInDifferentAttemptsIfTheFirstWasSaved) {
  const Story requeued = Story{"0 job.resumed step=0 gpus=60 total_steps=500",
                               "50 job.ended state=preempted", "60 job.resumed step=0"} +
                         training_from(0, 0);
  expect_story(requeued, R"({"gpu_hours": {"lost": 50}})");
  expect_story(requeued + Story{"50 job.checkpoint step=500"}, R"({"gpu_hours": {"lost": 0}})");
}

TEST(AnEventFromASlowClock, StretchesNoAttemptOrWait) {
  const Story sound =
      Story{"0 job.resumed step=0 gpus=60", "50 job.ended state=completed"} + training_from(0, 0);
  // Three years, a year, and 30 years.
  for (const std::string minute : {"-1576800", "-525600", "-15768000"}) {
    for (const char* misdated : {" job.started gpus=60", " job.submitted", " job.resumed step=0",
                                 " job.progress step=300", " job.checkpoint step=300"}) {
      for (const Story& start : {Story{}, Story{"0 job.started"}}) {
        SCOPED_TRACE(minute + misdated);
        expect_story(sound + start + Story{minute + misdated},
                     R"({"goodput": 1, "attempts": 1, "interruptions": {"all": 0},
                         "gpu_hours": {"allocated": 50, "queued": 0}})");
      }
    }
  }
  expect_story(sound + Story{"-14400 job.started time_limit_s=7200"},
               R"({"goodput": 1, "attempts": 1, "gpu_hours": {"allocated": 50}})");
  expect_story(sound + Story{"50 job.ended state=completed started=-1576800 submitted=-1576900"},
               R"({"goodput": 1, "attempts": 1, "gpu_hours": {"allocated": 50, "queued": 0}})");
}

TEST(AClockThatIsSetRightMidway, SplitsTheAttemptWithoutAnInterruption) {
  expect_story(Story{"-1576800 job.resumed step=0 gpus=60", "0 job.progress step=600"} +
                   training_from(-1576800, 0) + training_from(0, 600),
               R"({"goodput": 1, "interruptions": {"all": 0},
                   "gpu_hours": {"allocated": 100, "queued": 0}})");
}

TEST(AnAttempt, OutlastsItsTimeLimitByDaysOnlyIfItsEndSaysWhenItStarted) {
  const Story start{"0 job.started gpus=60 time_limit_s=7200"};
  expect_story(start + Story{"14400 job.ended state=failed"},
               R"({"gpu_hours": {"allocated": 120}, "interruptions": {"all": 1}})");
  const char* const whole = R"({"gpu_hours": {"allocated": 14400}})";
  expect_story(start + Story{"14400 job.ended state=failed started=0"}, whole);
  expect_story(start + Story{"14400 job.ended state=failed time_limit_s=900000"}, whole);
}

TEST(AnAttempt, OfPodsMayRunForOverAYearWithoutAnEvent) {
  expect_story({"0 pod.started pod=a gpus=60", "600000 pod.ended pod=a state=completed"},
               R"({"gpu_hours": {"allocated": 600000}})");
}

TEST(AStartThatMovesAfterABoot, IsTheSameAttemptUnlessTheJobWasSubmittedAgain) {
  expect_story({"0 job.started gpus=60", "60 job.ended state=completed started=15 submitted=-1"},
               R"({"attempts": 1, "interruptions": {"all": 0}, "gpu_hours": {"allocated": 60}})");
  expect_story({"0 job.started gpus=60", "60 job.ended state=completed started=15 submitted=9"},
               R"({"attempts": 2, "interruptions": {"all": 1}})");
}

}  // namespace
}  // namespace fleetpulse::state
