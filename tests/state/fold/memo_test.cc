#include "state/fold/memo.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <stdexcept>
#include <thread>

#include "base/threads/abandonment.h"
#include "base/threads/cpu_time.h"
#include "tests/support/driver.h"

namespace fleetpulse::state {
namespace {

class AMemo : public testing::Test {
 protected:
  Driver driver;
  std::shared_ptr<const Snapshot> snapshot = driver.pipeline().publish({});
};

TEST_F(AMemo, KeepsOnlyWhatIsSlowToWorkOut) {
  const auto calls = std::make_shared<int>();
  const auto count_calls = [calls](const Snapshot&) {
    // Long enough to be kept for some seconds.
    for (const auto began = thread_cpu_time(); thread_cpu_time() - began < Duration{100};) {
    }
    return ++*calls;
  };
  Memo all_is_slow{Duration{-1}, kHour};
  EXPECT_EQ(*all_is_slow.get("key", *snapshot, count_calls), 1);
  EXPECT_EQ(*all_is_slow.get("key", *snapshot, count_calls), 1);
  EXPECT_EQ(*all_is_slow.get("other", *snapshot, count_calls), 2);
  Memo all_is_quick{kHour, kHour};
  EXPECT_EQ(*all_is_quick.get("key", *snapshot, count_calls), 3);
  EXPECT_EQ(*all_is_quick.get("key", *snapshot, count_calls), 4);
}

TEST_F(AMemo, FinishesWorkThatItsAskerHasAbandoned) {
  const AbandonmentCheck hung_up{[] { throw std::runtime_error("hung up"); }};
  const auto slow_read = [](const Snapshot& from) {
    std::this_thread::sleep_for(Duration{150});
    return from.store.get("key").has_value();
  };
  EXPECT_NO_THROW(Memo{}.get("key", *snapshot, slow_read));
  EXPECT_THROW(slow_read(*snapshot), std::runtime_error);
}

TEST_F(AMemo, GivesItsLastAnswerIfARenewalFails) {
  const auto calls = std::make_shared<std::atomic<int>>();
  const auto only_once = [calls](const Snapshot&) {
    return ++*calls == 1 ? 7 : throw std::runtime_error("the lease has expired");
  };
  Memo all_is_slow{Duration{-1}, kHour};
  while (*calls < 3) {
    ASSERT_EQ(*all_is_slow.get("key", *snapshot, only_once), 7);
  }
}

TEST_F(AMemo, GivesNothingRatherThanKeepAScrapeWaiting) {
  std::promise<int> slow;
  const auto wait = [answer = slow.get_future().share()](const Snapshot&) { return answer.get(); };
  Memo memo{Duration{20}, Duration{1}};
  EXPECT_EQ(memo.try_get("key", *snapshot, wait), nullptr);
  // One who cannot do without an answer gets it meanwhile, even from within another.
  const auto nested = [&memo](const Snapshot& from) {
    return *memo.get("inner", from, [](const Snapshot&) { return 1; }) + 1;
  };
  EXPECT_THAT(memo.get("outer", *snapshot, nested), testing::Pointee(2));
  slow.set_value(7);
  std::shared_ptr<const int> answer;
  while (!answer) {
    answer = memo.try_get("key", *snapshot, wait);
  }
  EXPECT_EQ(*answer, 7);
}

TEST_F(AMemo, GivesAStaleAnswerToAScrapeThatCannotWaitForAFreshOne) {
  std::promise<int> next;
  const auto wait = [answer = next.get_future().share()](const Snapshot&) { return answer.get(); };
  Memo all_is_stale{Duration{-1}, Duration{1}, -kHour};
  all_is_stale.get("key", *snapshot, [](const Snapshot&) { return 1; });
  EXPECT_THAT(all_is_stale.try_get("key", *snapshot, wait), testing::Pointee(1));
  EXPECT_EQ(*all_is_stale.get("key", *snapshot, [](const Snapshot&) { return 2; }), 2);
  next.set_value(3);
}

TEST_F(AMemo, WorksAtFullPriorityOnWhatAScrapeWaitsFor) {
  const auto niceness = [](const Snapshot&) { return getpriority(PRIO_PROCESS, 0); };
  Memo memo{Duration{20}, kHour};
  EXPECT_THAT(memo.try_get("key", *snapshot, niceness), testing::Pointee(niceness(*snapshot)));
}

TEST_F(AMemo, HasOneWaitBudgetForAllThatAScrapeAsks) {
  const auto lasting = [](Duration time) {
    return [time](const Snapshot&) {
      std::this_thread::sleep_for(time);
      return 1;
    };
  };
  Memo memo{Duration{20}, Duration{1000}};
  memo.try_get("one", *snapshot, lasting(Duration{950}));
  EXPECT_EQ(memo.try_get("another", *snapshot, lasting(Duration{900})), nullptr);
}

}  // namespace
}  // namespace fleetpulse::state
