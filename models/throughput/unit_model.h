#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "models/learning/boosted_trees.h"
#include "models/learning/pooled_regression.h"
#include "models/throughput/schema.h"
#include "models/throughput/smoothed_rates.h"
#include "models/throughput/terms.h"

namespace fleetpulse::throughput {

/// How much is known about a setup. Intervals are calibrated for each situation.
enum class Situation : std::uint8_t {
  kRepeat,        ///< This very setup has run.
  kReconfigured,  ///< The workload has run on this hardware, configured otherwise.
  kRanElsewhere,  ///< The workload has run only on other hardware.
  kNewWorkload,   ///< Only other workloads of its model type have run.
  kNewModel,      ///< Only the model's size is known.
  kNewHardware,   ///< The hardware is known only by its specifications.
};

}  // namespace fleetpulse::throughput

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::throughput::Situation> = fleetpulse::names(
    "repeat", "reconfigured", "ran_elsewhere", "new_workload", "new_model", "new_hardware");

namespace fleetpulse::throughput {

/// The half-width of a normal distribution's central 80%, in standard deviations.
inline constexpr double kNormalWidth = 1.2816;

/// The bound that the next error stays within with probability `coverage`, if it is like `errors`,
/// which are not empty. The fewer they are, the nearer it is to the most extreme of them.
double conformal_bound(std::vector<double> errors, double coverage = 0.8);

/// How the model did in one situation, on setups held out of its training.
struct Calibration {
  double width = kNormalWidth;  ///< The half-width that covered 80%, in standard deviations.
  std::size_t count = 0;
  double median_error = 0;  ///< Relative. Meaningless if `count` is 0.
};

struct Estimate {
  Situation situation{};
  double log_rate = 0;
  double deviation = 0;   ///< Of the next run's log rate, before calibration.
  double half_width = 0;  ///< Of its 80% interval.
  int runs_here = 0;      ///< The workload's runs on this hardware.
  int runs_elsewhere = 0;
};

/// The model for one unit of work, in four stages, each fitted to the residuals of those before: a
/// roofline, a pooled regression, boosted trees, and the workload's own history. Any number of
/// threads may read it.
struct UnitModel {
  /// What the roofline and the regression's shared terms say of a setup.
  struct Base {
    Point point;
    double log_rate = 0;
    double variance = 0;
    learning::Terms unresolved_on_hardware;
    std::shared_ptr<const SharedTerms> unresolved_shared;

    /// The workload's own terms, and those that training never saw. Refers to this object.
    learning::Query unresolved() const {
      return parts_of(unresolved_on_hardware, *unresolved_shared, point);
    }
  };

  Schema schema;
  std::vector<double> variances;  ///< By group of terms.
  learning::Coefficients coefficients;
  learning::BoostedTrees trees;
  double run_variance = kAssumedRunVariance;
  bool saw_repeats = false;  ///< Whether enough setups ran twice to measure `run_variance`.
  EnumMap<Situation, Calibration> calibration;
  std::size_t setups = 0;                    ///< How many the model learned from.
  std::size_t outliers = 0;                  ///< Setups that training left out.
  std::map<std::string, double> importance;  ///< Each input's share of the learned variation.

  /// A model of priors alone. It can predict from a workload's own runs, or from a transformer's
  /// size.
  static const UnitModel& untrained();

  /// An estimate for each of one workload's `queries`, or nothing where there is nothing to go on.
  /// `history` is that workload's, in this unit.
  std::vector<std::optional<Estimate>> estimate(std::span<const Setup> queries,
                                                const SmoothedRates& history) const;
};

/// The trees' inputs: one row for each base.
learning::Table tree_inputs(std::span<const UnitModel::Base> bases);

}  // namespace fleetpulse::throughput
