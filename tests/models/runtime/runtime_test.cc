#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "models/runtime/finish.h"
#include "models/runtime/predictor.h"

namespace fleetpulse::runtime {
namespace {

constexpr double kLimitS = 10'000;

Time at_hour(double hour) {
  return Time{from_seconds(1.7e9 + hour * 3600)};
}

/// Simulated jobs, one after another.
struct Trace {
  std::vector<Attempt> attempts;

  Time now() const { return at_hour(4.0 * static_cast<double>(attempts.size())); }

  void add(const Descriptors& job, double runtime_s, EndState state = EndState::kCompleted) {
    attempts.push_back({"c", std::to_string(attempts.size()), job, now(), now(),
                        now() + from_seconds(runtime_s), state});
  }

  Forecast predict(const Descriptors& job) const {
    return Predictor::replay(attempts).predict("c", job, now()).value_or(Forecast{});
  }

  Scorecard score() const {
    return summarize(Predictor::replay(attempts).outcomes()).value_or(Scorecard{});
  }
};

Descriptors job_of(const std::string& workload) {
  return {.workload = workload, .user = "ada", .time_limit_s = kLimitS};
}

Trace noisy_workloads() {
  std::mt19937 random{1};
  std::lognormal_distribution<> noise{0, 0.2};
  Trace trace;
  for (int index = 0; index < 1500; ++index) {
    const auto kind = random() % 4;
    trace.add(job_of(std::to_string(kind)), 100 * std::pow(3, kind) * noise(random));
  }
  return trace;
}

TEST(Runtime, TellsAUsersWorkloadsApartWithHonestQuantiles) {
  const Scorecard card = noisy_workloads().score();
  EXPECT_GT(card.accuracy, 0.8);
  EXPECT_LT(card.last_two_accuracy, 0.5);
  EXPECT_NEAR(card.under_p10, 0.1, 0.03);
  EXPECT_NEAR(card.under_p90, 0.9, 0.03);
  EXPECT_GE(card.under_safe_limit, 0.95);
}

TEST(Runtime, KnowsNothingWithoutHistoryOrALimit) {
  EXPECT_FALSE(Predictor{}.predict("c", {}, at_hour(0)));
  EXPECT_EQ(Trace{}.predict(job_of("new")).basis, Basis::kLimit);
}

TEST(Runtime, ATimeoutIsExactOnTheMachineButOnlyALowerBoundOnTheWork) {
  Trace completed;
  Trace timed_out;
  for (int index = 0; index < 30; ++index) {
    completed.add(job_of("w"), kLimitS);
    timed_out.add(job_of("w"), kLimitS, EndState::kTimeout);
  }
  EXPECT_EQ(timed_out.predict(job_of("w")).runtime_s.p50, kLimitS);
  EXPECT_LT(completed.predict(job_of("w")).safe_limit_s, 1.1 * kLimitS);
  EXPECT_GT(timed_out.predict(job_of("w")).safe_limit_s, 2 * kLimitS);
}

TEST(Runtime, ServesTheLastTwoRuleWhereThatDoesBetter) {
  // Each runtime is nearly the mean of the last two, and drifts to where no job has been.
  Trace trace;
  double before = 1000;
  double last = 3000;
  for (int index = 0; index < 300; ++index) {
    before = std::exchange(last, (before + last) / 2 * 1.002);
    trace.add({.gpus = 1 << (index % 7), .user = "ada"}, last);
    if (index % 6 == 5) {
      trace.add({.user = "ada"}, index % 12 == 5 ? last * 3 : last / 3);
      before = std::exchange(last, to_seconds(trace.attempts.back().ended.value_or(Time{}) -
                                              trace.attempts.back().started));
    }
  }
  EXPECT_EQ(trace.predict({.user = "ada"}).basis, Basis::kLastTwo);
  EXPECT_GE(trace.score().accuracy, trace.score().last_two_accuracy - 0.002);
}

TEST(Runtime, NoPredictionDependsOnALaterOutcome) {
  const auto medians = [](const Trace& trace) {
    std::vector<double> predictions;
    Predictor::replay(trace.attempts, [&](std::size_t, const std::optional<Forecast>& forecast) {
      predictions.push_back(forecast.value_or(Forecast{}).runtime_s.p50);
    });
    EXPECT_GT(predictions.at(100), 0);  // Or the comparison would be of missing forecasts.
    predictions.resize(101);
    return predictions;
  };
  Trace trace = noisy_workloads();
  trace.attempts.resize(200);
  const std::vector<double> before = medians(trace);
  for (std::size_t index = 100; index < 200; ++index) {
    trace.attempts[index].ended = trace.attempts[index].started + kHour;
    trace.attempts[index].state = EndState::kFailed;
  }
  EXPECT_EQ(medians(trace), before);
}

TEST(Finish, AJobThatOutlastsTheQuickFailuresIsExpectedToHitItsLimit) {
  Trace trace;
  for (int index = 0; index < 60; ++index) {
    const bool fails = index % 4 != 0;
    trace.add(job_of("w"), fails ? 60 : kLimitS, fails ? EndState::kFailed : EndState::kTimeout);
  }
  const Predictor predictor = Predictor::replay(trace.attempts);
  const auto after = [&](Duration elapsed) {
    return predictor.predict_running("c", job_of("w"), trace.now(), trace.now() + elapsed)
        .value_or(RunningForecast{});
  };
  EXPECT_EQ(after(kMinute / 2).hits_limit, false);
  EXPECT_EQ(after(kHour).hits_limit, true);
  EXPECT_EQ(after(kHour).runtime_s.p50, kLimitS);
}

TEST(Finish, TheIntervalNarrowsAsTheJobGoes) {
  const Overhead overhead{.interruptions_per_s = 1e-4, .interruption_cost_s = 1000};
  double width_s = HUGE_VAL;
  for (const double done : {1e3, 2e4, 6e4, 9.9e4}) {
    const Quantiles left = time_left({done, done, 1e5 - done}, overhead);
    EXPECT_LT(left.p90 - left.p10, width_s);
    width_s = left.p90 - left.p10;
  }
}

TEST(Finish, QuantilesMatchSimulatedInterruptions) {
  std::mt19937 random{2};
  for (const double expected : {0.5, 3.0, 40.0}) {
    const Overhead overhead{.interruptions_per_s = expected / 1e5, .interruption_cost_s = 1000};
    const Quantiles predictions = runtime_of_work({1e5, 1e5, 1e5}, overhead);
    int under_p90 = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      double runtime_s = 1e5;
      for (int count = std::poisson_distribution<>{expected}(random); count > 0; --count) {
        runtime_s += std::exponential_distribution<>{1e-3}(random);
      }
      under_p90 += runtime_s <= predictions.p90 ? 1 : 0;
    }
    EXPECT_NEAR(under_p90 / 2000.0, 0.9, 0.04) << expected;
  }
}

}  // namespace
}  // namespace fleetpulse::runtime
