#pragma once

// What a job's GPUs draw, and what a power cap does to that draw and to the job's speed.
//
// A job's *demand* is what each GPU would draw without a cap. A cap above the demand changes
// nothing, and one below it costs more the further below it lies. That curve starts from an assumed
// shape, which setups that ran under several caps correct.

#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

#include "models/learning/pooled_regression.h"
#include "models/throughput/history.h"

namespace fleetpulse::throughput {

/// One model serves every unit of work. Any number of threads may read it.
struct PowerModel {
  struct Regression {
    std::vector<double> variances;  ///< By group of terms. Empty if there was nothing to learn.
    learning::Coefficients coefficients;
  };
  struct Hardware {
    double highest_watts = 0;  ///< Of its caps and draws. Stands in for a rating that is unknown.
    double lowest_compared_cap_watts = 0;  ///< 0 unless a setup has run under several caps.
  };

  std::map<Key, Hardware> hardware;
  Regression demand;  ///< Of the log of demand over rating.
  Regression speed;   ///< This and `draw` correct the logs of the assumed curve.
  Regression draw;

  /// `runs` are oldest first. Throws learning::Cancelled soon after a stop request.
  static PowerModel learn(std::span<const Run> runs, const std::stop_token& stop = {});
};

/// How a setup runs under a cap, or without one.
struct CapEffect {
  std::optional<double> gpu_watts;  ///< Absent for hardware with no rating and no measured draw.
  std::optional<double> rated_watts;
  double log_speed = 0;  ///< Against no cap, so 0 or less.
  double log_speed_variance = 0;
  /// The mean energy for the work over that at the figures above, and at least 1. A cap that is too
  /// low costs much more than one that is too high, so doubt about the demand counts against it.
  double energy_risk = 1;
  bool is_draw_assumed = false;   ///< No draw was ever measured, so the demand is the rating.
  bool is_curve_assumed = false;  ///< No setup on this hardware has tried so low a cap.
};

/// Applies a model to one workload, whose latest draws count before any retraining.
class WorkloadPower {
 public:
  /// `runs` are the workload's, oldest first. Both arguments outlive this object.
  WorkloadPower(const PowerModel& model, std::span<const Run> runs) : model_(model), runs_(runs) {}

  const CapEffect& under(const Setup& setup, std::optional<double> cap_watts);

  /// `runs` with the rates that they would have had without their caps.
  std::vector<Run> without_caps(std::vector<Run> runs);

 private:
  const PowerModel& model_;
  std::span<const Run> runs_;
  std::map<std::pair<Key, std::optional<double>>, CapEffect> known_;
};

}  // namespace fleetpulse::throughput
