#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "models/goodput/allocation.h"
#include "tests/models/goodput/timeline.h"

namespace fleetpulse::goodput {
namespace {

TEST(LedgerTest, EveryMinuteOfARollbackHasItsBucket) {
  const Timeline job{failure_and_rollback()};
  EXPECT_EQ(gpu_minutes(job.totals().allocated), 62);
  EXPECT_EQ(job.gpu_minutes_in(Bucket::kStartup), 5 + 4);
  EXPECT_EQ(job.gpu_minutes_in(Bucket::kProductive), 40);
  EXPECT_EQ(job.gpu_minutes_in(Bucket::kLost), 10);
  EXPECT_EQ(job.gpu_minutes_in(Bucket::kRecovery), 2);
  EXPECT_EQ(job.gpu_minutes_in(Bucket::kShutdown), 1);
  EXPECT_EQ(gpu_minutes(job.totals().queued), 3);
}

TEST(LedgerTest, TimeIsCutAtTheRangeAndAttemptsCountWhereTheyStart) {
  const Totals totals = Timeline{failure_and_rollback()}.totals({at(30), at(50)});
  EXPECT_EQ(gpu_minutes(totals.allocated), 7 + 10);
  EXPECT_EQ(totals.attempts, 1);
  EXPECT_EQ(totals.interruptions(), 1);
}

TEST(LedgerTest, EachPartIsKeptUnderItsOwnStart) {
  const std::vector<TimeRange> parts{{at(1), at(3)}, {at(10), at(15)}};
  Ledger ledger = Ledger::of_parts(parts);
  Timeline{failure_and_rollback()}.book(ledger);
  ASSERT_EQ(ledger.periods().size(), 2);
  EXPECT_EQ(gpu_minutes(ledger.periods().at(at(1)).buckets[Bucket::kStartup]), 2);
  EXPECT_EQ(gpu_minutes(ledger.periods().at(at(10)).buckets[Bucket::kProductive]), 5);
}

/// Events of every kind in no sensible order, with ties, overlaps, resizes and long silences.
std::vector<JobEvent> random_events(std::mt19937& random) {
  const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
  std::vector<JobEvent> events{started(0, 8)};
  int minute = 0;
  int step = 0;
  for (int count = 0; count < 40; ++count) {
    minute += below(4) * (below(12) == 0 ? below(300) : 2);
    step = below(8) == 0 ? below(step + 1) : step + below(10);
    JobEvent event = progress(minute, step);
    if (below(2) == 0) {
      event.type = static_cast<JobEventType>(below(kCount<JobEventType>));
    }
    if (event.type == JobEventType::kStarted) {
      event = started(minute, (1 + below(30)) / 3.0);
    } else if (event.type == JobEventType::kEnded) {
      event = ended(minute, static_cast<EndState>(below(kCount<EndState>)));
    } else if (event.type == JobEventType::kCheckpoint || event.type == JobEventType::kPaused ||
               event.type == JobEventType::kDegraded) {
      event.duration = below(8) * kMinute;
      event.gpus_down = below(12);
    }
    events.push_back(event);
  }
  events.push_back(ended(minute + 5, EndState::kFailed));
  return events;
}

TEST(LedgerTest, BucketsSumToAllocatedAndTakingBackLeavesZero) {
  Totals all;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random{seed};
    const Timeline job{random_events(random), {}, {{at(40), at(70)}}};
    Ledger ledger;
    job.book(ledger);
    for (const auto& [hour, totals] : ledger.periods()) {
      ASSERT_TRUE(totals.is_balanced());
      ASSERT_TRUE(std::ranges::min(totals.buckets.values) >= 0);
    }
    GpuTime held = 0;
    for (const Attempt& attempt : job.attempts) {
      held += allocated_to(attempt);
    }
    ASSERT_TRUE(ledger.sum().allocated == held);
    all += ledger.sum();

    job.book(ledger, Ledger::Sign::kTakeBack);
    for (const auto& [hour, totals] : ledger.periods()) {
      ASSERT_TRUE(totals == Totals{});
    }
  }
  for (const Bucket bucket : all_values<Bucket>()) {
    EXPECT_TRUE(all.buckets[bucket] > 0) << "no seed reached " << name_of(bucket);
  }
}

}  // namespace
}  // namespace fleetpulse::goodput
