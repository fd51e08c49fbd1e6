// Each shortcut that keeps a large fleet's reports quick, held against the long way round.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "answers/power/stranding.h"
#include "simulator/simulator.h"
#include "state/fold/memo.h"
#include "tests/support/driver.h"
#include "tests/support/untidy_events.h"

namespace fleetpulse::state {
namespace {

using answers::GroupBy;
using answers::Report;
using goodput::Totals;

constexpr Time kStart = simulator::Options{}.start;
constexpr TimeRange kRaggedDays{kStart + 7 * kHour, kStart + 2 * kDay + 5 * kHour};

const Snapshot& simulated_fleet() {
  static const std::shared_ptr<const Snapshot> snapshot = [] {
    simulator::Simulator fleet{{.gpus = 1024,
                                .progress_interval = 5 * kMinute,
                                .power_interval = 20 * kMinute,
                                .failures_per_1000_node_days = 300,
                                .outages_per_1000_rack_days = 100}};
    Driver driver;
    fleet.run_until(kStart + 3 * kDay,
                    [&](Event&& event) { driver.pipeline().add(std::move(event)); });
    return driver.pipeline().publish();
  }();
  return *snapshot;
}

void expect_pages_to_make_the_whole(const Snapshot& snapshot, answers::ReportQuery query,
                                    std::size_t page_size) {
  query.by = GroupBy::kJob;
  const std::vector whole = answers::report(snapshot, query).groups;
  query.limit = page_size;
  for (bool has_more = true; has_more;) {
    const Report page = answers::report(snapshot, query);
    has_more = page.has_more_groups;
    ASSERT_EQ(page.groups.size(), has_more ? page_size : whole.size() - query.offset);
    for (const answers::Group& group : page.groups) {
      const answers::Group& expected = whole.at(query.offset++);
      ASSERT_EQ(std::pair(group.key, group.cluster), std::pair(expected.key, expected.cluster));
      ASSERT_TRUE(group.figures.totals == expected.figures.totals);
    }
  }
}

TEST(PagesOfJobs, MakeTheWholeReportOfAFleet) {
  ASSERT_GT(answers::report(simulated_fleet(), {.by = GroupBy::kJob}).groups.size(), 700);
  expect_pages_to_make_the_whole(simulated_fleet(), {}, 700);
  expect_pages_to_make_the_whole(simulated_fleet(),
                                 {.from = kStart + kDay, .to = kStart + kDay + kHour}, 30);
}

TEST(PagesOfJobs, MakeTheWholeReportOfAnyEventsInAnyOrder) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    std::vector<Event> events = untidy_events(random);
    const Time middle = time_of(events[events.size() / 2]);
    std::ranges::shuffle(events, random);
    Driver driver;
    for (const Event& event : events) {
      driver.add({event});
      if (random() % 30 == 0) {
        driver.pipeline().commit();
        driver.reopen();
      }
    }
    const auto snapshot = driver.pipeline().publish();
    expect_pages_to_make_the_whole(*snapshot, {}, 1);
    expect_pages_to_make_the_whole(*snapshot, {.from = middle, .to = middle + kHour}, 2);
  }
}

TEST(PagesOfJobs, BreakTiesByName) {
  Driver driver;
  for (const std::string job : {"d", "a", "c"}) {
    driver.tell({"60 job.ended started=0 state=completed gpus=8 job=" + job,
                 "0 job.started gpus=8 job=" + job + "-running"});
  }
  expect_pages_to_make_the_whole(*driver.pipeline().publish(), {}, 1);
}

TEST(Totals, AreTheSameByUserTeamAndClassOverAnyHours) {
  for (const TimeRange range : {kRaggedDays, TimeRange{kStart + kHour, kStart + 3 * kHour},
                                TimeRange{kStart - kHour, kStart + 3 * kDay + kHour}}) {
    const auto sum_by = [&](GroupBy by) {
      const Report report =
          answers::report(simulated_fleet(), {.from = range.from, .to = range.to, .by = by});
      EXPECT_GT(report.groups.size(), 1);
      return report.figures.totals;
    };
    const Totals by_team = sum_by(GroupBy::kTeam);
    const Totals by_user = sum_by(GroupBy::kUser);
    EXPECT_TRUE(by_team == sum_by(GroupBy::kClass));
    EXPECT_TRUE(by_team.allocated == by_user.allocated && by_team.queued == by_user.queued);
    EXPECT_EQ(by_team.interruptions(), by_user.interruptions());
    EXPECT_NEAR(by_team.goodput().value(), by_user.goodput().value(), 1e-12);
  }
}

TEST(PowerByDay, IsThatOfItsHours) {
  const power::Stranding by_days = answers::power_over(simulated_fleet(), "east", kRaggedDays);
  const power::Stranding by_hours =
      answers::power_in_detail(simulated_fleet(), "east", kRaggedDays);
  EXPECT_GT(by_days.load_watts, 0);
  EXPECT_EQ(by_days.load_watts, by_hours.load_watts);
  EXPECT_EQ(by_days.boards.at(0).last_reading, by_hours.boards.at(0).last_reading);
}

