#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <latch>
#include <map>

#include "answers/parameters.h"
#include "daemon/service/body_queue.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/security.h"
#include "daemon/service/worker_pool.h"
#include "daemon/service/writer.h"

namespace fleetpulse::service {
namespace {

using testing::HasSubstr;
using testing::Optional;

constexpr Time kNoon = std::chrono::sys_days{std::chrono::year{2026} / 3 / 1} + 12 * kHour;

TEST(FeedClockTest, FollowsTheWallOnlyAsFarAsALaggingFeedHasCome) {
  FeedClock clock;
  EXPECT_EQ(clock.now(kNoon, kDistantPast), std::nullopt);
  EXPECT_EQ(clock.now(kNoon, kNoon - kDay), kNoon - kDay);
  EXPECT_EQ(clock.now(kNoon, kNoon + kHour), kNoon);
  EXPECT_EQ(clock.now(kNoon + kMinute, std::nullopt), kNoon + kMinute);
}

TEST(FeedClockTest, StandsStillWhileOldEventsArriveOrTheBrokerIsAway) {
  FeedClock clock;
  clock.now(kNoon, std::nullopt);
  EXPECT_EQ(clock.now(kNoon + kMinute, kNoon - kDay), kNoon);
  EXPECT_EQ(clock.now(kNoon + kHour, kDistantPast), kNoon);
}

TEST(WaryClockTest, BelievesAStepBackAtOnceAndAStepAheadAfterADay) {
  WaryClock clock;
  EXPECT_EQ(clock.now(kNoon, kHour), kNoon);
  EXPECT_EQ(clock.now(kNoon + 400 * kDay, 2 * kHour), kNoon + kHour);
  EXPECT_EQ(clock.now(kNoon - kDay, 3 * kHour), kNoon - kDay);
  EXPECT_EQ(clock.now(kNoon + kDay, 26 * kHour), kNoon - kHour);
  EXPECT_EQ(clock.now(kNoon + kDay + kHour, 27 * kHour), kNoon + kDay + kHour);
}

TEST(ReadinessTest, SaysWhatTheDaemonIsWaitingFor) {
  const auto reason = [](const kafka::ConsumerStatus& status) {
    return Publication{.kafka = status}.why_not_ready();
  };
  EXPECT_EQ(Publication{}.why_not_ready(), std::nullopt);
  EXPECT_EQ(reason({.connected = true, .caught_up = true}), std::nullopt);
  EXPECT_EQ(reason({.problem = "no broker answers"}), "no broker answers");
  EXPECT_THAT(reason({.connected = true, .lag_messages = {{"a", 1000}, {"b", 500}}}),
              Optional(HasSubstr("1,500 messages behind")));
}

TEST(SecurityTest, BeyondLoopbackReadingNeedsATokenOrToBeOpened) {
  const auto load = [](AccessSettings access) {
    return load_security({.access = std::move(access)}, /*is_on_loopback=*/false).policy;
  };
  const TokenSource token{.text = "0123456789abcdef"};
  EXPECT_THROW(load({}), ConfigError);
  EXPECT_THROW(load({.write_tokens = token}), ConfigError);
  EXPECT_EQ(load({.allow_anonymous_read = true}).anonymous_right(), http::Right::kRead);
  EXPECT_EQ(load({.read_tokens = token, .allow_anonymous_read = true}).anonymous_right(),
            http::Right::kNone);
}

TEST(MessageTest, IsKeyedByItsClusterAndSubject) {
  EXPECT_EQ(to_message({"east", JobMessage{.job = "7"}}).key, "east/7");
  EXPECT_EQ(to_message({"east", NodeEvent{.node = "n1", .pod = "p"}}).key, "east/n1");
  EXPECT_EQ(to_message({"east", NodeEvent{.pod = "p"}}).key, "east/p");
  EXPECT_EQ(to_message({"east", PowerMessage{.board = "msb"}}).key, "east/msb");
  EXPECT_EQ(to_message({"east", InferenceSample{}}).key, "");
}

TEST(ReportQueryTest, TimesAreInTheConfiguredZoneUnlessTheyHaveAnOffset) {
  const http::Parameters given({{"from", "2026-03-01 13:00"}, {"to", "2026-03-01T14:00:00 02:00"}});
  const answers::Bounds query = answers::bounds(given, "Europe/Paris");
  EXPECT_EQ(query.from, kNoon);
  EXPECT_EQ(query.to, kNoon);
}

TEST(WorkerPoolTest, RefusesTasksPastItsBound) {
  std::latch release(1);
  WorkerPool pool(1, 2);
  EXPECT_TRUE(pool.try_run([&] { release.wait(); }));
  EXPECT_TRUE(pool.try_run([] {}));
  EXPECT_FALSE(pool.try_run([] {}));
  release.count_down();
}

TEST(WorkerPoolTest, LongWorkRunsAtALowerPriorityThatFallsNoFurther) {
  const auto niceness = [] { return getpriority(PRIO_PROCESS, static_cast<id_t>(gettid())); };
  const auto niceness_on = [&](WorkerPool& pool) {
    const auto task = std::make_shared<std::packaged_task<int()>>(niceness);
    std::future<int> result = task->get_future();
    EXPECT_TRUE(pool.try_run([task] { (*task)(); }));
    return result.get();
  };
  WorkerPool lookups(1, 3, Precedence::kFirst);
  WorkerPool reports(1, 3, Precedence::kAfterLookups);
  EXPECT_EQ(niceness_on(lookups), niceness());
  EXPECT_EQ(niceness_on(reports), std::min(niceness() + 3, 19));
  EXPECT_EQ(niceness_on(reports), std::min(niceness() + 3, 19));
}

TEST(WorkerPoolTest, AReadIsNotBegunIfItsClientHungUpWhileItWaited) {
  std::latch release(1);
  std::latch responded(2);
  bool is_gone = false;
  std::string begun;
  WorkerPool pool(1, 3);
  const auto read = [&](char name, http::HangUpCheck has_hung_up) {
    const auto answer = [&begun, name] {
      begun += name;
      return http::Response{};
    };
    read_on(pool, {.parameters = http::Parameters{}, .has_hung_up = std::move(has_hung_up)}, answer,
            [&](const http::Response&) { responded.count_down(); });
  };
  EXPECT_TRUE(pool.try_run([&] { release.wait(); }));
  read('a', [&] { return is_gone; });
  read('b', [] { return false; });
  is_gone = true;
  release.count_down();
  responded.wait();
  EXPECT_EQ(begun, "b");
}

/// Two jobs, the first of which has enough nodes to end a turn.
constexpr const char* kTwoTurns = R"(
    {"type": "job.started", "time": 1772362800, "job": "a", "gpus": 8, "nodes": "x[1-100000]"}
    {"type": "job.started", "time": 1772362800, "job": "b", "gpus": 8})";

class BodyQueueTest : public testing::Test {
 protected:
  void add(const std::string& name, std::string body) {
    const auto done = [this, name](Outcome outcome) {
      EXPECT_TRUE(outcomes.emplace(name, std::move(outcome)).second) << "answered twice";
    };
    bodies.add({{std::move(body), {.arrival = kNoon}, done}});
  }

