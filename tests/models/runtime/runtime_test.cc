#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "models/runtime/finish.h"
#include "models/runtime/pace_errors.h"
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
  EXPECT_NEAR(card.under_safe_limit, 0.955, 0.015);
}

/// Simulated: overlapping jobs in bursts that share their luck. Large jobs are rare and erratic.
Trace bursts() {
  std::mt19937 random{3};
  std::normal_distribution<> normal;
  Trace trace;
  for (int burst = 0; burst < 1200; ++burst) {
    const double gpus = burst % 6 == 0 ? 64 : 1;
    const double spread = gpus > 1 ? 1.5 : 0.3;
    const double usual_s = 7200 * std::exp(spread * normal(random));
    for (int job = 0; job < 4; ++job) {
      const Time start = at_hour(burst);
      trace.attempts.push_back({"c",
                                std::to_string(trace.attempts.size()),
                                {.gpus = gpus},
                                start,
                                start,
                                start + from_seconds(usual_s * std::exp(spread * normal(random))),
                                EndState::kCompleted});
    }
  }
  return trace;
}

TEST(Runtime, BoundsHoldForSmallAndLargeJobsAlike) {
  const Scorecard card = bursts().score();
  ASSERT_EQ(card.by_size.size(), 2);
  for (const ClassCoverage& size : card.by_size) {
    EXPECT_NEAR(size.under_p90, 0.9, 0.03) << size.up_to;
    EXPECT_NEAR(size.under_safe_limit, 0.95, 0.015) << size.up_to;
  }
  EXPECT_EQ(card.by_size[1].up_to, 64);
  // The true 95th percentile of the small jobs is twice their median.
  EXPECT_LT(card.by_size[0].median_safe_limit_ratio.value_or(HUGE_VAL), 2.8);
}

/// Simulated: the last job of one batch ends before the next batch is submitted. The jobs of a
/// batch are alike. Batches of `probe` vary far more than their precedents show, and those of
/// `train` do not.
Trace batches() {
  std::mt19937 random{6};
  std::normal_distribution<> normal;
  Trace trace;
  for (int batch = 0; batch < 1000; ++batch) {
    const bool is_probe = batch % 2 == 0;
    const double usual_s = is_probe ? 20 * std::exp(0.8 * normal(random)) : 10'000;
    for (int job = 0; job < 6; ++job) {
      const Time start = at_hour(8.0 * batch);
      trace.attempts.push_back({"c",
                                std::to_string(trace.attempts.size()),
                                {.gpus = 1, .workload = is_probe ? "probe" : "train"},
                                start,
                                start,
                                start + from_seconds(usual_s * std::exp(0.1 * normal(random))),
                                EndState::kCompleted});
    }
  }
  return trace;
}

TEST(Runtime, BoundsHoldForShortAndLongJobsAlike) {
  const Scorecard card = batches().score();
  int judged = 0;
  for (const ClassCoverage& length : card.by_predicted_length) {
    if (length.attempts > 1000) {
      ++judged;
      EXPECT_NEAR(length.under_p90, 0.9, 0.02) << length.up_to;
      EXPECT_GT(length.under_safe_limit, 0.935) << length.up_to;
    }
  }
  EXPECT_EQ(judged, 2);
}

TEST(Runtime, JobsThatOverrunRaiseOthersLimitsBeforeTheyEnd) {
  Trace trace = noisy_workloads();
  Trace overrun = trace;
  for (int index = 0; index < 40; ++index) {
    overrun.add({.workload = "1", .user = "bob", .time_limit_s = kLimitS}, 0);
    overrun.attempts.back().ended.reset();
  }
  EXPECT_GT(overrun.predict(job_of("3")).safe_limit_s, trace.predict(job_of("3")).safe_limit_s);
}

TEST(Runtime, AScorecardWeighsOverrunsByGpuHours) {
  const std::vector<Outcome> outcomes{{.actual_s = 100, .gpus = 1, .safe_limit_s = 300},
                                      {.actual_s = 100, .gpus = 1, .safe_limit_s = 200},
                                      {.actual_s = 100, .gpus = 8, .safe_limit_s = 60}};
  const Scorecard card = summarize(outcomes).value_or(Scorecard{});
  EXPECT_EQ(card.gpu_hours_under_safe_limit, 0.2);
  EXPECT_EQ(card.median_safe_limit_ratio, 2);
}

Descriptors job_on(const std::string& hardware, const std::string& workload) {
  return {.hardware = hardware, .gpus = 8, .workload = workload, .user = "ada"};
}

double a100_over_h100(const Trace& trace, const std::string& workload) {
  const Predictor predictor = Predictor::replay(trace.attempts);
  const auto median_s = [&](const std::string& hardware) {
    return predictor.predict("c", job_on(hardware, workload), trace.now())
        .value_or(Forecast{})
        .runtime_s.p50;
  };
  return median_s("a100") / median_s("h100");
}

