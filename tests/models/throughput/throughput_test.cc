#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "models/learning/cancellation.h"
#include "models/throughput/advice.h"
#include "models/throughput/backtest.h"
#include "models/throughput/evaluation.h"
#include "tests/models/throughput/synthetic_fleet.h"

namespace fleetpulse::throughput {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

double width_of(const Option& option) {
  return option.throughput->p90 / option.throughput->p10;
}

class Predictor : public testing::Test {
 protected:
  void learn(const std::vector<Sample>& samples) {
    model = train(samples, catalog);
    for (const Sample& sample : samples) {
      observe(sample);
    }
  }

  void observe(const Sample& sample, bool running = false) {
    if (sample.is_informative()) {
      history.add(make_run(sample, catalog, running));
    }
  }

  /// An attempt that reported no rate.
  void observe_end(const Descriptors& job, EndState state) {
    Sample sample = fleet.sample(job, 0);
    sample.state = state;
    observe(sample);
  }

  void observe_gpu_oom(const Descriptors& job) {
    Sample sample = fleet.sample(job, 0);
    sample.state = EndState::kFailed;
    sample.out_of_gpu_memory = true;
    observe(sample);
  }

  Advice advice_for(Request request, const std::vector<std::string>& hardware) {
    request.workload = workload_key(request.job.workload, "default", "");
    for (const std::string& name : hardware) {
      request.candidates.push_back({.differences = {.hardware = name}});
    }
    return advise(request, model, history.runs_of(request.workload), catalog, forecast);
  }

  std::vector<std::string> ranking(const Request& request, const std::vector<std::string>& among) {
    std::vector<std::string> names;
    for (const Option& option : advice_for(request, among).options) {
      names.push_back(option.hardware);
    }
    return names;
  }

  Option option_for(const Descriptors& job) {
    return advice_for({.job = job}, {job.hardware}).options.at(0);
  }
  double rate_of(const Descriptors& job) { return option_for(job).throughput.value().p50; }
  double ratio_to_truth(const Descriptors& job) { return rate_of(job) / fleet.true_rate(job); }

