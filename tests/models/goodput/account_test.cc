#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "models/goodput/costs.h"
#include "models/goodput/job_mix.h"
#include "models/goodput/revision.h"
#include "models/goodput/throughput_history.h"
#include "tests/models/goodput/timeline.h"

namespace fleetpulse::goodput {
namespace {

reliability::FatalFaults fatal_fault_at(int minute, const std::string& node) {
  reliability::FatalFaults faults;
  faults.insert({.id = {at(minute), node},
                 .last_report = at(minute),
                 .first_fatal_report = at(minute),
                 .last_fatal_report = at(minute)});
  return faults;
}

std::vector<Cost> costs_of(const Timeline& job) {
  CostSheet sheet{job.accounts};
  for (const Slice& slice : job.reading.slices) {
    sheet.charge(slice);
  }
  for (const Attempt& attempt : job.attempts) {
    for (const Slice& slice : attempt.end->tail) {
      sheet.charge(slice);
    }
  }
  return sheet.costs();
}

TEST(AccountTest, OnlyAFaultOnTheAttemptsNodeIsBlamed) {
  const auto is_infrastructure = [](const std::string& node) {
    return Timeline{failure_and_rollback(), fatal_fault_at(36, node)}
        .accounts[0]
        ->interruptions.at(0)
        .infrastructure;
  };
  EXPECT_TRUE(is_infrastructure("n1"));
  EXPECT_FALSE(is_infrastructure("n2"));
}

TEST(AccountTest, OneFaultIsOneInterruption) {
  const Timeline job{
      {started(0), ended(10, EndState::kFailed), started(11), ended(13, EndState::kFailed)},
      fatal_fault_at(12, "n1")};
  EXPECT_TRUE(job.accounts[1]->interruptions.at(0).repeat);
  EXPECT_EQ(job.totals().interruptions(), 1);
  EXPECT_EQ(costs_of(job).size(), 1);
}

TEST(AccountTest, SilenceDuringAnOutageOfTheFeedIsNoHang) {
  std::vector<JobEvent> events{started(0), ended(120, EndState::kCancelled)};
  for (int minute = 0; minute <= 20; minute += 2) {
    events.push_back(progress(minute, minute));
  }
  EXPECT_EQ(Timeline{events}.totals().interruptions_by_cause[reliability::Cause::kHang], 1);
  const Timeline job{events, {}, {{at(21), at(119)}}};
  EXPECT_EQ(job.totals().interruptions(), 0);
  EXPECT_EQ(job.gpu_minutes_in(Bucket::kUnreported), 98);
}

TEST(AccountTest, SettlingAmendsOnlyWhatChanged) {
  Timeline job{failure_and_rollback()};
  Attempt second = job.attempts[1];
  EXPECT_TRUE(settle(job.accounts, 1, {second}, {}, {}, {}).empty());

  second.stretches[0].first_step = 25;
  const std::vector<Amendment> amendments = settle(job.accounts, 1, {second}, {}, {}, {});
  ASSERT_EQ(amendments.size(), 2);
  const Amendment& first = amendments.back();
  EXPECT_EQ(first.before->cut_in_job, 20);
  EXPECT_EQ(first.after->cut_in_job, 25);
  const Revision revision{*first.before, *first.after};
  EXPECT_TRUE(revision.spares_up_to({at(5), at(25), Part::kTraining, 0, 20}));
  EXPECT_FALSE(revision.spares_up_to({at(25), at(35), Part::kTraining, 20, 30}));
}

TEST(CostsTest, AnInterruptionCostsItsRecoveryItsLostWorkAndTheNextStartup) {
  const std::vector<Cost> costs = costs_of(Timeline{failure_and_rollback()});
  ASSERT_EQ(costs.size(), 1);
  EXPECT_EQ(gpu_minutes(costs[0].buckets[Bucket::kRecovery]), 2);
  EXPECT_EQ(gpu_minutes(costs[0].buckets[Bucket::kLost]), 10);
  EXPECT_EQ(gpu_minutes(costs[0].buckets[Bucket::kStartup]), 4);
}

TEST(CostsTest, ALostStepIsChargedToTheFirstRestartThatWentBackOverIt) {
  const std::vector<Cost> costs =
      costs_of(Timeline{{started(0), resumed(0, 0), progress(30, 30), resumed(32, 20),
                         resumed(35, 5), progress(45, 15), ended(45, EndState::kCompleted)}});
  ASSERT_EQ(costs.size(), 2);
  EXPECT_EQ(gpu_minutes(costs[0].buckets[Bucket::kLost]), 10);
  EXPECT_EQ(gpu_minutes(costs[1].buckets[Bucket::kLost]), 15);
}

TEST(JobMixTest, AnAttemptCountsWhereItStartsAndItsTimeWhereItRan) {
  JobMix mix{{at(30), at(50)}};
  for (const Attempt& attempt : Timeline{failure_and_rollback()}.attempts) {
    mix.add(attempt, 1, attempt.end_time());
  }
  mix.add(Wait{at(0), at(31)});
  mix.add(Wait{at(0), at(30)});
  EXPECT_EQ(mix.by_state["failed"].attempts, 0);
  EXPECT_EQ(gpu_minutes(mix.by_state["failed"].allocated), 7);
  EXPECT_EQ(mix.by_size[1].attempts, 1);
  EXPECT_THAT(mix.by_size[1].waits_s, testing::ElementsAre(180));
  EXPECT_THAT(mix.by_state["never_started"].waits_s, testing::ElementsAre(31 * 60));
}

TEST(ThroughputHistoryTest, RatesComeFromStepsAndThinToMeans) {
  const std::vector<JobEvent> latest_first{progress(2, 240), progress(1, 60), resumed(0, 0)};
  ThroughputHistory history;
  for (const JobEvent& event : latest_first) {
    history.add(event);
  }
  const auto rates = [&](std::size_t max_points) {
    std::vector<std::optional<double>> found;
    std::ranges::transform(history.points(Timeline{latest_first}.accounts, max_points),
                           std::back_inserter(found), &ThroughputPoint::steps_per_s);
    return found;
  };
  EXPECT_THAT(rates(2), testing::ElementsAre(1, 3));
  EXPECT_THAT(rates(1), testing::ElementsAre(2));
}

}  // namespace
}  // namespace fleetpulse::goodput
