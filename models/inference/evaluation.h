#pragma once

#include <optional>
#include <span>
#include <stop_token>

#include "models/inference/model.h"
#include "models/inference/scorecard.h"
#include "models/prediction/trial.h"

namespace fleetpulse::inference {

/// The samples that are newer than any that `model` has seen. `samples` are oldest first.
std::span<const InferenceSample> unseen_by(const Model& model,
                                           std::span<const InferenceSample> samples);

/// Nothing if no sample has a timing.
std::optional<Scorecard> score(const Model& model, std::span<const InferenceSample> samples,
                               const HardwareCatalog& catalog);

/// Holds out the newest of the `samples` that `incumbent` has not seen, trains a challenger on the
/// rest, and compares the two. The trial has no rows if there are too few to judge by.
prediction::Trial hold_trial(const Model& incumbent, std::span<const InferenceSample> samples,
                             const HardwareCatalog& catalog, const std::stop_token& stop = {});

/// Trains on the oldest four fifths of `samples`, and scores the rest.
std::optional<Scorecard> backtest(std::span<const InferenceSample> samples,
                                  const HardwareCatalog& catalog);

}  // namespace fleetpulse::inference
