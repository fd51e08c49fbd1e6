#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "models/throughput/unit_model.h"

namespace fleetpulse::throughput {

/// The setups that one unit's model learns from, and the fits made from them.
class TrainingSet {
 public:
  /// Sets `model`'s schema, variances and counts from `levels`, less their outliers. Levels of one
  /// model type, and within it of one workload, are adjacent.
  TrainingSet(std::vector<Level> levels, UnitModel& model, std::stop_token stop);

  const std::vector<Level>& levels() const { return levels_; }

  /// Sets `model`'s coefficients from the levels that are not `held_out`.
  void fit_base(UnitModel& model, const std::vector<bool>& held_out) const;

  /// Sets `model`'s trees from what its base leaves of the levels that are not `held_out`.
  void fit_trees(UnitModel& model, const std::vector<bool>& held_out, int rounds) const;

  /// Each input's share of the variation that `model`'s coefficients add to the roofline.
  std::map<std::string, double> importance(const UnitModel& model) const;

 private:
  void observe(const Schema& schema);
  void drop_outliers(UnitModel& model);
  std::vector<learning::Observation> variance_sample() const;

  std::stop_token stop_;
  std::vector<Level> levels_;
  std::vector<learning::Observation> observations_;  ///< One for each level.
};

}  // namespace fleetpulse::throughput
