#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "models/hardware.h"
#include "models/throughput/sample.h"
#include "models/throughput/scorecard.h"

namespace fleetpulse::throughput {

struct Backtest {
  using Scorecards = std::map<std::string, Scorecard>;

  std::optional<Scorecard> overall;  ///< Nothing if there are too few samples.
  Scorecards by_hardware;
  Scorecards by_popularity;  ///< `head`, the commonest types that make 80% of attempts, and `tail`.
  Scorecards ablations;  ///< `without_history`, `without_configuration`, `without_specifications`.
};

/// Replays `samples`, oldest first, retraining after each fifth of them. Each attempt after the
/// first fifth is predicted from those that ended before it.
Backtest backtest(std::span<const Sample> samples, const HardwareCatalog& catalog);

}  // namespace fleetpulse::throughput