  SyntheticFleet fleet;
  HardwareCatalog catalog;
  Model model;
  History history;
  reliability::GoodputForecast forecast;
  const Descriptors usual = SyntheticFleet::job(1, 1, "a100");
  const Descriptors llm{
      .hardware = "h100", .gpus = 64, .seq_len = 4096, .params = 7e9, .unit = "tokens"};
};

TEST_F(Predictor, PredictsRepeatsNewScalesAndNewWorkloads) {
  learn(fleet.history());
  EXPECT_NEAR(ratio_to_truth(usual), 1, 0.06);
  EXPECT_EQ(option_for(usual).basis, Basis::kHistory);
  EXPECT_EQ(option_for(usual).history_runs, 6);
  EXPECT_NEAR(ratio_to_truth(fleet.job(1, 1, "a100", 4)), 1, 0.1);
  EXPECT_NEAR(ratio_to_truth(fleet.job(2, 5, "h100")), 1, 0.1);
  EXPECT_EQ(option_for(fleet.job(2, 5, "h100")).basis, Basis::kModel);
}

TEST_F(Predictor, CoversAboutFourInFiveLaterRuns) {
  learn(fleet.history(4, 4));
  std::vector<Outcome> outcomes;
  for (const Sample& sample : fleet.history(4, 4, 4)) {
    const auto run = make_run(sample, catalog);
    outcomes.push_back(
        evaluate(sample, model, history.runs_of(run.setup->workload), catalog).outcome);
    history.add(run);
  }
  const Scorecard card = summarize(outcomes);
  EXPECT_NEAR(card.interval_coverage.value(), 0.8, 0.1);
  EXPECT_LT(card.median_error.value(), card.lookup_table_median_error.value() / 2);
}

TEST_F(Predictor, RescalesIntervalsByItsLatestMisses) {
  learn(fleet.history());
  const auto runs = history.runs_of(workload_key(usual.workload, "", ""));
  std::mt19937 random{5};
  std::normal_distribution<double> more_noise{0, 0.2};
  RecentMisses misses;
  std::vector<Outcome> outcomes;
  for (int index = 0; index < 500; ++index) {
    const Sample attempt = fleet.run(usual, std::exp(more_noise(random)));
    const Evaluation evaluation = evaluate(attempt, model, runs, catalog, misses.scales());
    misses.add(evaluation.miss.value());
    outcomes.push_back(evaluation.outcome);
  }
  EXPECT_NEAR(summarize(outcomes).interval_coverage.value(), 0.8, 0.05);
  EXPECT_GT(misses.scales().log_of_rate[Situation::kRepeat], std::log(2.0));
}

TEST_F(Predictor, CalibratesRuntimesFromThroughputByItsLatestMisses) {
  const auto completed = [](Sample sample, double slowdown) {
    sample.descriptors.total_steps = 1000;
    sample.state = EndState::kCompleted;
    sample.ran = from_seconds(slowdown * work_of(sample.descriptors).value() / sample.throughput);
    return sample;
  };
  std::vector<Sample> samples = fleet.history();
  for (Sample& sample : samples) {
    sample = completed(sample, 1);
  }
  learn(samples);
  const auto runs = history.runs_of(workload_key(usual.workload, "", ""));
  // After training, a quarter of the attempts begin to stall, which their rates do not show.
  std::mt19937 random{6};
  std::uniform_real_distribution<double> stall{1, 1.4};
  constexpr int kAttempts = 1000;
  RecentMisses misses;
  double under_p90 = 0;
  double under_safe_limit = 0;
  for (int index = 0; index < kAttempts; ++index) {
    const Sample attempt = completed(fleet.run(usual), index % 4 == 0 ? stall(random) : 1);
    const Evaluation evaluation = evaluate(attempt, model, runs, catalog, misses.scales());
    misses.add(evaluation.miss.value());
    under_p90 += to_seconds(attempt.ran) <= evaluation.as_it_ran().runtime_s.value().p90;
    under_safe_limit += to_seconds(attempt.ran) <= evaluation.as_it_ran().safe_limit_s;
  }
  EXPECT_NEAR(under_p90 / kAttempts, 0.9, 0.025);
  EXPECT_GT(under_safe_limit / kAttempts, 0.94);
  EXPECT_EQ(RecentMisses::deserialize(misses.serialize()).scales().of_safe_limit,
            misses.scales().of_safe_limit);
  EXPECT_THROW(RecentMisses::deserialize("repeat nan"), std::runtime_error);
}

TEST_F(Predictor, PredictsNewHardwareFromSpecificationsLessSurely) {
  learn(fleet.history());
  Descriptors newer = usual;
  newer.hardware = "NVIDIA B200";
  const Option option = option_for(newer);
  EXPECT_EQ(option.hardware, "NVIDIA B200");
  EXPECT_EQ(option.basis, Basis::kSpec);
  EXPECT_GT(option.throughput->p50, rate_of(fleet.job(1, 1, "h100")));
  EXPECT_GT(width_of(option), width_of(option_for(usual)));
}

TEST_F(Predictor, CarriesANewTypesFirstRunsToOtherHardwareWithoutRetraining) {
  learn(fleet.history());
  EXPECT_EQ(option_for(fleet.job(3, 0, "h100")).basis, Basis::kNone);
  observe(fleet.run(fleet.job(3, 0, "a100")));
  EXPECT_NEAR(ratio_to_truth(fleet.job(3, 0, "h100")), 1, 0.2);
}

TEST_F(Predictor, FollowsADoublingWithinThreeRunsOnAllHardware) {
  learn(fleet.history());
  for (int run = 0; run < 3; ++run) {
    observe(fleet.run(usual, 2));
  }
  EXPECT_NEAR(ratio_to_truth(usual), 2, 0.16);
  EXPECT_NEAR(ratio_to_truth(fleet.job(1, 1, "h100")), 2, 0.25);
  EXPECT_NEAR(ratio_to_truth(fleet.job(1, 2, "a100")), 1, 0.1);
}

TEST_F(Predictor, FollowsADoublingAcrossSetupsThatEachRanOnce) {
  learn(fleet.history(3, 3, 1));
  for (const char* hardware : {"v100", "h100"}) {
    observe(fleet.run(SyntheticFleet::job(1, 1, hardware), 2));
  }
  EXPECT_NEAR(ratio_to_truth(usual), 2, 0.4);
}

TEST_F(Predictor, KeepsAChangeToTheHardwareThatShowedIt) {
  learn(fleet.history());
  for (int run = 0; run < 4; ++run) {
    observe(fleet.run(usual, 0.5));
    observe(fleet.run(fleet.job(1, 1, "h100")));
  }
  EXPECT_NEAR(ratio_to_truth(usual), 0.5, 0.08);
  EXPECT_NEAR(ratio_to_truth(fleet.job(1, 1, "h100")), 1, 0.1);
}

TEST_F(Predictor, IsUnmovedByAbsurdRates) {
  std::vector<Sample> samples = fleet.history();
  learn(samples);
  const Descriptors unseen = fleet.job(1, 1, "a100", 4);
  const Descriptors sibling = fleet.job(1, 5, "a100");
  const std::vector before{rate_of(usual), rate_of(unseen), rate_of(sibling)};
  for (const double rate : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN(),
                            std::numeric_limits<double>::infinity(), 1e-3, 1e12, 1e12}) {
    samples.push_back(fleet.sample(usual, rate));
  }
  samples.push_back(fleet.sample(unseen, 1e9));
  learn(samples);
  EXPECT_NEAR(rate_of(usual) / before[0], 1, 0.02);
  EXPECT_NEAR(rate_of(unseen) / before[1], 1, 0.02);
  EXPECT_NEAR(rate_of(sibling) / before[2], 1, 0.02);
}

