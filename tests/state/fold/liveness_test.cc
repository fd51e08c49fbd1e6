// What schedulers' lists say of jobs, and what a silent cluster says of its feed.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "answers/goodput/feeds.h"
#include "answers/jobs/jobs.h"
#include "answers/reliability/stragglers.h"
#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

using answers::JobState;
using goodput::Bucket;

/// A line for each minute from `from` to `to`. `text` may use the minute, as {0}.
Story every(int period, int from, int to, const std::string& text) {
  Story story;
  for (int minute = from; minute <= to; minute += period) {
    story.push_back(std::to_string(minute) + ' ' + fmt::format(fmt::runtime(text), minute));
  }
  return story;
}

Story training(const std::string& job, int from, int to) {
  return Story{"0 job.started gpus=60 job=" + job, "0 job.resumed step=0 job=" + job} +
         every(1, from, to, "job.progress step={0} job=" + job);
}

Story many_training(int from, int to) {
  return training("a", from, to) + training("b", from, to) + training("c", from, to) +
         training("d", from, to);
}

Story polls(int from, int to, const std::string& jobs) {
  return every(5, from, to, "jobs.listed scheduler=slurm covers=* jobs=" + jobs);
}

/// A story's outcome at one time, checked to be the same in any order, with repeats and restarts.
class Outcome {
 public:
  Outcome(const Story& story, double minute) {
    std::vector<Event> events = events_of(story);
    const std::string expected = driver_.add(events).everything();
    for (int seed = 0; seed < 3; ++seed) {
      std::mt19937_64 random(seed);
      std::ranges::shuffle(events, random);
      Driver other;
      for (std::size_t index = 0; index < events.size(); ++index) {
        other.add({events[index], events[random() % (index + 1)]});
        if (random() % (1 + events.size() / 12) == 0) {
          other.pipeline().commit();
          other.reopen();
        }
      }
      EXPECT_TRUE(other.everything() == expected) << "seed " << seed;
      other.pipeline().rebuild();
      EXPECT_TRUE(other.everything() == expected) << "rebuilt, seed " << seed;
    }
    snapshot_ = driver_.pipeline().publish(at_minute(minute));
    report_ = answers::report(*snapshot_, {});
  }

  const goodput::Totals& totals() const { return report_.figures.totals; }
  double allocated() const { return goodput::to_gpu_hours(totals().allocated); }
  double hours(Bucket bucket) const { return goodput::to_gpu_hours(totals().buckets[bucket]); }
  std::int64_t hung() const {
    return answers::find_stragglers(*snapshot_, {}).totals[answers::Trouble::kHung].jobs;
  }
  answers::JobSummary job(const std::string& id = "train") const {
    return answers::find_job(*snapshot_, "default", id).value().summary;
  }
  std::vector<TimeRange> outages() const {
    std::vector<TimeRange> ranges;
    for (const answers::FeedOutage& outage : answers::feed_outages(*snapshot_, "default", {})) {
      ranges.push_back(outage.range);
    }
    return ranges;
  }

 private:
  Driver driver_;
  std::shared_ptr<const Snapshot> snapshot_;
  answers::Report report_;
};

TEST(AListedJob, IsRunningHungAndChargedLongAfterItsLastStep) {
  const Outcome outcome{training("train", 1, 60) + polls(0, 47 * 60, R"(["train"])"), 47 * 60};
  EXPECT_EQ(outcome.job().state, JobState::kRunning);
  EXPECT_EQ(outcome.hung(), 1);
  EXPECT_NEAR(outcome.allocated(), 60 * 47, 1e-6);
  EXPECT_NEAR(outcome.hours(Bucket::kStalled), 60 * 46 - 1, 1e-3);
}

TEST(AListedJob, RunsPastItsTimeLimitAndThirtyDays) {
  const Story story{"0 job.started gpus=1 time_limit_s=3600", "0 job.started gpus=1 job=other",
                    R"(57600 jobs.listed jobs=["train","other"])"};
  const Outcome outcome{story, 57600 + 6};
  EXPECT_EQ(outcome.job().state, JobState::kRunning);
  EXPECT_NEAR(outcome.allocated(), 2 * 960.1, 1e-6);
  EXPECT_NEAR(Outcome(story + Story{"57606 job.ended state=cancelled"}, 57606).allocated(),
              2 * 960.1, 1e-6);
}

