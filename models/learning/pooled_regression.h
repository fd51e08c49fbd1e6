#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "models/learning/key.h"

// Bayesian linear regression over many sparse terms, with partial pooling.
//
// A target is the sum of its terms' values times their coefficients, plus noise. Every coefficient
// belongs to a group and has a normal prior with mean 0 and that group's variance. The variances
// decide how strongly a rare term is shrunk towards 0, and are themselves learned. There are far
// more terms than observations, so the regression is solved in its dual form.
//
// A function that takes a stop token throws Cancelled soon after a stop request.

namespace fleetpulse::learning {

struct Term {
  Key key = 0;
  std::uint32_t group = 0;  ///< An index into the variances.
  float value = 0;
};
/// No key occurs twice.
using Terms = std::vector<Term>;

struct Observation {
  Terms terms;
  double target = 0;
  double noise_variance = 0;  ///< Positive.
};

/// The most observations that are factorised together, at a cost cubic in their number.
inline constexpr std::size_t kBlockSize = 600;

/// The prior on one group's variance.
struct VariancePrior {
  double variance = 0;
  bool pooled = true;  ///< Whether it shares a learned scale factor with the other pooled groups.
};

/// Empirical Bayes: the groups' most probable variances given at most kBlockSize observations.
std::vector<double> estimate_variances(std::span<const Observation> observations,
                                       std::span<const VariancePrior> priors,
                                       const std::stop_token& stop);

/// The indexes of observations whose leave-one-out error, within their block, exceeds both
/// `min_gap` and four standard deviations. They are removed worst first, so that one outlier does
/// not make its neighbours look like outliers too.
std::vector<std::size_t> find_outliers(std::span<const Observation> observations,
                                       std::span<const double> variances, double min_gap,
                                       const std::stop_token& stop);

struct Coefficient {
  float mean = 0;
  float variance = 0;  ///< Given all other coefficients, so a lower bound on the true one.
};
using Coefficients = absl::flat_hash_map<Key, Coefficient>;

/// The posterior of every coefficient. Fastest when related observations are adjacent.
Coefficients fit_coefficients(std::span<const Observation> observations,
                              std::span<const double> variances, const std::stop_token& stop);

struct Normal {
  double mean = 0;
  double variance = 0;
};

struct ScaledTerms {
  const Terms* terms = nullptr;
  double scale = 1;
};
/// A sum of terms, in parts that have no key in common. A part whose `terms` are those of the query
/// before, in the same place, costs almost nothing.
using Query = absl::InlinedVector<ScaledTerms, 5>;

/// The posterior of each query's sum, without noise, given a few dozen observations. If the
/// observations are too unlikely under the priors, the priors are widened: first by a common
/// offset, then by a scale factor.
std::vector<Normal> condition(std::span<const Observation> observations,
                              std::span<const Query> queries, std::span<const double> variances);

}  // namespace fleetpulse::learning