TEST_F(Predictor, RecoversFromAnAbsurdFirstRun) {
  for (const double rate : {1e9, 500.0, 500.0}) {
    observe(fleet.sample(usual, rate));
  }
  EXPECT_NEAR(rate_of(usual), 500, 5);
}

TEST_F(Predictor, DoesNotTakeOneRunForExact) {
  learn({fleet.sample(usual, 500)});
  EXPECT_NEAR(rate_of(usual), 500, 5);
  EXPECT_GT(width_of(option_for(usual)), 1.1);
}

TEST_F(Predictor, NeverMixesUnits) {
  std::vector<Sample> samples = fleet.history();
  learn(samples);
  const double before = rate_of(usual);
  Descriptors in_tokens = usual;
  in_tokens.unit = "tokens";
  EXPECT_EQ(option_for(in_tokens).basis, Basis::kNone);
  samples.push_back(fleet.sample(in_tokens, 3e6));
  learn(samples);
  EXPECT_EQ(rate_of(usual), before);
  EXPECT_NEAR(rate_of(in_tokens), 3e6, 3e4);
}

TEST_F(Predictor, ReplacesARunningRateWithTheNextAndThenTheFinalOne) {
  Sample sample = fleet.sample(usual, 100);
  observe(sample, true);
  EXPECT_NEAR(rate_of(usual), 100, 1);
  sample.time += kHour;
  sample.throughput = 300;
  observe(sample, true);
  EXPECT_NEAR(rate_of(usual), 300, 3);
  Sample final = sample;
  final.throughput = 200;
  observe(final);
  observe(sample, true);
  EXPECT_NEAR(rate_of(usual), 200, 2);
  EXPECT_EQ(option_for(usual).history_runs, 1);
}

TEST_F(Predictor, MovesARevisedSampleToItsNewWorkload) {
  Sample sample = fleet.sample(usual, 100);
  observe(sample);
  sample.descriptors.workload = "renamed";
  observe(sample);
  EXPECT_EQ(option_for(usual).basis, Basis::kNone);
  EXPECT_EQ(option_for(sample.descriptors).history_runs, 1);
}

TEST_F(Predictor, TakesWhatARequestLeavesOutFromTheWorkloadsRuns) {
  learn(fleet.history());
  EXPECT_EQ(rate_of({.hardware = "a100", .workload = usual.workload}), rate_of(usual));
}

TEST_F(Predictor, PlacesAnUnseenTransformerByItsSize) {
  const Option option = option_for(llm);
  EXPECT_EQ(option.basis, Basis::kSpec);
  const double share_of_peak = option.throughput->p50 * 6 * 7e9 / (64 * 989e12);
  EXPECT_GT(share_of_peak, 0.2);
  EXPECT_LT(share_of_peak, 0.6);
  Descriptors larger = llm;
  larger.params = 4e11;
  EXPECT_NEAR(width_of(option_for(larger)), width_of(option), 0.01);
  Descriptors longer = llm;
  longer.seq_len = 131'072;
  EXPECT_LT(rate_of(longer), rate_of(llm) / 3);
  Descriptors pipelined = llm;
  pipelined.pp = 8;
  EXPECT_LT(rate_of(pipelined), rate_of(llm));
}

