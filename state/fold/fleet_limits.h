#pragma once

#include <cstddef>

namespace fleetpulse::state {

/// Bounds on what a store accumulates, where events/limits.h has those on one message.
/// docs/limits.md lists them for users.
struct FleetLimits {
  std::size_t clusters = 1'000;
  /// These three count a name once for each cluster that uses it.
  std::size_t hardware = 10'000;
  std::size_t teams = 100'000;
  std::size_t boards = 100'000;

  /// An attempt on many nodes counts as several.
  std::size_t open_attempts_in_a_cluster = 250'000;
  std::size_t open_attempts = 500'000;
};

}  // namespace fleetpulse::state
