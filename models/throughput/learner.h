#pragma once

#include <cstddef>
#include <vector>

#include "models/throughput/model.h"

namespace fleetpulse::throughput {

/// What the predictor knows at one moment of a replay. The model is retrained whenever the measured
/// attempts have grown by half.
class Learner {
 public:
  /// `catalog` outlives this object.
  Learner(const HardwareCatalog& catalog, Intervals intervals)
      : catalog_(catalog), intervals_(intervals) {}

  /// Takes attempts in the order in which they ended.
  void add(const Sample& attempt);
  void train_if_due();

  const Model& model() const { return model_; }
  std::vector<Run> runs_of(Key workload) const { return history_.runs_of(workload); }

 private:
  const HardwareCatalog& catalog_;
  Intervals intervals_;
  std::size_t next_training_ = 4;
  std::vector<Sample> measured_;
  History history_;
  Model model_;
};

}  // namespace fleetpulse::throughput