TEST_F(Predictor, RanksWhatMayNotFitLastUnlessItHasRunSo) {
  Descriptors job = llm;
  job.workload = "tune";
  job.gpus = 1;
  EXPECT_TRUE(option_for(job).feasible);
  EXPECT_THAT(option_for(job).notes, Contains(HasSubstr("may not fit")));
  EXPECT_THAT(ranking({.job = job, .objective = Objective::kTime}, {"h100", "mi250"}),
              ElementsAre("mi250", "h100"));
  observe(fleet.sample(job, 9000));
  EXPECT_EQ(option_for(job).fit, Fit::kLikely);
}

TEST_F(Predictor, CountsAdaptersShardingAndPrecisionInMemory) {
  const auto fit = [&](double gpus, const char* workload, const Features& features = {},
                       const char* precision = "") {
    return option_for({.hardware = "h100",
                       .gpus = gpus,
                       .workload = workload,
                       .params = 7e10,
                       .precision = precision,
                       .features = features})
        .fit;
  };
  EXPECT_EQ(fit(4, "llama_70b_LoRA"), Fit::kLikely);
  EXPECT_EQ(fit(4, "a", {{"lora_rank", 16.0}}), Fit::kLikely);
  EXPECT_EQ(fit(4, "a", {{"lora", "false"}}), Fit::kDoubtful);
  EXPECT_EQ(fit(4, "exploration"), Fit::kDoubtful);
  EXPECT_EQ(fit(2, "a", {{"fine_tuning", "full"}}), Fit::kImpossible);
  EXPECT_EQ(fit(1, "lora"), Fit::kImpossible);
  EXPECT_EQ(fit(1, "qlora"), Fit::kLikely);
  EXPECT_EQ(fit(2, "lora", {}, "FP32"), Fit::kImpossible);
  EXPECT_EQ(fit(1, "a", {{"offload", "cpu"}}), Fit::kDoubtful);
  EXPECT_EQ(fit(64, "a", {{"zero_stage", 3.0}}), Fit::kLikely);
  EXPECT_EQ(fit(64, "a", {{"zero_stage", 2.0}}), Fit::kImpossible);
  EXPECT_EQ(fit(64, "a", {{"sharding", "none"}}), Fit::kImpossible);

  observe_end({.hardware = "h100", .gpus = 1, .workload = "lora", .params = 7e10},
              EndState::kCompleted);
  EXPECT_EQ(fit(1, "lora"), Fit::kLikely);
}

TEST_F(Predictor, BoundsANewModelByItsRooflineAndSaysWhatItCannotTellApart) {
  std::vector<Sample> samples;
  for (const double params : {1e8, 1e9, 1e10}) {
    Descriptors job = llm;
    job.unit = "samples";
    job.model = std::to_string(params);
    job.params = params;
    samples.push_back(fleet.sample(job, 64 * 3e14 / (6 * params * 4096)));
  }
  learn(samples);
  const Request request{.job = {.gpus = 8, .params = 7e9}, .objective = Objective::kTime};
  const Advice advice = advice_for(request, {"h100", "h200"});
  for (const Option& option : advice.options) {
    EXPECT_LT(option.throughput.value().p90, 8 * 989e12 / (6 * 7e9 * 512));
    EXPECT_LT(width_of(option), 15);
  }
  EXPECT_THAT(advice.options[0].notes, Contains(HasSubstr("cannot be told")));

  learn(fleet.history());
  const Advice sure = advice_for({.job = usual, .objective = Objective::kTime}, {"v100", "h100"});
  EXPECT_THAT(sure.options[0].notes, Not(Contains(HasSubstr("cannot be told"))));
}

