#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "answers/goodput/descriptions.h"
#include "answers/input/sealed.h"
#include "answers/jobs/questions.h"
#include "answers/windows.h"
#include "base/json/writer.h"
#include "connectors/formats/native/encoder.h"
#include "simulator/simulator.h"
#include "state/tables/board_energy.h"
#include "tests/support/driver.h"
#include "tests/support/untidy_events.h"

namespace fleetpulse::state {
namespace {

constexpr int kMinutesADay = 1440;

void apply_retention(Driver& driver, Duration retention, Time now = kDistantFuture) {
  while (driver.pipeline().apply_retention(retention, now)) {
  }
}

std::int64_t sealed_jobs(Driver& driver) {
  return answers::sealed_jobs(*driver.pipeline().publish());
}

std::size_t stored_bytes(Driver& driver) {
  driver.pipeline().publish();
  std::size_t bytes = 0;
  driver.store().view().scan("", "\xff", [&](std::string_view key, std::string_view value) {
    bytes += key.size() + value.size();
    return true;
  });
  return bytes;
}

/// Every report and every job, less the history of throughput, which retention thins.
std::vector<std::string> figures(Driver& driver) {
  std::vector<std::string> documents;
  for (const answers::GroupBy by : all_values<answers::GroupBy>()) {
    documents.push_back(driver.report_json({.by = by}));
  }
  const auto snapshot = driver.pipeline().publish();
  for (const answers::JobSummary& job : answers::list_jobs(*snapshot, {.limit = 1'000'000}).jobs) {
    answers::JobDetail detail = *answers::find_job(*snapshot, job.cluster, job.job);
    detail.throughput_history.clear();
    documents.push_back(json::to_line(detail, answers::describe_job));
  }
  return documents;
}

/// Joined slices are rounded once and not many times, so the last digits may differ.
void expect_figures(Driver& driver, const std::vector<std::string>& expected) {
  const std::vector<std::string> actual = figures(driver);
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t index = 0; index < actual.size(); ++index) {
    if (actual[index] != expected[index]) {
      expect_json_includes(actual[index], expected[index]);
    }
  }
}

/// A step a minute, and a checkpoint every six hours.
Story training(int from_minute, int to_minute) {
  Story story;
  for (int minute = from_minute; minute < to_minute; ++minute) {
    const std::string at = std::to_string(minute);
    story.push_back((at + " job.progress throughput=100 gpus=8 step=").append(at));
    if (minute % 360 == 0) {
      story.push_back((at + " job.checkpoint step=").append(at));
    }
  }
  return story;
}

/// Tells both stories to two pipelines, of which one applies retention between them.
void expect_sealing_changes_nothing(const Story& before, const Story& after) {
  Driver plain;
  plain.tell(before).tell(after);
  const std::vector expected = figures(plain);
  Driver sealed;
  apply_retention(sealed.tell(before), kDay);
  ASSERT_EQ(sealed_jobs(sealed), 1);
  expect_figures(sealed.tell(after), expected);
  sealed.reopen();
  expect_figures(sealed.tell(after), expected);
  sealed.pipeline().rebuild();
  expect_figures(sealed, expected);
}

TEST(Retention, ChangesNoFigureOfAnyEventsNorDoesARebuildAfterIt) {
  std::int64_t sealed_in_all = 0;
  for (int seed = 0; seed < 25 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    std::vector<Event> events = untidy_events(random);
    Driver plain;
    Driver sealed;
    plain.add(events);
    sealed.add(events);
    // The streams run across midnight, so the first pass cuts through them.
    apply_retention(sealed, Duration::zero());
    sealed_in_all += sealed_jobs(sealed);
    expect_figures(sealed, figures(plain));
    sealed.pipeline().rebuild();
    expect_figures(sealed, figures(plain));

    apply_retention(sealed.tell({"90000 job.submitted job=z"}), kDay);
    plain.tell({"90000 job.submitted job=z"});
    sealed.reopen();
    expect_figures(sealed, figures(plain));
    sealed.pipeline().rebuild();
    expect_figures(sealed.add(events), figures(plain));
  }
  EXPECT_GT(sealed_in_all, 25);
}

TEST(Retention, TakesARollbackToACheckpointInTheSealedStretch) {
  expect_sealing_changes_nothing(training(0, 4 * kMinutesADay),
                                 {"5770 job.resumed step=360", "5780 job.progress step=370"});
}

TEST(Retention, TakesASchedulersEndThatDeclaresAStartInTheSealedStretch) {
  expect_sealing_changes_nothing(
      training(0, 4 * kMinutesADay),
      {"5760 job.ended state=failed", "5765 job.ended started=0 state=node_fail team=vision"});
}

TEST(Retention, BlamesASealedAttemptOnAFaultThatIsImportedLater) {
  Story story = training(0, 100);
  story.insert(story.end(), {"0 job.started nodes=n1", "101 job.ended state=failed",
                             "9000 job.submitted job=other"});
  expect_sealing_changes_nothing(story, {"100 gpu.fault node=n1 xid=79"});
}

TEST(Retention, TakesOtherJobsWithASealedIdFromBeforeAndBetween) {
  const auto job_at = [](int minute) {
    const auto at = [&](int later) { return std::to_string(minute + later); };
    Story story = training(minute, minute + 100);
    story.insert(story.end(), {at(-20) + " job.submitted gpus=8 team=t" + at(0),
                               at(-10) + " job.ended state=cancelled", at(-5) + " job.submitted",
                               at(0) + " job.started", at(100) + " job.ended state=completed"});
    return story;
  };
  Driver plain;
  Driver sealed;
  const auto send = [&](const Story& story) {
    plain.tell(story);
    std::int64_t rejected = 0;
    for (const Event& event : events_of(story)) {
      std::string json;
      formats::append_json(event, json);
      rejected += sealed.ingester().ingest(json, {.arrival = kDistantFuture}, {}).rejected;
    }
    expect_figures(sealed, figures(plain));
    return rejected;
  };
  send(job_at(3000));
  send(job_at(9000));
  send({"20000 job.submitted job=y"});
  apply_retention(sealed, kDay);
  ASSERT_EQ(sealed_jobs(sealed), 1);
  EXPECT_EQ(send(job_at(6000)), 0);
  sealed.reopen();
  EXPECT_EQ(send(job_at(100)), 0);
  EXPECT_EQ(send(job_at(3000)), std::ssize(job_at(3000)));

  send(job_at(30000));
  send({"40000 job.submitted job=z"});
  apply_retention(sealed, kDay);
  sealed.pipeline().rebuild();
  EXPECT_EQ(send(job_at(25000)), 0);
  expect_json_includes(sealed.report_json(), R"({"attempts": 6})");
}

TEST(Retention, RefusesOnlyEventsInsideASealedStretch) {
  Driver driver;
  apply_retention(driver.tell(training(0, 4 * kMinutesADay)), kDay);
  std::vector<Rejection> rejections;
  const auto accepts = [&](const std::string& line) {
    std::string json;
    formats::append_json(events_of({line}).front(), json);
    const auto keep = [&](const Rejection& rejection) { rejections.push_back(rejection); };
    return driver.ingester().ingest(json, {.arrival = kOrigin + 9 * kDay}, {"test"}, keep).accepted;
  };
  EXPECT_TRUE(accepts("10 job.ended job=unseen state=completed started=0 gpus=8"));
  EXPECT_TRUE(accepts("10 gpu.fault node=n1 xid=79"));
  EXPECT_TRUE(accepts("5000 job.paused duration_s=10"));
  EXPECT_FALSE(accepts("10 job.paused duration_s=10"));
  ASSERT_EQ(rejections.size(), 1);
  EXPECT_EQ(rejections[0].reason, RejectReason::kSealed);
  EXPECT_THAT(rejections[0].cause, testing::HasSubstr("sealed this job up to 2026-03-03T2"));
}

TEST(Retention, LeavesAnHourlyHistoryOfThroughput) {
  Driver driver;
  driver.tell(training(0, 600)).tell({"600 job.ended state=completed", "9000 job.submitted job=z"});
  apply_retention(driver, kDay);
  const auto job = nlohmann::json::parse(json::to_line(
      *answers::find_job(*driver.pipeline().publish(), "default", "train"), answers::describe_job));
  ASSERT_EQ(job["throughput_history"].size(), 10);
  expect_json_includes(job["throughput_history"][3].dump(),
                       R"({"step": 239, "throughput": 100, "steps_per_s": 0.0166667})");
}

TEST(Retention, IsNotHurriedByAClockThatJumpsAhead) {
  Driver driver;
  apply_retention(driver.tell(training(0, 4 * kMinutesADay)), 5 * kDay, kOrigin + 400 * kDay);
  EXPECT_EQ(sealed_jobs(driver), 0);
}

TEST(Retention, DropsRepeatedPollsAndKeepsWhatTheyShowed) {
  Story polls;
  for (int minute = 0; minute < 6 * kMinutesADay; minute += 5) {
    const std::string at = std::to_string(minute);
    const bool is_broken = minute >= 2000 && minute < 2500;
    polls.push_back(at + " node.state node=n1 gpus=8 state=" + (is_broken ? "down" : "up"));
    polls.push_back(at + " gpu.last_xid node=n1 gpu=0 xid=" + (minute < 2000 ? "0" : "79"));
  }
  Driver driver;
  const std::string expected = driver.tell(polls).everything();
  expect_json_includes(driver.report_json(), R"({"faults": {"count": 1, "repairs": 1}})");
  const std::size_t bytes_before = stored_bytes(driver);

  for (int day = 2; day <= 6; ++day) {
    apply_retention(driver, kDay, kOrigin + day * kDay);
  }
  EXPECT_LT(stored_bytes(driver), bytes_before / 3);
  EXPECT_EQ(driver.everything(), expected);
  EXPECT_EQ(driver.tell({polls[900], polls[901]}).everything(), expected);
  driver.pipeline().rebuild();
  EXPECT_EQ(driver.everything(), expected);
}

TEST(Retention, KeepsTheEnergyOfARangeThatCutsAThinnedHour) {
  Story readings;
  for (int minute = 0; minute < 3 * kMinutesADay; ++minute) {
    readings.push_back(std::to_string(minute) + " power.reading board=b limit_watts=9000 watts=" +
                       (minute % 30 == 10 ? "5000" : "1000"));
  }
  Driver driver;
  driver.tell(readings);
  const auto kwh = [&] {
    const TimeRange range{kOrigin + 90 * kMinute, kOrigin + 150 * kMinute};
    return board_energy_kwh(driver.pipeline().publish()->store, kDefaultCluster, "b", range, {});
  };
  const double exact = kwh().value();
  apply_retention(driver, kDay);
  EXPECT_NEAR(kwh().value(), exact, 0.005 * exact);
}

TEST(Retention, SlowsTheGrowthOfASimulatedFleetsStore) {
  simulator::Simulator fleet({.gpus = 64, .start = kOrigin});
  Driver plain;
  Driver sealed;
  std::vector<std::pair<std::size_t, std::size_t>> sizes;
  for (int day = 1; day <= 8; ++day) {
    fleet.run_until(kOrigin + day * kDay, [&](Event&& event) {
      plain.add({event});
      sealed.add({std::move(event)});
    });
    apply_retention(sealed, kDay);
    sizes.emplace_back(stored_bytes(plain), stored_bytes(sealed));
  }
  expect_figures(sealed, figures(plain));
  EXPECT_LT(sizes[7].second - sizes[3].second, (sizes[7].first - sizes[3].first) / 2);
}

}  // namespace
}  // namespace fleetpulse::state
