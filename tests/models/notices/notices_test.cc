#include <gmock/gmock.h>

#include "models/notices/failures.h"
#include "models/notices/notice_log.h"
#include "models/notices/wording.h"

namespace fleetpulse::notices {
namespace {

using namespace std::chrono_literals;

constexpr Time kNoon{kDay * 20'000 + 12 * kHour};

JobStop stop_of(const std::string& job, Time time) {
  return {.owner = {job, "owner-of-" + job, "nlp"},
          .interruption = {.time = time, .cause = reliability::Cause::kSoftware},
          .attempt_start = time - kHour,
          .gpus = 8};
}

class Failures : public testing::Test {
 protected:
  Failures() { notices.watch("east", kNoon); }

  /// One check at `now`, through the window that the log asks for.
  void check(Time now) {
    const Time since = notices.watch("east", now).window_start();
    std::vector seen = stops;
    std::erase_if(seen, [&](const JobStop& stop) { return stop.interruption.time < since; });
    notices.apply(
        {Check::kFailures, now, now, {{"east", now}}, sight_failures("east", seen, outages, now)});
  }

  /// Checks until what there is has settled, and returns the notices that changed.
  std::vector<Notice> changes_at(Time now) {
    const Sequence before = notices.last_sequence();
    check(now);
    check(now + 5s);
    std::vector<Notice> changed;
    for (const auto& entry : notices.after(before)) {
      changed.push_back(entry->notice);
    }
    return changed;
  }

  void restart() { notices = NoticeLog(notices.after(0), notices.coverage()); }

  NoticeLog notices;
  std::vector<JobStop> stops;
  std::vector<NodeOutage> outages;
};

TEST(Ids, NeverChangeBetweenReleases) {
  EXPECT_EQ(incident_id("east", "7312", kNoon), "54334939e6629416");
}

TEST_F(Failures, AnEarlierJobThatArrivesLateJoinsTheNoticeUnderItsId) {
  stops = {stop_of("b", kNoon)};
  stops[0].node = "n1";
  const std::string id = changes_at(kNoon).at(0).id;
  restart();
  stops.push_back(stop_of("a", kNoon - 10s));
  stops[1].node = "n1";
  const std::vector changed = changes_at(kNoon + kMinute);
  ASSERT_EQ(changed.size(), 1);
  EXPECT_EQ(changed[0].id, id);
  EXPECT_EQ(changed[0].job_count, 2);
  EXPECT_EQ(changed[0].user, "");
  EXPECT_EQ(changed[0].team, "nlp");
}

TEST_F(Failures, LateBlameMergesNoticesIntoTheEarliest) {
  stops = {stop_of("a", kNoon - 10s), stop_of("b", kNoon)};
  const std::vector apart = changes_at(kNoon);
  ASSERT_EQ(apart.size(), 2);
  stops[0].node = stops[1].node = "n1";
  const std::vector changed = changes_at(kNoon + kMinute);
  ASSERT_EQ(changed.size(), 2);
  EXPECT_EQ(changed[0].id, apart[1].id);
  EXPECT_EQ(changed[0].merged_into, apart[0].id);
  EXPECT_FALSE(changed[0].is_open());
  EXPECT_TRUE(changed[1].is_open());
  EXPECT_THAT(changes_at(kNoon + 2 * kMinute), testing::IsEmpty());

  stops[0].node = "n2";  // An earlier fault takes the blame for one of them.
  EXPECT_THAT(changes_at(kNoon + 3 * kMinute),
              testing::ElementsAre(testing::Field(&Notice::id, apart[0].id),
                                   testing::Field(&Notice::id, apart[1].id)));
  EXPECT_THAT(changes_at(kNoon + 4 * kMinute), testing::IsEmpty());
}

TEST_F(Failures, ARackWhoseNodesFellFirstStaysOneNoticeAndOneAlert) {
  for (const char* node : {"n1", "n2"}) {
    outages.push_back({.node = node, .rack = "r7", .during = {kNoon}, .reports = {kNoon}});
  }
  const std::string id = changes_at(kNoon).at(0).id;
  stops = {stop_of("a", kNoon + kMinute)};
  stops[0].node = "n2";
  const std::vector changed = changes_at(kNoon + kMinute);
  ASSERT_EQ(changed.size(), 1);
  EXPECT_EQ(changed[0].id, id);
  EXPECT_EQ(changed[0].kind, Kind::kJobInterrupted);
  EXPECT_EQ(notices.after(0).at(0)->routings.size(), 1);

  for (Time now = kNoon + kHour; now < kNoon + kDay; now += kHour) {
    EXPECT_THAT(changes_at(now), testing::IsEmpty());
  }
  outages.clear();
  EXPECT_FALSE(changes_at(kNoon + kDay).at(0).is_open());
}

TEST_F(Failures, ACrashLoopThatOutlastsTheWindowIsOneNotice) {
  for (Time now = kNoon; now < kNoon + kDay; now += 5 * kMinute) {
    stops.push_back(stop_of("a", now));
    changes_at(now);
  }
  ASSERT_EQ(notices.size(), 1);
  EXPECT_EQ(notices.after(0)[0]->notice.kind, Kind::kJobCrashLoop);
  EXPECT_TRUE(notices.after(0)[0]->notice.is_open());
  EXPECT_FALSE(changes_at(kNoon + kDay + 2 * kHour).at(0).is_open());
}

TEST_F(Failures, WhatHappenedInALongOutageIsRaisedDespiteACrashWhileItSettles) {
  check(kNoon);
  stops = {stop_of("history", kNoon - kHour), stop_of("missed", kNoon + kHour)};
  check(kNoon + 2 * kDay);
  restart();
  const std::vector changed = changes_at(kNoon + 3 * kDay);
  ASSERT_EQ(changed.size(), 1);
  EXPECT_EQ(changed[0].job, "missed");
}

TEST_F(Failures, AFullLogDropsTheOldestAndDoesNotRaiseThemAgain) {
  for (std::size_t index = 0; index < NoticeLog::kMaxEntries + 5; ++index) {
    stops.push_back(stop_of(std::to_string(index), kNoon - kMinute + Duration{index}));
    stops.back().has_resumed = true;
  }
  EXPECT_EQ(changes_at(kNoon).size(), NoticeLog::kMaxEntries);
  EXPECT_EQ(notices.take_changes().evicted.size(), 5);
  EXPECT_THAT(changes_at(kNoon + kMinute), testing::IsEmpty());
}

TEST(Inert, LeavesOrdinaryNamesAlone) {
  EXPECT_EQ(inert("llama_7b-v2.1 (8 GPUs): done."), "llama_7b-v2.1 (8 GPUs): done.");
  EXPECT_EQ(inert("<@U1> _a_ www.x.com"), "‹@\u200BU1› ＿a＿ www.\u200Bx.\u200Bcom");
}

}  // namespace
}  // namespace fleetpulse::notices