TEST_F(Predictor, AddsTheOverheadsThatCompletedAttemptsHad) {
  std::vector<Sample> samples = fleet.history();
  for (std::size_t index = 0; index < samples.size(); ++index) {
    Sample& sample = samples[index];
    const double steady_s = index % 2 == 0 ? 600 : 60'000;
    sample.descriptors.total_steps = steady_s * sample.throughput / *sample.descriptors.batch_size;
    sample.state = EndState::kCompleted;
    sample.ran = from_seconds(steady_s * (index % 5 == 0 ? 0.3 : 1) + 300);  // Some were resumed.
  }
  learn(samples);
  model = deserialize(serialize(model));
  for (const double steady_s : {600, 60'000}) {
    Descriptors job = usual;
    job.total_steps = steady_s * rate_of(usual) / *job.batch_size;
    EXPECT_NEAR(option_for(job).runtime_s.value().p50 / (steady_s + 300), 1, 0.02);
  }
}

/// A simulated 700 W GPU whose dynamic power is cubic in its clock, unlike the assumed curve.
class CappedPredictor : public Predictor {
 protected:
  static Descriptors capped(int type, int workload, double cap_watts) {
    Descriptors job = SyntheticFleet::job(type, workload, "h100");
    job.power_limit_watts = cap_watts;
    return job;
  }
  static double demand_watts(const Descriptors& job) { return job.model == "m0" ? 250 : 660; }
  static double draw_watts(const Descriptors& job) {
    return std::min(demand_watts(job), job.power_limit_watts.value_or(700));
  }
  static double speed(const Descriptors& job) {
    return std::cbrt((draw_watts(job) - 200) / (demand_watts(job) - 200));
  }
  Sample run_capped(const Descriptors& job) {
    Sample sample = fleet.run(job, speed(job));
    sample.gpu_watts = draw_watts(job);
    return sample;
  }
  std::vector<Sample> sweeps() {
    std::vector<Sample> samples;
    for (int setup = 0; setup < 12; ++setup) {
      for (const double cap_watts : kCaps) {
        samples.push_back(run_capped(capped(setup % 3, setup / 3, cap_watts)));
      }
    }
    return samples;
  }

  static constexpr std::array kCaps{210., 300., 400., 500., 700.};
};

TEST_F(CappedPredictor, LearnsSpeedAndDrawUnderCapsAndPicksTheLeastEnergy) {
  learn(sweeps());
  model = deserialize(serialize(model));
  Request request{.job = fleet.job(1, 5, "h100"), .objective = Objective::kEnergy};
  request.job.total_steps = 1000;
  for (const double cap_watts : kCaps) {
    for (const Descriptors& job : {capped(0, 5, cap_watts), capped(1, 5, cap_watts)}) {
      EXPECT_NEAR(ratio_to_truth(job) / speed(job), 1, 0.15) << job.model << " at " << cap_watts;
      EXPECT_NEAR(option_for(job).gpu_watts.value() / draw_watts(job), 1, 0.06);
    }
    request.candidates.push_back({.differences = {.power_limit_watts = cap_watts}});
  }
  const Option best = advice_for(request, {}).options.front();
  EXPECT_EQ(best.power_limit_watts, 300);
  EXPECT_DOUBLE_EQ(best.energy_kwh.value(), 8 * *best.gpu_watts * best.runtime_s->p50 / 3.6e6);

  request.job = fleet.job(7, 0, "h100");
  const Option of_unknown_speed = advice_for(request, {}).options.front();
  EXPECT_FALSE(of_unknown_speed.throughput);
  EXPECT_EQ(of_unknown_speed.power_limit_watts, 300);
}

TEST_F(CappedPredictor, AssumesACurveUntilOneIsMeasuredAndSparesALightJob) {
  for (const int type : {0, 1}) {
    observe(run_capped(fleet.job(type, 0, "h100")));
  }
  const auto slowdown = [&](int type) {
    return rate_of(capped(type, 0, 400)) / rate_of(fleet.job(type, 0, "h100"));
  };
  EXPECT_GT(slowdown(0), 0.99);
  EXPECT_NEAR(slowdown(1), 0.75, 0.1);
  const Option option = option_for(capped(1, 0, 400));
  EXPECT_LE(option.gpu_watts, 400);
  EXPECT_GT(width_of(option), width_of(option_for(fleet.job(1, 0, "h100"))));
  EXPECT_THAT(option.notes, Contains(HasSubstr("assumed")));
}

TEST_F(CappedPredictor, RanksADeepCapLowerWhileTheJobsDrawIsInDoubt) {
  learn({run_capped(fleet.job(0, 0, "h100")), run_capped(fleet.job(1, 0, "h100"))});
  Request request{.job = fleet.job(2, 0, "h100"), .objective = Objective::kEnergy};
  for (int cap_watts = 200; cap_watts <= 700; cap_watts += 25) {
    request.candidates.push_back({.differences = {.power_limit_watts = cap_watts}});
  }
  observe(fleet.run(request.job));  // Its speed is known, and its draw is not.
  const std::vector<Option> options = advice_for(request, {}).options;
  const Option best_at_median = std::ranges::max(options, {}, &Option::throughput_per_watt);
  EXPECT_GT(options.front().power_limit_watts, best_at_median.power_limit_watts);
  EXPECT_THAT(best_at_median.notes, Contains(HasSubstr("more energy")));
}

TEST_F(CappedPredictor, KeepsTheCapThatAWorkloadAlwaysHadOnThatHardwareAlone) {
  const Sample sample = run_capped(capped(1, 0, 400));
  learn({sample});
  const Option same = option_for(fleet.job(1, 0, "h100"));
  EXPECT_EQ(same.power_limit_watts, 400);
  EXPECT_NEAR(same.throughput.value().p50 / sample.throughput, 1, 0.02);
  EXPECT_GT(rate_of(capped(1, 0, 700)), 1.1 * sample.throughput);
  EXPECT_FALSE(option_for(fleet.job(1, 0, "h200")).power_limit_watts);
}

TEST_F(CappedPredictor, StaysFiniteOnAbsurdCapsAndDraws) {
  std::vector<Sample> samples = sweeps();
  const std::array absurd{1e-9, 1e15};
  for (const double watts : absurd) {
    samples.push_back(fleet.run(capped(1, 0, watts)));
    samples.back().gpu_watts = watts;
  }
  learn(samples);
  EXPECT_NEAR(option_for(capped(1, 0, 700)).gpu_watts.value(), 660, 20);
  for (const double watts : absurd) {
    EXPECT_TRUE(std::isnormal(option_for(capped(1, 0, watts)).throughput_per_watt.value()));
  }
}

TEST_F(Predictor, RefusesAConfigurationThatRanOutOfMemoryUntilItSucceeds) {
  observe(fleet.run(usual));
  observe_gpu_oom(usual);
  Descriptors smaller = usual;
  *smaller.batch_size /= 2;
  observe(fleet.run(smaller));
  EXPECT_FALSE(option_for(usual).feasible);
  EXPECT_THAT(option_for(usual).notes, testing::Contains(testing::HasSubstr("out of memory")));
  EXPECT_TRUE(option_for(smaller).feasible);
  EXPECT_TRUE(option_for(SyntheticFleet::job(1, 1, "h100")).feasible);
  EXPECT_TRUE(option_for(SyntheticFleet::job(1, 1, "a100", 16)).feasible);

  observe_end(usual, EndState::kFailed);
  EXPECT_FALSE(option_for(usual).feasible);
  observe_end(usual, EndState::kCompleted);
  EXPECT_TRUE(option_for(usual).feasible);
}

TEST_F(Predictor, TakesTheHostsMemoryForNoEvidenceAboutAGpu) {
  const Descriptors job = SyntheticFleet::job(1, 1, "h100");
  observe_end(job, EndState::kOom);
  EXPECT_TRUE(option_for(job).feasible);
}

TEST_F(Predictor, RulesOutSmallerGpusAndLargerBatchesWithOneThatRanOut) {
  const auto on = [](const char* hardware) { return SyntheticFleet::job(1, 1, hardware); };
  observe_gpu_oom(on("h100"));
  Descriptors larger = on("h100");
  *larger.batch_size *= 2;
  EXPECT_FALSE(option_for(larger).feasible);
  EXPECT_FALSE(option_for(on("a100")).feasible);
  EXPECT_TRUE(option_for(on("h200")).feasible);
  EXPECT_TRUE(option_for(on("of-unknown-size")).feasible);

  observe_end(on("h200"), EndState::kCompleted);
  EXPECT_FALSE(option_for(on("h100")).feasible);
  observe_end(on("a100"), EndState::kCompleted);
  EXPECT_TRUE(option_for(on("h100")).feasible);
}

TEST(HardwareNames, PastTheirLimitTheCommonestAreKept) {
  prediction::HardwareCounts counts{{"z-common", 2}};
  for (int number = 0; number < 300; ++number) {
    counts["rare" + std::to_string(number)] = 1;
  }
  EXPECT_TRUE(prediction::commonest_names(counts).contains("z-common"));
}

TEST_F(Predictor, KeepsBothRatesAndMemoryFailuresThroughLongRunsOfTheOther) {
  const Descriptors elsewhere = SyntheticFleet::job(1, 1, "h100");
  observe(fleet.run(elsewhere));
  for (std::size_t count = 0; count < 2 * History::kMaxRunsPerWorkload; ++count) {
    observe_gpu_oom(usual);
  }
  EXPECT_EQ(option_for(elsewhere).history_runs, 1);
  for (std::size_t count = 0; count < 2 * History::kMaxRunsPerWorkload; ++count) {
    observe(fleet.run(elsewhere));
  }
  EXPECT_FALSE(option_for(usual).feasible);
}

TEST_F(Predictor, GivesAFastButFlakyPoolSmallJobsAndNotLargeOnes) {
  catalog.add("fast", {.cost_per_gpu_hour = 2});
  catalog.add("sound", {.cost_per_gpu_hour = 2});
  const std::array<reliability::JobGroupTotals, 2> record{{
      {.cluster = "east", .hardware = "fast", .gpu_hours = 1e6, .interruptions = 400},
      {.cluster = "east", .hardware = "sound", .gpu_hours = 1e6, .interruptions = 20},
  }};
  forecast = {record, {.steady_goodput = 0.95, .hours_per_interruption = 0.5}};
  const auto request_for = [&](double gpus, Objective objective) {
    Descriptors job{.gpus = gpus, .workload = "w", .unit = "steps", .total_steps = 1e6};
    for (const auto& [hardware, speed] : {std::pair{"fast", 1.2}, std::pair{"sound", 1.0}}) {
      job.hardware = hardware;
      observe(fleet.sample(job, gpus * speed));
    }
    return Request{.job = job, .objective = objective};
  };
  const std::vector<std::string> pools{"fast", "sound"};
  EXPECT_EQ(ranking(request_for(8, Objective::kEffectiveCost), pools).front(), "fast");
  EXPECT_EQ(ranking(request_for(4096, Objective::kEffectiveCost), pools).front(), "sound");
  EXPECT_EQ(ranking(request_for(4096, Objective::kTime), pools).front(), "sound");

  const Option cheapest = advice_for(request_for(4096, Objective::kCost), pools).options.front();
  EXPECT_EQ(cheapest.hardware, "fast");
  EXPECT_DOUBLE_EQ(cheapest.runtime_s.value().p50,
                   1e6 / cheapest.throughput.value().p50 / cheapest.expected_goodput.value());
}

TEST_F(Predictor, EstimatesTheSavingOfTheHardwareThatItRanksFirst) {
  catalog.add("a100", {.cost_per_gpu_hour = 1});
  catalog.add("h100", {.cost_per_gpu_hour = 4});
  learn(fleet.history());
  const auto outcome_of = [&](const Descriptors& job) {
    Sample attempt = fleet.sample(job, 0);
    attempt.ran = kHour / 2;
    return evaluate(attempt, model, history.runs_of(workload_key(attempt)), catalog).outcome;
  };
  const Descriptors dear = SyntheticFleet::job(1, 1, "h100");
  const std::array outcomes{
      outcome_of(dear),
      outcome_of({.hardware = "abacus", .gpus = 24, .model = "m1", .batch_size = 8})};
  const Scorecard card = summarize(outcomes);
  EXPECT_EQ(card.gpu_hours_covered, 0.25);
  EXPECT_EQ(card.cost, 16);
  EXPECT_NEAR(card.saving_ratio.value(), 1 - fleet.true_rate(dear) / 4 / fleet.true_rate(usual),
              0.05);
  EXPECT_EQ(outcome_of(usual).saving, 0);
}

TEST_F(Predictor, RanksByTheObjectiveWithUnpricedAndLateOptionsLast) {
  catalog.add("v100", {.cost_per_gpu_hour = 0.5, .tdp_watts = 2000});
  catalog.add("a100", {.cost_per_gpu_hour = 2, .tdp_watts = 100});
  learn(fleet.history());
  const std::vector<std::string> all{"a100", "h100", "v100"};
  Request request{.job = usual};
  request.job.total_steps = 1000;
  EXPECT_THAT(ranking(request, all), ElementsAre("v100", "a100", "h100"));
  request.deadline_s = 1.3 * 1000 * *usual.batch_size / fleet.true_rate(usual);
  EXPECT_THAT(ranking(request, all), ElementsAre("a100", "h100", "v100"));
  request.deadline_s.reset();
  request.objective = Objective::kTime;
  EXPECT_THAT(ranking(request, all), ElementsAre("h100", "a100", "v100"));
  request.objective = Objective::kEnergy;
  EXPECT_THAT(ranking(request, all), ElementsAre("a100", "h100", "v100"));
}

TEST_F(Predictor, AddsTreesWhereTheRegressionMissesAnInteraction) {
  std::vector<Sample> samples;
  std::mt19937 random{3};
  std::uniform_real_distribution<double> input{1, 2};
  for (int index = 0; index < 300; ++index) {
    Descriptors job = fleet.job(0, 4 * index, "a100");
    const double depth = input(random);
    const double width = input(random);
    job.features = {{"depth", depth}, {"width", width}};
    samples.push_back(fleet.run(job, depth > 1.5 && width > 1.5 ? 0.4 : 1));
  }
  learn(samples);
  EXPECT_GT(model.of_unit("samples").trees.rounds(), 0);
  Descriptors job = fleet.job(0, 4000, "a100");
  job.features = {{"depth", 1.6}, {"width", 1.6}};
  const double ratio = ratio_to_truth(job);
  EXPECT_NEAR(ratio, 0.4, 0.1);
  model = deserialize(serialize(model));
  EXPECT_EQ(ratio_to_truth(job), ratio);
}

TEST_F(Predictor, TrainsTheSameModelEveryTimeAndRefusesADamagedCopy) {
  const std::vector<Sample> samples = fleet.history();
  std::string bytes = serialize(train(samples, catalog));
  EXPECT_TRUE(bytes == serialize(train(samples, catalog)));
  EXPECT_TRUE(bytes == serialize(deserialize(bytes)));
  EXPECT_THROW(deserialize(bytes.substr(0, 35)), std::runtime_error);
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_THROW(deserialize(bytes), std::runtime_error);
}

TEST_F(Predictor, StopsTrainingWhenAsked) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(train(fleet.history(), catalog, stop.get_token()), learning::Cancelled);
}

