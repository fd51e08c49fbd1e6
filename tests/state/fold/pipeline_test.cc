// Durability, rejections, counters, and the queries other than the report.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "answers/goodput/descriptions.h"
#include "answers/input/rejected.h"
#include "answers/jobs/jobs.h"
#include "answers/power/stranding.h"
#include "answers/prediction/samples.h"
#include "answers/windows.h"
#include "base/json/writer.h"
#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

using goodput::Bucket;
using goodput::to_gpu_hours;
using testing::ElementsAre;
using testing::HasSubstr;

const formats::DecodeOptions kArrivingNow{.arrival = kOrigin};
constexpr std::string_view kOneAttempt =
    R"({"type":"job.ended","time":1772359200,"started":1772355600,"job":1,"state":"failed","gpus":8})";

TEST(AJob, IsStillHeardAfterAnEventFromAClockThatIsDecadesSlow) {
  Driver driver;
  for (const char* event : {R"("type": "job.started", "time": "1991-01-01", "gpus": 60)",
                            R"("type": "job.resumed", "time": "2026-01-01T00:00Z", "step": 0)",
                            R"("type": "job.progress", "time": "2026-01-01T01:00Z", "step": 9)"}) {
    const std::string json = R"({"job": 1, )" + std::string{event} + "}";
    EXPECT_EQ(driver.ingester().ingest(json, kArrivingNow, {}).accepted, 1);
    driver.pipeline().publish();
  }
  expect_json_includes(driver.report_json(), R"({"goodput": 1, "gpu_hours": {"allocated": 60}})");
}

TEST(AFullStore, MakesRoomByLettingLongSilentAttemptsGoAndChangesNoFigure) {
  const Story lost_ends{"0 job.started gpus=60 job=a", "0 job.resumed step=0 gpus=60 job=b",
                        "10 job.progress step=100 job=b"};
  const std::string start = R"({"type": "job.started", "job": "c", "gpus": 8, "time": ")" +
                            format_time(kOrigin + 300 * kDay) + R"("})";
  Store store;
  ingest::Ingester limited{store, {}, {}, {.open_attempts = 2}};
  Pipeline& full = limited.pipeline();
  Driver roomy;
  const auto tell_both = [&](const Story& story) {
    roomy.tell(story);
    for (Event& event : events_of(story)) {
      full.add(std::move(event));
    }
    for (const answers::GroupBy by : {answers::GroupBy::kTeam, answers::GroupBy::kJob}) {
      const answers::Report report = answers::report(*full.publish(), {.by = by});
      expect_json_includes(json::to_line(report, answers::describe_report),
                           roomy.report_json({.by = by}));
    }
  };
  tell_both(lost_ends);
  for (ingest::Ingester* const ingester : {&limited, &roomy.ingester()}) {
    EXPECT_EQ(ingester->ingest(start, {.arrival = kOrigin + 300 * kDay}, {}).accepted, 1);
  }
  EXPECT_EQ(full.publish()->clusters.at("default").running.size(), 1);
  tell_both({});
  tell_both({"90 job.ended state=failed job=a", "20 job.progress step=200 job=b"});
}

TEST(Rejections, KeepTheirOriginAndSpareTheirNeighbours) {
  Site site;
  site.clusters["default"].boards["msb"].limit_watts = 100;
  Driver driver{site};
  const std::string message =
      R"({"type":"power.reading","time":1772359200,"board":"msb","watts":301})"
      "\n" +
      std::string{kOneAttempt} + "\n{";
  const ingest::Receipt receipt = driver.ingester().ingest(message, kArrivingNow, {"power", 2, 41});
  EXPECT_EQ(receipt.accepted, 1);

  const auto snapshot = driver.pipeline().publish();
  const answers::RejectedPage page = answers::list_rejected(*snapshot, 5, /*before=*/2);
  EXPECT_EQ(page.total, 2);
  ASSERT_EQ(page.rejections.size(), 1);
  EXPECT_EQ(page.rejections[0].input.origin, (Origin{"power", 2, 41}));
  EXPECT_THAT(page.rejections[0].input.rejection.cause, HasSubstr("three times"));
  EXPECT_EQ(snapshot->counters.rejected[RejectReason::kInvalidField], 1);
}

