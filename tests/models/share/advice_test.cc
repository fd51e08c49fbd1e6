#include "models/share/advice.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "models/share/usage.h"
#include "tests/models/share/fixtures.h"

namespace fleetpulse::share {
namespace {

constexpr Time kNow = kMarch + 20 * kDay;

/// A pool of 16 GPUs that the teams a, b and c share equally. Jobs are numbered as they are added.
class AdviceTest : public testing::Test {
 protected:
  PendingJob& wait(const std::string& team, double gpus, Duration expected = kHour,
                   Duration waited = kMinute) {
    return waiting.emplace_back(PendingJob{jobs_++, id_of(tree, team), gpus, kNow - waited,
                                           expected, settings.max_min_runtime});
  }

  /// `protected_for` and `left` count from now.
  RunningJob& run(const std::string& team, double gpus, Duration left,
                  Duration protected_for = kDay) {
    return running.emplace_back(RunningJob{jobs_++, id_of(tree, team), gpus, kNow + left,
                                           kNow + protected_for, kNow - kHour});
  }

  /// For the last day, `team` held the whole pool, while `while_waiting` asked for it.
  void hog(const std::string& team, const std::string& while_waiting = "") {
    for (Time hour = kNow - kDay; hour < kNow; hour += kHour) {
      usage.add(hour, team, 1, 16, 0);
      usage.add(hour, while_waiting, 1, 0, while_waiting.empty() ? 0 : 16);
    }
  }

  /// Such as "2:fast_lane! 0:fair_share": `!` starts now, `-N` preempts N, `@` is reserved for.
  std::string advice(Policy policy = Policy::kFairShare) {
    CurrentDemand current{kNow, 16, std::vector<double>(tree.size()),
                          std::vector<double>(tree.size())};
    for (const RunningJob& job : running) {
      current.held[job.team] += job.gpus;
    }
    for (const PendingJob& job : waiting) {
      current.pending[job.team] += job.gpus;
    }
    const auto statuses = team_statuses(usage.ledger(tree, settings.half_life, {}), current);
    std::string text;
    for (const Decision& decision : advise(policy, {kNow, pool_gpus, 1, waiting, running, starts},
                                           {tree, statuses, settings}, 100)) {
      text += (text.empty() ? "" : " ") + std::to_string(decision.job) + ':';
      text += std::string{name_of(decision.reason)} + (decision.starts_now ? "!" : "");
      for (const JobId victim : decision.preempts) {
        text += '-' + std::to_string(victim);
      }
      text += decision.reserved_for ? '@' + std::to_string((*decision.reserved_for - kNow) / kHour)
                                    : "";
    }
    return text;
  }

  ShareSettings settings;
  BudgetTree tree{{}, "east", 1, {{"a", 1}, {"b", 1}, {"c", 1}}};
  Usage usage{{}, ClusterSize{16}};
  std::optional<double> pool_gpus = 16;
  std::vector<PendingJob> waiting;
  std::vector<RunningJob> running;
  std::vector<Departure> starts;