TEST_F(Predictor, StaysFiniteOnExtremeDescriptors) {
  std::vector<Sample> samples = fleet.history(2, 2, 1);
  for (const double extreme : {0.0, 1e-9, 1e15}) {
    Descriptors job = usual;
    job.batch_size = job.seq_len = job.params = job.tp = job.pp = extreme;
    job.features = {{"x", -extreme}, {"y", extreme}};
    samples.push_back(fleet.sample(job, 100));
  }
  learn(samples);
  for (const Sample& sample : samples) {
    EXPECT_TRUE(std::isfinite(rate_of(sample.descriptors)));
  }
  EXPECT_NEAR(ratio_to_truth(fleet.job(0, 1, "a100")), 1, 0.15);
}

TEST(Backtest, ScoresEveryAttemptAndShowsWhatEachInputIsWorth) {
  HardwareCatalog catalog;
  catalog.add("v100", {.cost_per_gpu_hour = 1.5});
  catalog.add("a100", {.cost_per_gpu_hour = 1});
  const std::vector<Sample> samples = SyntheticFleet{}.history(3, 3, 2);
  const Backtest result = backtest(samples, catalog);
  EXPECT_EQ(result.overall.attempts, samples.size());
  EXPECT_LT(result.overall.median_error.value(), result.overall.lookup_table_median_error);
  EXPECT_LT(result.overall.mean_regret.value(), 0.05);  // The wrong choice gives up over 0.5.
  EXPECT_EQ(result.by_hardware.size(), 3U);
  EXPECT_GT(result.ablations.at("without_history"), result.overall.median_error);
  EXPECT_FALSE(backtest({}, {}).overall.median_error);
}

