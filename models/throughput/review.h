#pragma once

#include <span>
#include <vector>

#include "models/throughput/advice.h"
#include "models/throughput/scorecard.h"

namespace fleetpulse::throughput {

/// What a router would have been told about an attempt, and how that turned out.
struct Review {
  /// For the hardware that it ran on, which is candidate 0, and for every priced type that the
  /// model has seen.
  Advice advice;
  Outcome outcome;  ///< Without a regret.

  const Option& as_it_ran() const;
};

/// Asks about `attempt` as of its submission. `runs` are its workload's, oldest first; those that
/// were not known by then are ignored. `model` must not have learned from the attempt.
Review review(const Sample& attempt, const Model& model, std::vector<Run> runs,
              const HardwareCatalog& catalog);

}  // namespace fleetpulse::throughput