  void take_turns() {
    bodies.take_turns();
    bodies.acknowledge();
  }

  state::Store store;
  ingest::Ingester ingester{store, {}};
  BodyQueue bodies{ingester};
  std::map<std::string, Outcome> outcomes;
};

TEST_F(BodyQueueTest, AShortBodyIsAnsweredBeforeTheLongOnesAheadOfIt) {
  add("first", kTwoTurns);
  add("second", kTwoTurns);
  add("short", "{}");
  take_turns();
  EXPECT_FALSE(outcomes.contains("first") || outcomes.contains("second"));
  EXPECT_TRUE(outcomes.contains("short"));
  while (bodies.has_unread()) {
    take_turns();
  }
  EXPECT_EQ(outcomes["short"].acknowledgement.rejected, 1);
  EXPECT_EQ(outcomes["first"].acknowledgement.accepted, 2);
  EXPECT_EQ(outcomes["second"].acknowledgement.accepted, 2);
}

TEST_F(BodyQueueTest, ARefusalReachesBodiesAtEveryStageAndLaterOnesAreRead) {
  add("part read", kTwoTurns);
  add("read", "{}");
  bodies.take_turns();
  add("unbegun", "{}");
  bodies.refuse_all("no room");
  EXPECT_FALSE(bodies.has_unread());
  for (const char* name : {"part read", "read", "unbegun"}) {
    EXPECT_EQ(outcomes[name].failure, "no room") << name;
  }
  add("later", "{}");
  while (bodies.has_unread()) {
    take_turns();
  }
  EXPECT_EQ(outcomes["later"].acknowledgement.rejected, 1);
}

TEST(CoroutineTest, RunsAsFarAsEachPauseAndPassesOnWhatItThrows) {
  int steps = 0;
  Coroutine coroutine([&](const Coroutine::Pause& pause) {
    ++steps;
    pause();
    throw state::StoreError("the disk is full");
  });
  EXPECT_EQ(steps, 0);
  coroutine.resume();
  EXPECT_EQ(steps, 1);
  EXPECT_THROW(coroutine.resume(), state::StoreError);
}

class WriterTest : public testing::Test {
 protected:
  /// A finished run, which the writer tells its observer about.
  std::future<Outcome> submit(Writer& writer) {
    const auto outcome = std::make_shared<std::promise<Outcome>>();
    writer.submit({R"({"type": "job.ended", "time": 1772362800, "started": 1772359200, "job": "a",
                       "state": "completed", "gpus": 8, "hardware": "h100", "throughput": 5})",
                   {.arrival = kNoon},
                   [outcome](Outcome done) { outcome->set_value(std::move(done)); }});
    return outcome->get_future();
  }

  Config config;
  state::Store store;
  Latest latest;
};