 private:
  JobId jobs_{0};
};

TEST_F(AdviceTest, TheTeamThatUsedLessGoesFirstEvenIfNobodyElseWantedTheGpus) {
  hog("a");
  wait("a", 16);
  wait("b", 16);
  EXPECT_EQ(advice(), "1:fair_share! 0:fair_share@1");
}

TEST_F(AdviceTest, TeamsTakeTurnsAndNothingStartsInAPoolOfUnknownSize) {
  pool_gpus.reset();
  for (const char* team : {"a", "a", "b", "b"}) {
    wait(team, 8);
  }
  EXPECT_EQ(advice(), "0:fair_share 2:fair_share 1:fair_share 3:fair_share");
}

TEST_F(AdviceTest, TheFastLaneComesFirstButIsNarrow) {
  hog("a");
  wait("b", 8);
  wait("a", 8).is_small_debug = true;
  wait("a", 8).is_small_debug = true;
  EXPECT_EQ(advice(), "1:fast_lane! 0:fair_share! 2:fair_share@1");
  EXPECT_TRUE(is_small_debug({.gpus = 8, .kind = "debug"}, settings));
  EXPECT_FALSE(is_small_debug({.gpus = 16, .kind = "debug"}, settings));
  EXPECT_FALSE(is_small_debug({.gpus = 1, .kind = "debug", .time_limit_s = 7200}, settings));
}

TEST_F(AdviceTest, OnlyAJobThatWillBeOutOfTheWayIsBackfilled) {
  run("a", 8, 2 * kHour);
  wait("b", 16);
  wait("b", 8, 3 * kHour);
  wait("b", 8, 2 * kHour);
  wait("b", 32);
  EXPECT_EQ(advice(), "3:backfill! 1:fair_share@2 2:fair_share 4:too_large");
  EXPECT_EQ(advice(Policy::kBackfill), "3:backfill! 1:in_turn@2 2:in_turn 4:too_large");
  EXPECT_EQ(advice(Policy::kFifo), "1:in_turn@2 2:in_turn 3:in_turn 4:too_large");
}

TEST_F(AdviceTest, ALongJobIsBackfilledIfItCanBePreemptedInTime) {
  hog("a", "b");
  run("c", 8, 2 * kHour);
  wait("b", 16);
  wait("b", 8, kDay).min_runtime = kHour;
  wait("a", 8, kDay).min_runtime = kHour;
  EXPECT_EQ(advice(), "3:backfill! 1:fair_share@2 2:fair_share");
}

TEST_F(AdviceTest, PlainPoliciesGoByAgePriorityOrLength) {
  pool_gpus.reset();
  wait("a", 1, 3 * kHour);
  wait("a", 1, 2 * kHour).priority = 1;
  wait("a", 1, kHour);
  EXPECT_EQ(advice(Policy::kPriority), "1:in_turn 0:in_turn 2:in_turn");
  EXPECT_EQ(advice(Policy::kShortestFirst), "2:in_turn 1:in_turn 0:in_turn");
}

TEST_F(AdviceTest, PreemptsWhatIsOverBudgetUnprotectedAndHasLeastToLose) {
  hog("a", "b");
  run("a", 4, kDay, -kMinute);
  run("a", 4, kDay, -kMinute).unsaved_since = kNow - kMinute;
  run("a", 4, kDay, 3 * kHour).unsaved_since = kNow;
  run("c", 4, kDay, -kMinute).unsaved_since = kNow;
  wait("b", 4);
  wait("b", 8);
  EXPECT_EQ(advice(), "4:fair_share!-1 5:fair_share@1");
}

TEST_F(AdviceTest, ATeamThatIsEvenAndWithinItsPartIsNotPreempted) {
  for (Time hour = kNow - kDay; hour < kNow; hour += kHour) {
    usage.add(hour, "a", 1, 8.01, 0);
    usage.add(hour, "b", 1, 7.99, 8);
  }
  run("a", 8, 5 * kHour, -kMinute);
  run("b", 8, kDay);
  wait("b", 8);
  EXPECT_EQ(advice(), "2:fair_share@5");
}

TEST_F(AdviceTest, ATeamThatIsOverBudgetPreemptsNobody) {
  hog("a", "b");
  run("a", 16, 5 * kHour, -kMinute);
  wait("a", 4);
  EXPECT_EQ(advice(), "1:fair_share@5");
}

TEST_F(AdviceTest, AJobIsOverdueOnlyIfItsTeamsQueueHasStoodStill) {
  hog("a", "b");
  pool_gpus.reset();
  wait("a", 16, kHour, 8 * kDay);
  wait("b", 1);
  starts.push_back({id_of(tree, "a"), kNow - 2 * kDay, kNow - kDay});  // A younger job, backfilled.
  EXPECT_EQ(advice(), "0:overdue 1:fair_share");
  starts.push_back({id_of(tree, "a"), kNow - 9 * kDay, kNow - kDay});
  EXPECT_EQ(advice(), "1:fair_share 0:fair_share");
}

TEST_F(AdviceTest, ABlockedJobNeitherStartsNorHoldsGpus) {
  wait("a", 16, kHour, 8 * kDay).is_blocked = true;
  wait("a", 16);
  EXPECT_EQ(advice(), "1:fair_share! 0:blocked");
}

TEST_F(AdviceTest, GpusOnANodeThatIsOutAreFreedNeitherByPreemptionNorByAnEnd) {
  hog("a", "b");
  pool_gpus = 8;
  run("a", 8, kHour, -kMinute).gpus_out = 8;
  run("c", 8, 5 * kHour);
  wait("b", 8);
  EXPECT_EQ(advice(), "2:fair_share@5");
}

TEST(BlockingTest, OnlyAWaitForGpusIsNotABlock) {
  for (const char* reason : {"", "None", "Priority", "(Resources)", "Unschedulable",
                             "Nodes required for job are DOWN, DRAINED or reserved"}) {
    EXPECT_FALSE(is_blocking(reason)) << reason;
  }
  for (const char* reason : {"QOSGrpGRES", "AssocMaxJobsLimit", "MaxGRESPerAccount", "Reservation",
                             "ReqNodeNotAvail, Reserved for maintenance", "Licenses",
                             "PartitionTimeLimit", "SchedulingGated"}) {
    EXPECT_TRUE(is_blocking(reason)) << reason;
  }
}

TEST(MinRuntimeTest, IsCappedAndAssumedWhereItIsNotDeclared) {
  EXPECT_EQ(min_runtime_of({.min_runtime_s = 600}, {}), 10 * kMinute);
  EXPECT_EQ(min_runtime_of({.min_runtime_s = 1e300}, {}), 8 * kHour);
  EXPECT_EQ(min_runtime_of({}, {.max_min_runtime = kHour}), kHour);
}

}  // namespace
}  // namespace fleetpulse::share