TEST(Backtest, KnowsNothingThatEndedAfterASubmission) {
  std::vector<Sample> samples = SyntheticFleet{}.history(2, 2, 2);
  for (Sample& sample : samples) {
    sample.ran = 3 * kHour;
    sample.waited = 4 * kHour;
  }
  const Time cut = samples[samples.size() / 2].time;
  const auto predictions_up_to_cut = [&] {
    std::map<std::string, double> rates;
    replay(samples, {}, [&](const Sample& attempt, const Evaluation& evaluation) {
      if (attempt.submitted() <= cut && evaluation.as_it_ran().throughput) {
        rates[attempt.job] = evaluation.as_it_ran().throughput.value().p90;
      }
    });
    return rates;
  };
  const auto before = predictions_up_to_cut();
  for (Sample& sample : samples) {
    sample.throughput *= sample.time >= cut ? 2 : 1;
  }
  std::ranges::reverse(samples);
  EXPECT_GT(before.size(), 10U);
  EXPECT_EQ(predictions_up_to_cut(), before);
}

TEST(History, ForgetsTheWorkloadsThatRanLongestAgo) {
  SyntheticFleet fleet;
  History history;
  for (std::size_t index = 0; index <= History::kMaxWorkloads; ++index) {
    const Descriptors job{.hardware = "x", .gpus = 1, .workload = std::to_string(index)};
    history.add(make_run(fleet.sample(job, 1), {}));
  }
  EXPECT_TRUE(history.runs_of(workload_key("0", "", "")).empty());
  EXPECT_EQ(history.runs_of(workload_key("40000", "", "")).size(), 1U);
}

}  // namespace
}  // namespace fleetpulse::throughput