TEST_F(WriterTest, ABodyIsPublishedBeforeItIsAnswered) {
  Writer writer(config, store, {}, latest, [] {});
  EXPECT_EQ(submit(writer).get().acknowledgement.accepted, 1);
  EXPECT_TRUE(latest.get()->snapshot->clusters.contains("default"));
}

TEST_F(WriterTest, AFullQueueRefusesAndStoppingAnswersAllThatItHolds) {
  std::promise<void> busy;
  std::latch release(1);
  std::once_flag first;
  const auto block = [&](auto /*samples*/) {
    std::call_once(first, [&] { busy.set_value(); });
    release.wait();
  };
  Writer writer(config, store, {.finished = block}, latest, [] {});
  std::vector<std::future<Outcome>> queued;
  queued.push_back(submit(writer));
  busy.get_future().wait();
  while (queued.size() <= kMaxWaitingBodies) {
    queued.push_back(submit(writer));
  }
  EXPECT_EQ(submit(writer).get().failure, kTooManyBodies);
  release.count_down();
  EXPECT_TRUE(writer.stop());
  for (std::future<Outcome>& outcome : queued) {
    EXPECT_EQ(outcome.get().failure, std::nullopt);
  }
}

TEST_F(WriterTest, StoppingReadsALongBodyToItsEnd) {
  Outcome outcome;
  Writer writer(config, store, {}, latest, [] {});
  writer.submit({kTwoTurns, {.arrival = kNoon}, [&](Outcome done) { outcome = std::move(done); }});
  EXPECT_TRUE(writer.stop());
  EXPECT_EQ(outcome.acknowledgement.accepted, 2);
}

TEST_F(WriterTest, AFailureAcknowledgesNothingAndIsReported) {
  std::atomic<bool> was_told = false;
  const auto fail = [](auto /*samples*/) { throw state::StoreError("the disk is full"); };
  Writer writer(config, store, {.finished = fail}, latest, [&] { was_told = true; });
  EXPECT_TRUE(submit(writer).get().failure);
  EXPECT_FALSE(writer.stop());
  EXPECT_TRUE(was_told);
}

}  // namespace
}  // namespace fleetpulse::service
