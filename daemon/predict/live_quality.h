#pragma once

#include <cstddef>
#include <vector>

#include "models/throughput/sample.h"
#include "models/throughput/scorecard.h"
#include "models/throughput/setup.h"

namespace fleetpulse::predict {

/// How the latest finished attempts were predicted. Not thread-safe.
class LiveQuality {
 public:
  static constexpr std::size_t kAttempts = 1000;

  /// The outcome of a revised attempt replaces its earlier one.
  void add(const throughput::Sample& attempt, const throughput::Outcome& outcome);

  throughput::Scorecard scorecard() const { return throughput::summarize(outcomes_); }

  /// Whether the latest hundred 80% intervals held fewer than half of their outcomes.
  bool has_drifted() const;

 private:
  std::vector<throughput::Key> attempts_;
  std::vector<throughput::Outcome> outcomes_;  ///< One for each attempt, oldest first.
};

}  // namespace fleetpulse::predict
