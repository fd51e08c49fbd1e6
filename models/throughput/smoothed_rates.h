#pragma once

#include <memory>
#include <span>
#include <vector>

#include "models/throughput/history.h"

namespace fleetpulse::throughput {

/// The variance of the log rate between runs of one setup, until it has been measured.
inline constexpr double kAssumedRunVariance = 0.05 * 0.05;

/// How fast one setup runs now: an exponentially weighted mean of its own runs.
struct SmoothedRate {
  std::shared_ptr<const Setup> setup;
  double log_rate = 0;
  double variance = 0;  ///< The sampling variance of `log_rate`.
  int runs = 0;
  Time last_time;
  double last_log_rate = 0;  ///< Of the last run that was not an outlier.
};

struct SmoothedRates {
  std::vector<SmoothedRate> rates;
  double run_variance = 0;  ///< Between this workload's runs, shrunk towards the fleet's.
};

/// Smooths one workload's runs, oldest first, into a rate for each setup. A run far from its
/// setup's rate is an outlier until enough later runs agree with it; the farther it is, the more
/// are needed. That marks a change point: the rate jumps, and so do those of the workload's other
/// setups, unless one of them has run unchanged since. A setup with just two runs, far apart, gets
/// a rate for each.
SmoothedRates smooth_rates(std::span<const Run> runs, double fleet_run_variance);

/// How far each run's log rate lies from that of the same setup's run before.
std::vector<double> repeat_gaps(std::span<const Run> runs);

/// The variance between runs that explains the median of these gaps, which are not empty.
double run_variance_from(std::vector<double> gaps);

}  // namespace fleetpulse::throughput