TEST(Snapshot, NeverChanges) {
  Driver driver{{}, Driver::Medium::kDisk};
  const auto before =
      driver.tell({"60 job.ended state=failed started=0 gpus=1"}).pipeline().publish();
  driver.tell({"60 job.ended state=failed started=0 gpus=9"}).pipeline().commit();
  EXPECT_EQ(to_gpu_hours(answers::report(*before, {}).figures.totals.allocated), 1);
  expect_json_includes(driver.report_json(), R"({"gpu_hours": {"allocated": 9}})");
}

TEST(Rules, ThatChangeApplyToAllThatIsStored) {
  Driver driver{{}, Driver::Medium::kDisk};
  driver.tell(
      {"10 job.ended state=failed started=0 gpus=8 nodes=n1", "9 gpu.fault node=n1 xid=13"});
  driver.pipeline().commit();
  Site site;
  site.rules.xids[13].severity = Severity::kFatal;
  driver.reopen(site);
  expect_json_includes(driver.report_json(),
                       R"({"interruptions": {"all": 1, "infrastructure": 1}})");
}

TEST(Counters, IgnoreDuplicatesRepeatsAndRevisions) {
  Driver driver;
  for (const char* event :
       {"10 job.ended state=failed started=0 gpus=8", "10 job.ended state=failed started=0",
        "12 job.ended state=failed started=0", "5 gpu.fault node=n1 xid=79",
        "6 gpu.fault node=n1 xid=79", "4 gpu.fault node=n1 xid=79"}) {
    driver.tell({event}).pipeline().publish();
  }
  const ClusterCounters counters = driver.pipeline().publish()->clusters.at("default").counters;
  EXPECT_EQ(counters.attempts_ended[EndState::kFailed], 1);
  EXPECT_EQ(counters.faults[FaultCategory::kPcie][Severity::kFatal], 1);
}

std::map<std::string_view, double> gpu_hours_of(const answers::InterruptionDetail& interruption) {
  std::map<std::string_view, double> hours;
  for (const Bucket bucket : all_values<Bucket>()) {
    if (interruption.cost[bucket] != 0) {
      hours[name_of(bucket)] = std::round(to_gpu_hours(interruption.cost[bucket]) * 1e6) / 1e6;
    }
  }
  return hours;
}

TEST(JobDetail, ChargesEachInterruptionWhatItCaused) {
  Driver driver;
  driver.tell({"0 job.started gpus=60", "2 job.resumed step=0",
               "20 job.degraded gpus_down=30 duration_s=240", "52 job.progress step=500",
               "55 job.resumed step=400", "65 job.progress step=500", "67 job.ended state=failed",
               "70 job.started", "74 job.resumed step=300", "84 job.progress step=400",
               "84 job.ended state=completed"});
  const auto job = answers::find_job(*driver.pipeline().publish(), "default", "train");
  ASSERT_EQ(job->interruptions.size(), 3);
  using Hours = std::map<std::string_view, double>;
  EXPECT_EQ(gpu_hours_of(job->interruptions[0]), (Hours{{"degraded", 2}}));
  EXPECT_EQ(gpu_hours_of(job->interruptions[1]), (Hours{{"recovery", 3}, {"lost", 9.6}}));
  EXPECT_EQ(gpu_hours_of(job->interruptions[2]),
            (Hours{{"recovery", 2}, {"lost", 19.6}, {"startup", 4}}));
}

TEST(JobDetail, ThinsItsThroughputHistoryAndFillsItInFromSteps) {
  Story story{"0 job.resumed step=0 gpus=8 batch_size=30 hardware=h100"};
  for (int minute = 1; minute <= 300; ++minute) {
    story.push_back(std::to_string(minute) + " job.progress step=" + std::to_string(minute * 10));
  }
  story.emplace_back("300 job.ended state=completed");
  Driver driver;
  const auto snapshot = driver.tell(story).pipeline().publish();

  const auto history = answers::find_job(*snapshot, "default", "train", 100)->throughput_history;
  ASSERT_EQ(history.size(), 100);
  EXPECT_EQ(history.back().step, 3000);
  EXPECT_DOUBLE_EQ(*history.front().throughput, 5);
  const auto samples = answers::newest_samples(*snapshot, 10);
  ASSERT_EQ(samples.size(), 1);
  EXPECT_DOUBLE_EQ(samples[0].throughput, 5);
}

TEST(Samples, AreTheNewestOfAllClusters) {
  Driver driver;
  for (const char* job : {"1 job.ended job=1 cluster=a", "4 job.ended job=4 cluster=a",
                          "2 job.ended job=2 cluster=b", "3 job.ended job=3 cluster=b"}) {
    driver.tell({std::string{job} + " state=completed started=0 gpus=1 hardware=h throughput=9"});
  }
  std::vector<std::string> jobs;
  for (const auto& sample : answers::newest_samples(*driver.pipeline().publish(), 3)) {
    jobs.push_back(sample.job);
  }
  EXPECT_THAT(jobs, ElementsAre("2", "3", "4"));
}