TEST(AnUnlistedJob, EndsWhenItWasLastListedOrHeardFrom) {
  const Story listed = polls(0, 60, R"(["train"])") + polls(65, 100, "[]");
  const Outcome quiet{listed + Story{"0 job.started gpus=60"}, 100};
  EXPECT_EQ(quiet.job().state, JobState::kEnded);
  EXPECT_NEAR(quiet.allocated(), 60, 1e-6);
  EXPECT_EQ(quiet.totals().interruptions(), 0);
  EXPECT_NEAR(Outcome(listed + training("train", 1, 63), 100).allocated(), 63, 1e-6);
}

TEST(AnUnlistedJob, YieldsToItsRealEndAndToALaterList) {
  const Story gone =
      Story{"0 job.started gpus=60"} + polls(0, 60, R"(["train"])") + polls(65, 70, "[]");
  const Outcome ended{gone + Story{"64 job.ended state=failed"}, 100};
  EXPECT_EQ(ended.job().end_state, EndState::kFailed);
  EXPECT_EQ(ended.job().attempts, 1);
  EXPECT_NEAR(ended.allocated(), 64, 1e-6);
  EXPECT_EQ(Outcome(gone + Story{"59 job.ended state=completed"}, 100).job().end_state,
            EndState::kCompleted);

  const Outcome back{gone + polls(75, 100, R"(["train"])"), 100};
  EXPECT_EQ(back.job().state, JobState::kRunning);
  EXPECT_NEAR(back.allocated(), 100, 1e-6);
}

TEST(AnUnlistedJob, IsEndedOnlyByAListThatWouldHoldIt) {
  const auto state_after = [](const std::string& list) {
    return Outcome{{"0 job.started gpus=60",
                    R"(5 jobs.listed scheduler=slurm covers=user=ada,partition=a jobs=["train"])",
                    "10 jobs.listed jobs=[] " + list},
                   10}
        .job()
        .state;
  };
  EXPECT_EQ(state_after("scheduler=slurm covers=partition=a"), JobState::kEnded);
  for (const char* list :
       {"scheduler=slurm", "scheduler=kubernetes covers=*",
        "scheduler=slurm covers=user=bob,partition=a", "scheduler=slurm covers=state=waiting"}) {
    EXPECT_EQ(state_after(list), JobState::kRunning) << list;
  }
}

TEST(AnUnlistedPod, GivesUpItsGpusWhileTheRestRunOn) {
  const std::string list = "jobs.listed scheduler=kubernetes covers=* jobs=";
  const Outcome outcome{
      Story{"0 pod.started pod=a gpus=30", "0 pod.started pod=b gpus=30",
            "20 " + list + R"([{"job":"train","pod":"a"},{"job":"train","pod":"b"}])",
            "60 " + list + R"([{"job":"train","pod":"a"}])"} +
          every(1, 1, 60, "job.progress step={0}"),
      60};
  EXPECT_EQ(outcome.job().state, JobState::kRunning);
  EXPECT_NEAR(outcome.allocated(), 30 + 10, 1e-6);
}

TEST(AnUnlistedPod, EndsItsAttemptBeforeItsReplacementStarts) {
  const std::string list = "jobs.listed scheduler=kubernetes covers=* jobs=";
  const Outcome outcome{
      {"0 pod.started pod=a gpus=60", "20 " + list + R"([{"job":"train","pod":"a"}])",
       "50 pod.started pod=b gpus=60", "60 " + list + R"([{"job":"train","pod":"b"}])"},
      60};
  EXPECT_EQ(outcome.job().attempts, 2);
  EXPECT_NEAR(outcome.allocated(), 20 + 10, 1e-6);
}