TEST(Runtime, HardwareTypesDifferByTheRatioThatAWorkloadsHistoryShows) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random{seed};
    std::lognormal_distribution<> noise{0, 0.6};
    Trace trace;
    std::map<std::string, std::vector<double>> logs;
    for (int index = 0; index < 171; ++index) {
      const std::string hardware = random() % 171 < 40 ? "h100" : "a100";
      const double runtime_s = (hardware == "h100" ? 4.4 : 8.7) * 3600 * noise(random);
      logs[hardware].push_back(std::log(runtime_s));
      trace.add(job_on(hardware, "w"), runtime_s);
      for (int other = 0; other < 4; ++other) {  // These gain nothing from the faster type.
        const auto kind = random() % 20;
        trace.add(job_on(random() % 2 == 0 ? "h100" : "a100", std::to_string(kind)),
                  600 * static_cast<double>(kind + 1) * noise(random));
      }
    }
    const auto mean = [](const std::vector<double>& values) {
      return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
    };
    const double shown = std::exp(mean(logs["a100"]) - mean(logs["h100"]));
    EXPECT_NEAR(a100_over_h100(trace, "w") / shown, 1, 0.1) << seed;
  }
}

TEST(Runtime, ATypeThatAttractsLongJobsIsNotThoughtSlow) {
  Trace trace;
  for (int index = 0; index < 40; ++index) {
    trace.add(job_on("h100", "long"), 9000);
    trace.add(job_on("a100", "short"), 100);
    trace.add(job_on("h100", "both"), 500);
    trace.add(job_on("a100", "both"), 1000);
  }
  EXPECT_NEAR(a100_over_h100(trace, "long"), 2, 0.3);
}

TEST(Runtime, TheLastTwoRuleConvertsBetweenTypes) {
  History history;
  for (std::size_t index = 0; index < 40; ++index) {
    const bool is_early = index < 20;
    history.end(index,
                {.submission = history.describe("c", job_on(is_early ? "h100" : "a100", "w"), {}),
                 .runtime_s = is_early ? 500.0 : 1000.0,
                 .state = EndState::kCompleted});
  }
  EXPECT_NEAR(history.last_two_s(history.describe("c", job_on("h100", "w"), {})).value_or(0), 500,
              10);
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

TEST(Finish, IntervalsWidenWhereRunningJobsOutlastTheirPrecedents) {
  // Simulated: jobs grow longer with time, so each is longer than most of its precedents.
  std::mt19937 random{7};
  std::lognormal_distribution<> noise{0, 0.01};
  const auto length_s = [](int index) { return 1000 * std::exp(index / 2000.0); };
  Trace trace;
  for (int index = 0; index < 450; ++index) {
    trace.add(job_of("w"), length_s(index) * noise(random));
  }
  EXPECT_NEAR(trace.score().finish_interval_coverage.value_or(0), 0.8, 0.06);
}

TEST(Finish, TheIntervalNarrowsAsTheJobGoes) {
  const Overhead overhead{.interruptions_per_s = 1e-4, .interruption_cost_s = 1000};
  double width_s = HUGE_VAL;
  for (const double done : {1e3, 2e4, 6e4, 9.9e4}) {
    const Quantiles left =
        time_left(PaceErrors{}.steady_left_s({done, done, 1e5 - done}), overhead);
    EXPECT_LT(left.p90 - left.p10, width_s);
    width_s = left.p90 - left.p10;
  }
}

TEST(Finish, IntervalsFromAPaceLearnHowFarTheFleetsPacesDrift) {
  // Simulated: each step is a little slower or quicker than the one before.
  std::mt19937 random{3};
  for (const double drift : {0.0005, 0.05}) {
    const auto training = [&] {
      std::vector<Milestone> marks{{}};
      for (double step_s = 60; marks.size() < 100;) {
        step_s *= std::lognormal_distribution<>{0, drift}(random);
        marks.push_back({marks.back().time_s + step_s, marks.back().step + 1});
      }
      return marks;
    };
    std::vector<std::vector<Milestone>> past(300);
    std::ranges::generate(past, training);
    const auto coverage = [&](const PaceErrors& errors) {
      double covered = 0;
      for (int trial = 0; trial < 980; ++trial) {
        const std::vector marks = training();
        const int step = 1 + trial % 98;
        const double now_s = marks.at(static_cast<std::size_t>(step)).time_s;
        const Quantiles left =
            time_left(errors.steady_left_s({1.0 * step, now_s, 99.0 - step}), {});
        const double actual_s = marks.back().time_s - now_s;
        covered += left.p10 <= actual_s && actual_s <= left.p90 ? 1 : 0;
      }
      return covered / 980;
    };
    EXPECT_NEAR(coverage(PaceErrors{past}), 0.8, 0.06) << drift;
    EXPECT_GT(std::abs(coverage(PaceErrors{}) - 0.8), 0.15) << drift;
  }
}

TEST(Finish, ASlowLastSaveDelaysAYoungJobByAboutAsMuch) {
  std::vector<Milestone> marks;
  for (int step = 0; step <= 100; ++step) {
    marks.push_back({100.0 * step + (step == 100 ? 250 : 0), step});
  }
  const Quantiles left = PaceErrors{std::vector(25, marks)}.steady_left_s({3, 300, 97});
  EXPECT_NEAR(left.p10, 9950, 50);
  EXPECT_NEAR(left.p90, 9950, 350);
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