TEST(PowerByDay, FollowsAReadingThatIsRevised) {
  const auto headroom_after = [](const std::vector<Story>& batches) {
    Driver driver;
    for (const Story& batch : batches) {
      driver.tell(batch).pipeline().publish();
    }
    const Time day = floor_to(kOrigin, kDay);
    const power::Stranding power =
        answers::power_over(*driver.pipeline().publish(), kDefaultCluster, {day, day + kDay});
    return power.limit_watts.value() - power.load_watts.value();
  };
  const std::string earlier = "0 power.reading board=b watts=50 limit_watts=100";
  const std::string tight = "70 power.reading board=b watts=90 limit_watts=100";
  const std::string revised = "70 power.reading board=b watts=90 limit_watts=200";
  EXPECT_EQ(headroom_after({{earlier}, {tight}, {revised}}),
            headroom_after({{earlier, tight, revised}}));
  EXPECT_EQ(headroom_after({{earlier}, {revised}, {tight}}),
            headroom_after({{earlier, tight, revised}}));
}

void expect_same_start(const answers::Incidents& few, const answers::Incidents& all) {
  ASSERT_EQ(few.by_cause.size(), all.by_cause.size());
  for (std::size_t index = 0; index < few.by_cause.size(); ++index) {
    EXPECT_EQ(few.by_cause[index].incidents, all.by_cause[index].incidents);
    EXPECT_EQ(few.by_cause[index].interruptions, all.by_cause[index].interruptions);
    EXPECT_NEAR(few.by_cause[index].waste.gpu_hours(), all.by_cause[index].waste.gpu_hours(), 1e-6);
  }
  ASSERT_FALSE(few.incidents.empty());
  for (std::size_t index = 0; index < few.incidents.size(); ++index) {
    EXPECT_EQ(few.incidents[index].jobs.at(0).stop.job,
              all.incidents.at(index).jobs.at(0).stop.job);
  }
}

TEST(AShortListOfIncidents, BeginsAsTheWholeListDoesAndHasItsSums) {
  for (const answers::IncidentFilter& filter :
       {answers::IncidentFilter{}, answers::IncidentFilter{.order = answers::IncidentOrder::kTime},
        answers::IncidentFilter{.cause = reliability::Cause::kSoftware}}) {
    const auto list = [&](std::size_t limit) {
      return answers::list_incidents(simulated_fleet(), {{}, kRaggedDays, limit}, filter);
    };
    const answers::Incidents all = list(1'000'000);
    EXPECT_GT(all.incidents.size(), 50);
    EXPECT_EQ(std::ssize(all.incidents), all.total.incidents);
    expect_same_start(list(5), all);
    expect_same_start(list(5), all);  // Now from the cache.
  }
}

TEST(ACrashLoop, IsOneIncidentAcrossMidnightAndOnceItsDayIsRemembered) {
  Driver driver;
  const auto incidents = [&] {
    return answers::list_incidents(*driver.pipeline().publish(), {.limit = 5}).total;
  };
  for (const std::string job : {"a", "b", "c", "d", "e", "f"}) {
    driver.tell({"100 job.ended started=0 state=failed gpus=800 job=" + job,
                 "1000 job.ended started=900 state=failed gpus=800 job=" + job});
  }
  driver.tell({"838 job.ended started=837 state=failed gpus=1",
               "843 job.ended started=842 state=failed gpus=1",
               "200 job.ended started=199 state=failed gpus=1"});
  EXPECT_EQ(incidents().incidents, 14);
  driver.tell({"205 job.ended started=204 state=failed gpus=1"});
  EXPECT_EQ(incidents().incidents, 14);
  EXPECT_EQ(incidents().interruptions, 16);
}

TEST(AMemoEntry, IsWorkedOutAgainOnlyForANewRevision) {
  Memo memo;
  int calls = 0;
  const auto count_calls = [&] { return ++calls; };
  EXPECT_EQ(*memo.at_revision("key", 7, count_calls), 1);
  EXPECT_EQ(*memo.at_revision("other", 7, count_calls), 2);
  EXPECT_EQ(*memo.at_revision("key", 7, count_calls), 1);
  EXPECT_EQ(*memo.at_revision("key", 8, count_calls), 3);
}

TEST(AMemoEntry, IsKeptApartFromOneOfAnotherTypeUnderTheSameKey) {
  Memo memo{/*quick=*/Duration{-1}};
  EXPECT_EQ(*memo.get("usage", {}, [](const Snapshot&) { return 7; }), 7);
  EXPECT_EQ(*memo.get("usage", {}, [](const Snapshot&) { return std::string{"seven"}; }), "seven");
}

}  // namespace
}  // namespace fleetpulse::state
