#pragma once

// Both functions replay `attempts`, given in any order, and predict each at its submission from
// those that had ended by then. The model is retrained whenever the measured attempts have grown by
// half, so no prediction depends on anything later. The same attempts give the same result.

#include <functional>
#include <map>
#include <span>
#include <string>

#include "models/hardware.h"
#include "models/throughput/evaluation.h"

namespace fleetpulse::throughput {

/// Visits the attempts in order of submission.
void replay(std::span<const Sample> attempts, const HardwareCatalog& catalog,
            const std::function<void(const Sample&, const Evaluation&)>& visit);

struct Backtest {
  using Scorecards = std::map<std::string, Scorecard>;

  Scorecard overall;
  Scorecards by_hardware;
  Scorecards by_basis;
  Scorecards by_popularity;  ///< `head`, the commonest types that make 80% of attempts, and `tail`.
  /// The median error `without_history`, `without_configuration` and `without_specifications`.
  /// Empty if no attempt was measured.
  std::map<std::string, double> ablations;
};

Backtest backtest(std::span<const Sample> attempts, const HardwareCatalog& catalog);

}  // namespace fleetpulse::throughput
