#pragma once

#include <optional>
#include <span>
#include <stop_token>

#include "models/inference/model.h"
#include "models/inference/scorecard.h"

namespace fleetpulse::inference {

/// Those of `samples`, oldest first, that are newer than any that `model` has seen.
std::span<const InferenceSample> unseen_by(const Model& model,
                                           std::span<const InferenceSample> samples);

/// Nothing if no sample has a timing.
std::optional<Scorecard> score(const Model& model, std::span<const InferenceSample> samples,
                               const HardwareCatalog& catalog);

/// A serving model against a new one, on samples that neither saw.
struct Trial {
  Scorecard incumbent;
  Scorecard challenger;
  bool challenger_is_worse = false;  ///< By more than chance explains.
};

/// Holds out the newest of the `samples` that `incumbent` has not seen, trains a challenger on the
/// rest, and scores both. Nothing if there are too few to judge by.
std::optional<Trial> hold_trial(const Model& incumbent, std::span<const InferenceSample> samples,
                                const HardwareCatalog& catalog, const std::stop_token& stop = {});

/// Trains on the oldest four fifths of `samples`, and scores the rest.
std::optional<Scorecard> backtest(std::span<const InferenceSample> samples,
                                  const HardwareCatalog& catalog);

}  // namespace fleetpulse::inference
