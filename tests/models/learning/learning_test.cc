#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "models/learning/boosted_trees.h"
#include "models/learning/cancellation.h"
#include "models/learning/pooled_regression.h"
#include "tests/support/xgboost_walker.h"

namespace fleetpulse::learning {
namespace {

constexpr Key kIntercept = 0;

/// Families of five around an intercept of 3: group 0 is the intercept, 1 the family's effect, and
/// 2 a slope that is truly zero.
std::vector<Observation> families(Key count, double family_deviation) {
  std::mt19937 random{7};
  std::normal_distribution<double> normal;
  std::vector<Observation> observations;
  for (Key family = 1; family <= count; ++family) {
    const double effect = family_deviation * normal(random);
    for (int member = 0; member < 5; ++member) {
      const auto input = static_cast<float>(normal(random));
      observations.push_back({{{kIntercept, 0, 1}, {family, 1, 1}, {count + family, 2, input}},
                              3 + effect + 0.1 * normal(random),
                              0.01});
    }
  }
  return observations;
}

TEST(PooledRegression, LearnsWhichGroupsMatter) {
  const std::vector<VariancePrior> priors{{10, false}, {0.05, false}, {0.05, false}};
  const std::vector<double> variances = estimate_variances(families(60, 0.5), priors, {});
  EXPECT_NEAR(variances[1], 0.25, 0.1);
  EXPECT_LT(variances[2], 0.003);
}

TEST(PooledRegression, SolvesManyBlocksAsTheClosedFormDoes) {
  std::vector<Observation> observations = families(300, 0.5);
  ASSERT_GT(observations.size(), 2 * kBlockSize);
  double mean = 0;
  for (Observation& observation : observations) {
    observation.terms.pop_back();
    mean += observation.target / static_cast<double>(observations.size());
  }
  const Coefficients fitted = fit_coefficients(observations, std::vector{1e3, 0.25}, {});
  EXPECT_NEAR(fitted.at(kIntercept).mean, mean, 0.01);
  double first_family = 0;
  for (const Observation& observation : std::span{observations}.first(5)) {
    first_family += (observation.target - mean) / 5;
  }
  EXPECT_NEAR(fitted.at(1).mean, first_family * 0.25 / (0.25 + 0.01 / 5), 0.02);
}

TEST(PooledRegression, FindsOutliersAndSparesTheirNeighbours) {
  std::vector<Observation> observations = families(20, 0.5);
  observations[12].target += 40;
  observations[71].target -= 5;
  EXPECT_THAT(find_outliers(observations, std::vector{10.0, 0.25, 0.01}, 2, {}),
              testing::ElementsAre(12, 71));
}

TEST(PooledRegression, ConditionsAsBayesRuleDoes) {
  const std::vector<Observation> seen{{{{1, 0, 1}}, 1, 1}};
  const Terms observed{{1, 0, 1}};
  const Terms other{{2, 0, 1}};
  const std::vector<Query> queries{{{&observed, 1}}, {{&other, 1}}, {{&other, 3}, {&observed, 2}}};
  const std::vector<Normal> posterior = condition(seen, queries, std::vector{3.0});
  EXPECT_NEAR(posterior[0].mean, 0.75, 1e-9);
  EXPECT_NEAR(posterior[0].variance, 0.75, 1e-9);
  EXPECT_NEAR(posterior[1].mean, 0, 1e-9);
  EXPECT_NEAR(posterior[1].variance, 3, 1e-9);
  EXPECT_NEAR(posterior[2].mean, 2 * 0.75, 1e-9);
  EXPECT_NEAR(posterior[2].variance, 9 * 3 + 4 * 0.75, 1e-9);
}

TEST(PooledRegression, GivesUpAPriorThatObservationsContradict) {
  const std::vector<Observation> seen{{{{1, 0, 1}}, 2, 1e-3}};
  const std::vector<Query> queries{{{&seen.front().terms, 1}}};
  EXPECT_NEAR(condition(seen, queries, std::vector{1e-4})[0].mean, 2, 0.01);
}

TEST(BoostedTrees, LearnAStepAndSurviveSaving) {
  Table inputs{.width = 1};
  std::vector<float> targets;
  for (int row = 0; row < 40; ++row) {
    inputs.values.push_back(static_cast<float>(row));
    targets.push_back(row < 20 ? -1 : 1);
  }
  const BoostedTrees trees = BoostedTrees::train(inputs, targets, 60, {});
  EXPECT_THAT(trees.predict(inputs), testing::Pointwise(testing::FloatNear(0.02F), targets));
  EXPECT_EQ(BoostedTrees::deserialize(trees.serialize()).predict(inputs), trees.predict(inputs));
  EXPECT_THAT(trees.predict(inputs, 0), testing::Each(0));

  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(BoostedTrees::train(inputs, targets, 60, stop.get_token()), Cancelled);
}

TEST(BoostedTrees, PredictExactlyAsXGBoostDoes) {
  Table inputs{.width = 4};
  std::vector<float> targets;
  for (Key row = 0; row < 600; ++row) {
    for (Key column = 0; column < inputs.width; ++column) {
      const Key draw = combine(row, column) % 12;
      inputs.values.push_back(draw == 0 ? std::nanf("") : static_cast<float>(draw) / 3);
    }
    const float* const values = &inputs.values[row * inputs.width];
    targets.push_back((values[0] > 2) == (values[1] > 1) ? 1.F : (std::isnan(values[2]) ? 3.F : 0));
  }
  const BoostedTrees trees = BoostedTrees::train(inputs, targets, 40, {});
  const TreeWalker xgboost = make_xgboost_walker(trees.serialize());
  for (const int rounds : {1, 7, 40}) {
    EXPECT_EQ(trees.predict(inputs, rounds), xgboost(inputs, rounds));
  }
  EXPECT_THROW(trees.predict({.width = 1, .values = {1}}), std::runtime_error);
}

}  // namespace
}  // namespace fleetpulse::learning
