#pragma once

#include <cstddef>

namespace fleetpulse::state {

/// Bounds on what a store accumulates. events/limits.h has the bounds on one message, and
/// docs/limits.md lists both for users.
struct FleetLimits {
  std::size_t clusters = 1'000;
  /// Hardware, teams and boards count a name once for each cluster that uses it.
  std::size_t hardware = 10'000;
  std::size_t teams = 100'000;
  std::size_t boards = 100'000;

  /// An attempt on many nodes counts as several.
  std::size_t open_attempts_in_a_cluster = 250'000;
  std::size_t open_attempts = 500'000;
};

}  // namespace fleetpulse::state
