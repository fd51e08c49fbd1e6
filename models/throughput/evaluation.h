#pragma once

#include <optional>
#include <span>
#include <stop_token>

#include "models/throughput/model.h"
#include "models/throughput/scorecard.h"

namespace fleetpulse::throughput {

/// Predicts `run`, which has a rate, from those of its workload's `runs` that came before it.
Outcome score(const Model& model, const Run& run, std::span<const Run> runs);

/// A serving model against a new one, on attempts that neither saw.
struct Trial {
  Scorecard incumbent;
  Scorecard challenger;
  bool challenger_is_worse = false;  ///< By more than chance explains.
};

/// Holds out the newest of the `samples` that `incumbent` has not seen, trains a challenger on the
/// rest, and scores both. Nothing if there are too few to judge by.
std::optional<Trial> hold_trial(const Model& incumbent, std::span<const Sample> samples,
                                const HardwareCatalog& catalog, const std::stop_token& stop = {});

}  // namespace fleetpulse::throughput
