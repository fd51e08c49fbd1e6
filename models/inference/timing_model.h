#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <stop_token>

#include "models/inference/deployment.h"
#include "models/learning/pooled_regression.h"

namespace fleetpulse::inference {

/// How much is known about a deployment. Quantiles are calibrated for each situation.
enum class Situation : std::uint8_t {
  kMeasured,       ///< The deployment has samples, at some load.
  kNewDeployment,  ///< Its model and hardware have samples, but not in this arrangement.
  kNewKind,        ///< Its model or hardware is known only by its size or specifications.
};

struct Quantiles {
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
};

/// One timing of one sample.
struct Measurement {
  const Deployment* deployment = nullptr;
  Load load;
  double seconds = 0;
};

/// How far above the median single requests lay, as logs, when they were held out of training.
struct Calibration {
  double p90 = 0;
  double p99 = 0;
  std::size_t count = 0;
  double median_error = 0;  ///< Relative. Meaningless if `count` is 0.

  Quantiles around(double median_s) const;
};

}  // namespace fleetpulse::inference

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::inference::Situation> =
    fleetpulse::names("measured", "new_deployment", "new_kind");

namespace fleetpulse::inference {

/// The calibration that is used until errors have been measured.
inline constexpr EnumMap<Situation, Calibration> kAssumedSpreads{
    {{{0.15, 0.4}, {0.4, 0.9}, {0.7, 1.4}}}};

/// The model of one timing: physics with fitted markups, and a pooled regression on the residuals.
struct TimingModel {
  Markups markups = kNoMarkups;
  learning::Coefficients coefficients;
  std::set<Key> seen;  ///< The deployments, models and hardware that had this timing.
  EnumMap<Situation, Calibration> calibration = kAssumedSpreads;
  std::map<Key, Calibration> by_deployment;  ///< For kMeasured, where there were enough errors.

  /// `measurements` are oldest first. Throws learning::Cancelled soon after a stop request.
  static TimingModel train(Timing timing, std::span<const Measurement> measurements,
                           const std::stop_token& stop);

  Situation situation_of(const Deployment& deployment) const;

  double median_s(Timing timing, const Deployment& deployment, const Load& load) const;

  const Calibration& spread_of(const Deployment& deployment) const;
};

}  // namespace fleetpulse::inference
