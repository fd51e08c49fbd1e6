#pragma once

#include <stop_token>
#include <vector>

#include "models/throughput/unit_model.h"

namespace fleetpulse::throughput {

/// The setups that one unit's model learns from, and the fits made from them.
class TrainingSet {
 public:
  /// Sets `model`'s schema, variances and counts from `rates`, after dropping outliers. The rates
  /// of one model type must be adjacent, and within it those of one workload.
  TrainingSet(std::vector<SmoothedRate> rates, UnitModel& model, std::stop_token stop);

  const std::vector<SmoothedRate>& rates() const { return rates_; }

  /// Sets `model`'s coefficients from the rates that are not `held_out`.
  void fit_base(UnitModel& model, const std::vector<bool>& held_out) const;

  /// Fits `model`'s trees to the regression's residuals on the rates that are not `held_out`.
  void fit_trees(UnitModel& model, const std::vector<bool>& held_out, int rounds) const;

  /// Each input's share of the variation that `model`'s coefficients add to the roofline.
  std::map<std::string, double> importance(const UnitModel& model) const;

 private:
  void observe(const Schema& schema);
  void drop_outliers(UnitModel& model);
  std::vector<learning::Observation> variance_sample() const;

  std::stop_token stop_;
  std::vector<SmoothedRate> rates_;
  std::vector<learning::Observation> observations_;  ///< One for each of `rates_`.
};

}  // namespace fleetpulse::throughput
