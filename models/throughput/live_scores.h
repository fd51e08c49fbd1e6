#pragma once

#include <utility>
#include <vector>

#include "models/throughput/evaluation.h"

namespace fleetpulse::throughput {

/// How the latest finished attempts were predicted. Not thread-safe.
class LiveScores {
 public:
  explicit LiveScores(RecentMisses earlier = {}) : misses_(std::move(earlier)) {}

  /// The outcome of a revised attempt replaces its earlier one.
  void add(const Sample& attempt, const Evaluation& evaluation);

  const RecentMisses& misses() const { return misses_; }
  const IntervalScales& scales() const { return misses_.scales(); }

  Scorecard scorecard() const { return summarize(outcomes_); }

  /// Whether the latest hundred 80% intervals held fewer than half of their outcomes.
  bool has_drifted() const;

 private:
  std::vector<Key> attempts_;
  std::vector<Outcome> outcomes_;  ///< One for each attempt, oldest first.
  RecentMisses misses_;
};

}  // namespace fleetpulse::throughput
