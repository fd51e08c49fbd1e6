#pragma once

#include <span>

#include "models/runtime/neighbours.h"

// Quantiles of weighted neighbours, which must be sorted shortest first and not be empty.

namespace fleetpulse::runtime {

struct Quantiles {
  double p10 = 0;
  double p50 = 0;
  double p90 = 0;

  bool operator==(const Quantiles&) const = default;
};

/// The time on the machine that `share` of the weight lies at or below.
double runtime_quantile(std::span<const Neighbour> neighbours, double share);

/// The runtime with the greatest expected accuracy from P40 to P60. Where runtimes fall
/// in clusters, the median itself may lie between two of them, where hardly any job ends.
double typical_runtime(std::span<const Neighbour> neighbours);

/// The quantile of the time that the work needs, by the Kaplan-Meier estimator: an attempt that was
/// cut short is censored, and passes its weight to those that ran longer.
double work_quantile(std::span<const Neighbour> neighbours, double share);

/// A quantile of a duration that is known only to exceed `elapsed_s`, under a Pareto distribution:
/// half of such jobs last twice as long, and a tenth ten times as long.
constexpr double pareto_quantile(double elapsed_s, double share) {
  return elapsed_s / (1 - share);
}

/// Rounds up, since schedulers take limits in minutes.
double whole_minutes_s(double seconds);

/// A time limit for `work_s`: 5% more for a slow run, in whole minutes.
double as_limit(double work_s);

}  // namespace fleetpulse::runtime
