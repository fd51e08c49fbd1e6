#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "models/throughput/history.h"

namespace fleetpulse::throughput {

/// The variance of the log rate between runs of one setup, until it has been measured.
inline constexpr double kAssumedRunVariance = 0.05 * 0.05;

/// How fast one setup runs now, by its own runs.
struct Level {
  std::shared_ptr<const Setup> setup;
  double log_rate = 0;
  double variance = 0;  ///< Of `log_rate` as an estimate.
  int runs = 0;
  Time last_time;
  double last_log_rate = 0;  ///< Of the last run that was believed.
};

struct Levels {
  std::vector<Level> levels;
  double run_variance = 0;  ///< The workload's own, as far as its runs tell.
};

/// Folds one workload's runs, oldest first, into a level for each setup. Newer runs weigh more.
/// A run far from its level is doubted until others agree with it, the longer the farther it is;
/// then the level jumps, and so do those of the workload's other setups unless one has objected.
/// A setup with two irreconcilable runs and no more gets a level for each.
Levels fold_levels(std::span<const Run> runs, double fleet_run_variance);

/// How far each run's log rate lies from that of the same setup's run before.
std::vector<double> repeat_gaps(std::span<const Run> runs);

/// The variance between runs that explains the median of these gaps, which are not empty.
double run_variance_from(std::vector<double> gaps);

}  // namespace fleetpulse::throughput