TEST(AListedWait, EndsWithAHoldOrAListThatLacksItAndResumesOnRelease) {
  const Story waiting{"0 job.submitted gpus=60",
                      R"(5 jobs.listed scheduler=slurm jobs=[{"job":"train","state":"waiting"}])"};
  const Story held{R"(10 jobs.listed scheduler=slurm jobs=[{"job":"train","state":"held"}])",
                   R"(50 jobs.listed scheduler=slurm jobs=[{"job":"train","state":"held"}])"};
  const Story released{
      R"(55 jobs.listed scheduler=slurm jobs=[{"job":"train","state":"waiting"}])"};
  EXPECT_EQ(Outcome(waiting, 60).job().state, JobState::kQueued);
  EXPECT_EQ(Outcome(waiting + polls(10, 10, "[]"), 60).job().state, JobState::kEnded);
  EXPECT_EQ(Outcome(waiting + held, 60).job().state, JobState::kEnded);
  EXPECT_EQ(Outcome(waiting + held + released, 60).job().state, JobState::kQueued);
  EXPECT_EQ(Outcome(waiting + held + released + Story{"52 job.submitted gpus=60"}, 60).job().state,
            JobState::kQueued);

  const Outcome started{waiting + polls(10, 10, R"(["train"])") + Story{"8 job.started"}, 10};
  EXPECT_EQ(started.job().state, JobState::kRunning);
  EXPECT_NEAR(goodput::to_gpu_hours(started.totals().queued), 8, 1e-6);
}

TEST(Polling, TakesNoMoreRoomAsItGoesOn) {
  const auto bytes_after = [](int minutes) {
    Driver driver;
    for (int minute = 0; minute < minutes; ++minute) {
      JobList list{at_minute(minute), "slurm", "*"};
      for (int job = 0; job < 100; ++job) {
        list.jobs.push_back({std::to_string(job)});
      }
      driver.add({{.body = list}}).pipeline().commit();
    }
    std::size_t bytes = 0;
    driver.store().view().scan("", "\xff", [&](std::string_view key, std::string_view value) {
      bytes += key.size() + value.size();
      return true;
    });
    return bytes;
  };
  EXPECT_LT(bytes_after(61) - bytes_after(1), 60 * 30);
}

TEST(AStoppedFeed, MakesItsTimeUnknownAndNoJobHung) {
  for (const Story& story :
       {many_training(1, 60), training("a", 1, 60) + polls(0, 60, R"(["a"])"),
        training("a", 1, 60) + every(1, 0, 60, "power.reading board=b watts=1")}) {
    const Outcome outcome{story, 240};
    EXPECT_EQ(outcome.hung(), 0);
    EXPECT_EQ(outcome.totals().goodput(), 1);
    EXPECT_NEAR(outcome.hours(Bucket::kUnreported), 0.75 * outcome.allocated(), 1e-6);
    EXPECT_EQ(outcome.outages(), std::vector{TimeRange{at_minute(60)}});
  }
}

TEST(AStoppedFeed, IsNotAJobThatHangsAloneOrJobsThatHangWhileMetersGoOn) {
  const Story others_end{"60 job.ended state=completed job=b", "61 job.ended state=completed job=c",
                         "62 job.ended state=completed job=d"};
  const Story in_turn = training("a", 1, 20) + training("b", 1, 40) + training("c", 1, 60);
  const Story meter = every(1, 0, 240, "power.reading board=b watts=1");
  for (const auto& [story, hung] : {std::pair{training("a", 1, 60), 1},
                                    {many_training(1, 60) + others_end, 1},
                                    {in_turn, 3},
                                    {many_training(1, 60) + meter, 4}}) {
    const Outcome outcome{story, 240};
    EXPECT_EQ(outcome.hung(), hung);
    EXPECT_TRUE(outcome.outages().empty());
  }
}

TEST(AFeedThatIsBack, LeavesAGapUnlessItsBacklogComes) {
  // Job a trained on, b timed out unheard, c made no step, and d has yet to report.
  const Story gap = many_training(1, 60) + training("a", 180, 181) +
                    Story{"120 job.ended state=timeout job=b", "181 job.progress step=62 job=c"};
  const Outcome outcome{gap, 181};
  EXPECT_EQ(outcome.outages(), (std::vector{TimeRange{at_minute(60), at_minute(180)}}));
  EXPECT_EQ(outcome.hung(), 0);
  EXPECT_EQ(outcome.totals().interruptions(), 0);
  EXPECT_EQ(outcome.totals().goodput(), 1);
  EXPECT_NEAR(outcome.hours(Bucket::kUnreported), 60 + 120 + 120, 1e-6);
  EXPECT_EQ(Outcome(gap + training("a", 182, 200) + training("c", 182, 200), 200).hung(), 1);

  const Outcome filled{gap + training("a", 61, 179), 181};
  EXPECT_TRUE(filled.outages().empty());
  EXPECT_EQ(filled.hours(Bucket::kUnreported), 0);
  EXPECT_EQ(filled.totals().interruptions(), 1);
}

}  // namespace
}  // namespace fleetpulse::state
