#pragma once

#include <array>
#include <memory>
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
  struct Sum {
    double mean = 0;
    double variance = 0;
  };

  struct Configuration {
    std::array<Key, 4> keys{};  ///< Of all that the rest depends on.
    Point point;                ///< On any hardware.
    /// `per_hardware` is whole. The other lists hold the terms that have no coefficients.
    std::shared_ptr<const SharedTerms> terms;
    Sum anywhere;
    std::array<Sum, std::tuple_size_v<SpecVector>> by_spec;
  };

  /// Sums the terms that have coefficients, and takes them out of `terms`.
  Sum resolve(learning::Terms& terms) const;

  const UnitModel& model_;
  std::optional<Configuration> last_;
};

}  // namespace fleetpulse::throughput
