#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "models/share/outcome.h"
#include "models/share/period.h"
#include "models/share/scenario.h"
#include "tests/models/share/fixtures.h"

namespace fleetpulse::share {
namespace {

constexpr double kGpus = 32;

TraceJob job(const std::string& team, double gpus, Duration submitted, Duration runtime) {
  return {{.gpus = gpus, .team = team, .time_limit_s = to_seconds(runtime)},
          kMarch + submitted,
          runtime};
}

/// With limits and predictions that are wrong either way, jobs of no length, and ties.
std::vector<TraceJob> random_trace(std::mt19937& random) {
  std::vector<TraceJob> trace;
  Duration submitted{0};
  for (int index = 0; index < 60; ++index) {
    submitted += draw(random, 0, 3) * 10 * kMinute;
    TraceJob& added = trace.emplace_back(job(random_team(random), 0.5 * (1 << draw(random, 0, 6)),
                                             submitted, draw(random, 0, 30) * 10 * kMinute));
    added.descriptors.time_limit_s = draw(random, 1, 6) * 3600;
    added.descriptors.min_runtime_s = draw(random, 0, 4) * 1800;
    added.descriptors.kind = draw(random, 0, 5) == 0 ? "debug" : "batch";
    added.descriptors.priority = std::to_string(draw(random, 0, 2));
    if (draw(random, 0, 1) == 0) {
      added.predicted = draw(random, 0, 200) * kMinute;
    }
  }
  return trace;
}

void expect_sound(const Replay& result, std::span<const TraceJob> trace) {
  std::map<Time, double> changes;
  std::map<JobId, int> finishes;
  double held_gpu_hours = 0;
  for (const ReplayedAttempt& attempt : result.attempts) {
    const TraceJob& its = trace[attempt.job];
    EXPECT_GE(attempt.ran.from, its.submitted);
    if (attempt.was_preempted) {
      EXPECT_GE(to_seconds(attempt.ran.to - attempt.ran.from), its.descriptors.min_runtime_s);
    }
    changes[attempt.ran.from] += *its.descriptors.gpus;
    changes[attempt.ran.to] -= *its.descriptors.gpus;
    finishes[attempt.job] += attempt.was_preempted ? 0 : 1;
    held_gpu_hours += *its.descriptors.gpus * to_hours(attempt.ran.to - attempt.ran.from);
  }
  double held = 0;
  for (const auto& [time, change] : changes) {
    EXPECT_LE(held += change, kGpus);
  }
  EXPECT_EQ(std::ranges::count(finishes, 1, [](const auto& each) { return each.second; }),
            std::ssize(trace));
  EXPECT_NEAR(result.totals[kRoot].received, held_gpu_hours, 1e-6);
  EXPECT_NEAR(held_gpu_hours, gpu_hours_of(trace) + result.lost_gpu_hours, 1e-6);
}

TEST(ReplayTest, EveryPolicyFinishesEveryJobWithinTheClusterAndAccountsForEveryHour) {
  std::int64_t preemptions = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random{seed};
    const Site site{.budgets = random_budgets(random), .share = {.max_wait = 12 * kHour}};
    const BudgetTree tree{site.budgets, "east"};
    const std::vector<TraceJob> trace = random_trace(random);
    for (const Policy policy : all_values<Policy>()) {
      SCOPED_TRACE(testing::Message() << name_of(policy) << ", seed " << seed);
      const Replay result = replay(trace, policy, {kGpus}, tree, site);
      expect_sound(result, trace);
      preemptions += std::ranges::count(result.attempts, true, &ReplayedAttempt::was_preempted);
    }
  }
  EXPECT_GT(preemptions, 100);
}

TEST(ReplayTest, APreemptedJobLosesWhatItHadNotSavedAndStartsUpAgain) {
  std::vector trace{job("a", kGpus, {}, 10 * kHour), job("b", kGpus, 150 * kMinute, kHour)};
  trace[0].descriptors.min_runtime_s = 3600;
  const BudgetTree tree{{}, "east", 1, {{"a", 1}, {"b", 1}}};
  const Outcome outcome =
      outcome_of(replay(trace, Policy::kFairShare, {kGpus}, tree, {}), trace, tree, {});
  EXPECT_EQ(outcome.preemptions, 1);
  EXPECT_DOUBLE_EQ(outcome.lost_gpu_hours, kGpus * to_hours(35 * kMinute));
  EXPECT_EQ(outcome.finished, kMarch + 11 * kHour + 35 * kMinute);
}

TEST(ReplayTest, TheClusterGrowsAndShrinksAndStillRunsWhatItHasTaken) {
  const std::vector trace{job("a", 8, {}, 4 * kHour), job("a", 8, {}, kHour),
                          job("a", 16, 3 * kHour, kHour)};
  const ClusterSize size{8, {{kMarch + kHour, 16}, {kMarch + 3 * kHour, 4}}};
  const Replay result = replay(trace, Policy::kFifo, size, BudgetTree{{}, "east"}, {});
  ASSERT_EQ(result.attempts.size(), 3);
  EXPECT_EQ(result.attempts[0].ran.from, kMarch + kHour);
  EXPECT_EQ(result.attempts[2].ran.from, kMarch + 4 * kHour);
  EXPECT_EQ(result.capacity_gpu_hours, 8 + 4 * 16);
}

TEST(ReplayTest, AQueueMayBeAsDeepAsTheTrace) {
  const std::vector trace(80'000, job("a", kGpus, {}, kMinute));
  const Replay result = replay(trace, Policy::kBackfill, {kGpus}, BudgetTree{{}, "east"}, {});
  EXPECT_EQ(result.measured.to, kMarch + 80'000 * kMinute);
}

/// Two teams that each ask for twice the cluster, for 20 days.
Outcome contest(Policy policy, double weight_of_b) {
  std::vector<TraceJob> trace;
  for (Duration at{0}; at < 20 * kDay; at += kHour) {
    trace.push_back(job("a", 16, at, 4 * kHour));
    trace.push_back(job("b", 16, at, 4 * kHour));
  }
  const Site site{.budgets = {{.team = "a", .weight = 3}, {.team = "b", .weight = weight_of_b}}};
  const BudgetTree tree{site.budgets, "east"};
  return outcome_of(replay(trace, policy, {kGpus}, tree, site, trace.back().submitted), trace, tree,
                    site.share);
}

TEST(ReplayTest, FairShareDeliversWhatIsOwedWhereBackfillDoesNot) {
  EXPECT_GT(contest(Policy::kFairShare, 1).by_team.total().delivered_ratio(), 0.98);
  EXPECT_LT(contest(Policy::kBackfill, 1).by_team.total().delivered_ratio(), 0.8);
}

TEST(ReplayTest, EvenATeamWithoutWeightDoesNotStarve) {
  const Outcome outcome = contest(Policy::kFairShare, 0);
  EXPECT_GE(outcome.longest_wait_at_front, 7 * kDay);
  EXPECT_LE(outcome.longest_wait_at_front, 7 * kDay + 4 * kHour);
}

TEST(TraceTest, HasTheSizesThatItsJobsMetOrElseTheirPeak) {
  const auto attempt = [](const char* name, double gpus, Duration start, Duration end) {
    return runtime::Attempt{"east", name, {.gpus = gpus}, kMarch, kMarch + start, kMarch + end};
  };
  const std::vector attempts{attempt("b", 8, {}, kHour), attempt("a", 4, {}, 3 * kHour),
                             attempt("c", 6, kHour, 2 * kHour)};
  const Trace unsized = make_trace(attempts, std::nullopt, Runtimes::kActual, Policy::kFifo, {});
  EXPECT_EQ(unsized.size.gpus, 12);
  EXPECT_EQ(unsized.jobs.at(0).predicted, 3 * kHour) << "ties go by name, not by end";

  const ClusterSize size{64, {{kMarch - kDay, 16}, {kMarch + kHour, 32}, {kMarch + kDay, 128}}};
  const Trace sized = make_trace(attempts, size, Runtimes::kLimit, Policy::kFifo, {});
  EXPECT_EQ(replayed_size(sized, {}).at(kMarch), 16);
  EXPECT_EQ(replayed_size(sized, {.load = 2}).at(kMarch), 32);
}

TEST(TraceTest, ShortestFirstIsToldTheMeanAndBackfillTheP90) {
  const auto told = [](Policy policy, const runtime::Quantiles& runtime_s) {
    return predicted_for(policy, runtime_s, {.time_limit_s = 10'000}, {});
  };
  const runtime::Quantiles mostly_short{100, 100, 3600};
  const runtime::Quantiles steady{2900, 3000, 3100};
  EXPECT_EQ(told(Policy::kBackfill, mostly_short), kHour);
  EXPECT_LT(told(Policy::kShortestFirst, mostly_short), told(Policy::kShortestFirst, steady));
  EXPECT_EQ(told(Policy::kShortestFirst, {2950, 3050, 3150}), told(Policy::kShortestFirst, steady))
      << "like jobs tie, and so go by arrival";
}

TEST(ScenarioTest, RefusesWhatWouldNotEndInReasonableTime) {
  const std::vector trace{job("a", 8, {}, 100 * kDay), job("a", 8, 20 * kDay, kHour)};
  EXPECT_EQ(find_oversize(trace, {}, 8), std::nullopt);
  EXPECT_EQ(find_oversize(trace, {.load = 0.01}, 1), Oversize::kOverACentury);
  EXPECT_EQ(find_oversize(trace, {.debug_jobs_per_day = 10'000}, 8), Oversize::kTooManyAddedJobs);
  EXPECT_EQ(find_oversize(trace, {.length = kDay, .debug_jobs_per_day = 10'000}, 8), std::nullopt);
}

TEST(ScenarioTest, CompressesToTheLoadAndAddsWhatIsAskedFor) {
  std::vector<TraceJob> trace;
  trace.reserve(1000);
  for (int index = 0; index < 1000; ++index) {
    trace.push_back(job("a", 8, index * kDay, 10 * kHour));
  }
  trace[0].descriptors.min_runtime_s = 5;
  const auto result = apply_scenario(
      trace, {.load = 2.5, .length = 10 * kDay, .adds_min_runtimes = true, .debug_jobs_per_day = 3},
      kGpus, {});
  EXPECT_TRUE(std::ranges::is_sorted(result, {}, &TraceJob::submitted));
  EXPECT_EQ(result.back().submitted, kMarch + 10 * kDay);
  EXPECT_NEAR(gpu_hours_of(result) / (kGpus * 240), 2.5, 0.02);
  EXPECT_EQ(result.front().descriptors.min_runtime_s, 5);
  EXPECT_LE(result.back().descriptors.min_runtime_s.value(), 8 * 3600);
  EXPECT_EQ(std::ranges::count_if(
                result, [](const TraceJob& each) { return is_small_debug(each.descriptors, {}); }),
            30);
}

}  // namespace
}  // namespace fleetpulse::share