TEST(Jobs, AreListedByStateTeamAndPage) {
  Driver driver;
  driver.tell({"0 job.submitted job=a team=nlp/x cluster=default",
               "0 job.started job=b gpus=1 time_limit_s=60", "0 job.started job=c gpus=1 team=nlp",
               "9 job.ended job=d state=oom team=nlpx", "9 job.started job=a cluster=west gpus=1"});
  const auto snapshot = driver.pipeline().publish();
  const auto list = [&](const answers::JobsQuery& query) {
    const answers::JobsPage page = answers::list_jobs(*snapshot, query);
    std::string names;
    for (const answers::JobSummary& job : page.jobs) {
      names += job.job + ':' + std::string{name_of(job.state)} + ' ';
    }
    return names + (page.has_more ? "..." : "");
  };
  EXPECT_EQ(list({.limit = 3}), "a:queued b:silent c:running ...");
  EXPECT_EQ(list({.after = {{"default", "c"}}, .limit = 2}), "d:ended a:running ");
  EXPECT_EQ(list({.team = "nlp"}), "a:queued c:running ");
  EXPECT_EQ(list({.cluster = "default", .state = answers::JobState::kRunning}), "c:running ");
  EXPECT_EQ(list({.end_state = EndState::kOom}), "d:ended ");
}

TEST(Jobs, AreEachFoundUnderTheStateThatTheyShow) {
  Driver driver;
  driver.tell({"0 job.submitted job=a", "0 job.checkpoint job=b step=1",
               "0 job.paused job=c duration_s=5", "0 job.started job=d gpus=1",
               "9 job.ended job=e state=oom"});
  const auto snapshot = driver.pipeline().publish();
  const answers::JobsPage all = answers::list_jobs(*snapshot, {});
  ASSERT_EQ(all.jobs.size(), 5);
  for (const answers::JobSummary& job : all.jobs) {
    EXPECT_THAT(answers::list_jobs(*snapshot, {.state = job.state}).jobs,
                testing::Contains(testing::Field(&answers::JobSummary::job, job.job)));
  }
}

TEST(Windows, AreTheCurrentHourAndWholeHoursBeforeIt) {
  Driver driver;
  driver.tell({"0 job.started gpus=2 hardware=h100 class=rl"});
  const auto figures =
      answers::cluster_figures(*driver.pipeline().publish(at_minute(48 * 60 + 30)), "default");
  std::vector<double> allocated;
  allocated.reserve(figures.windows.size());
  for (const answers::WindowFigures& window : figures.windows) {
    allocated.push_back(to_gpu_hours(window.totals.at({"h100", "rl"}).allocated));
  }
  EXPECT_THAT(allocated, ElementsAre(3, 49, 97, 97));
  EXPECT_EQ(figures.gpus_allocated.at("h100"), 2);
}

TEST(PowerNow, HasEveryBoardWhicheverHourItLastReadIn) {
  Driver driver;
  driver.tell({"0 power.reading board=a watts=1 limit_watts=900",
               "179 power.reading board=b watts=20 limit_watts=900",
               "179 power.reading board=c watts=700 limit_watts=900",
               "180 power.reading board=c watts=300 limit_watts=900"});
  EXPECT_EQ(answers::power_now(*driver.pipeline().publish(), "default").load_watts, 321);
}

TEST(PowerNow, StandsASilentBoardAtItsLastDaysPeak) {
  Driver driver;
  driver.tell({"0 power.reading board=a watts=90 limit_watts=100 gpus=1",
               "70 power.reading board=a watts=20 limit_watts=100 gpus=1",
               "74 power.reading board=b watts=30 limit_watts=100 gpus=1"});
  const power::Stranding fresh = answers::power_now(*driver.pipeline().publish(), "default");
  EXPECT_EQ(fresh.load_watts, 50);
  EXPECT_EQ(fresh.gpu_raise_watts, 70);

  const power::Stranding stale =
      answers::power_now(*driver.pipeline().publish(at_minute(76)), "default");
  EXPECT_EQ(stale.load_watts, 120);
  EXPECT_EQ(stale.gpu_raise_watts, std::nullopt);
}

}  // namespace
}  // namespace fleetpulse::state
