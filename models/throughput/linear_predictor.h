#pragma once

#include <array>
#include <optional>

#include "models/throughput/unit_model.h"

namespace fleetpulse::throughput {

/// Applies a model's coefficients to setups. While they differ only in hardware, as a look-up's
/// candidates mostly do, the terms that they share are looked up once.
class LinearPredictor {
 public:
  explicit LinearPredictor(const UnitModel& model) : model_(model) {}

  /// `like` is as for `Schema::encode`.
  UnitModel::Base base_of(const Setup& setup, const Setup& like);

 private:
  /// The sum of the terms that have coefficients, and a list of those that have none.
  struct Sum {
    double mean = 0;
    double variance = 0;
    learning::Terms unresolved;
  };

  struct Configuration {
    Key model = 0;
    Key workload = 0;
    Point point;
    learning::Terms per_hardware;
    Sum anywhere;
    std::array<Sum, std::tuple_size_v<SpecVector>> by_spec;
  };

  Sum sum_of(learning::Terms terms) const;
  const Configuration& configuration_of(const Setup& setup, const Point& point);

  const UnitModel& model_;
  std::optional<Configuration> last_;
};

}  // namespace fleetpulse::throughput
