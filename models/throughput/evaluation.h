#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "models/throughput/model.h"
#include "models/throughput/scorecard.h"

namespace fleetpulse::throughput {

/// A prediction beside what then happened. Errors are logs of predicted over actual.
struct Outcome {
  std::optional<double> error;  ///< Nothing if there was no prediction.
  std::optional<double> lookup_table_error;
  bool in_interval = false;
  Situation situation{};
};

/// Predicts `run` from those of its workload's `runs` that came before it, less its own running
/// rate.
Outcome score(const Model& model, const Run& run, std::span<const Run> runs);

/// Nothing for no outcomes.
std::optional<Scorecard> summarize(std::span<const Outcome> outcomes);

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
