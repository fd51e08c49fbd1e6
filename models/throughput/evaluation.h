#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "models/prediction/trial.h"
#include "models/throughput/advice.h"
#include "models/throughput/scorecard.h"

namespace fleetpulse::throughput {

/// What a look-up at an attempt's submission would have said, and how the attempt turned out.
struct Evaluation {
  /// Candidate 0 is the hardware that the attempt ran on. The others are the priced types that the
  /// model has seen.
  Advice advice;
  Outcome outcome;           ///< Without a regret.
  std::optional<Miss> miss;  ///< Absent unless the attempt had a rate and a prediction.

  const Option& as_it_ran() const;
};

/// Predicts `attempt` as of its submission. `runs` are its workload's, oldest first; those that
/// ended later are ignored. `model` must not have learned from the attempt.
Evaluation evaluate(const Sample& attempt, const Model& model, std::vector<Run> runs,
                    const HardwareCatalog& catalog, const IntervalScales& scales = {});

/// The relative error in predicting `run`, which has a rate, from its workload's earlier `runs`.
double relative_error(const Model& model, const Run& run, std::span<const Run> runs);

/// Holds out the newest of the `samples` that `incumbent` has not seen, trains a challenger on the
/// rest, and compares the two. The trial has no rows if there are too few to judge by.
prediction::Trial hold_trial(const Model& incumbent, std::span<const Sample> samples,
                             const HardwareCatalog& catalog, const std::stop_token& stop = {});

}  // namespace fleetpulse::throughput
