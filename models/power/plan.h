#pragma once

// The fewest moves of service racks that free the most power.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/power/balance.h"

namespace fleetpulse::power {

struct PlanBoard {
  std::string name;
  Draw draw;  ///< The load includes its movable racks.
  std::optional<std::int64_t> free_positions;
  double spike_watts = 0;   ///< How far its peak is above that load. Moves leave room for it.
  bool takes_racks = true;  ///< False where a rack would have to go on one of the boards below it.
};

struct MovableRack {
  std::string name;
  std::size_t board = 0;
  double watts = 0;
};

struct PlanProblem {
  std::vector<PlanBoard> boards;  ///< At least one.
  std::vector<MovableRack> racks;
  std::optional<std::size_t> max_moves;
  double min_gain_watts = 0;  ///< What a move must free, on average, to be worth making.
  std::optional<double> enough_raise_watts;  ///< A GPU raise beyond this is worth no move.
};

struct Move {
  std::size_t rack = 0;
  std::size_t to = 0;
  /// Counted from 1. The racks of one step trade positions or power, so all are switched off before
  /// any is switched on.
  std::size_t step = 0;
  Balance after;  ///< Once its whole step is done.
};

struct Plan {
  std::vector<Move> moves;
  std::vector<Draw> boards_after;
  Balance before;
  Balance after;
  /// What could be reached if racks could be split, with no limit on moves or positions.
  Balance bound;
  bool is_optimal = false;  ///< Whether every better plan was ruled out.
};

/// Relieves overloads first, then leaves the least power stranded, then makes the fewest moves. No
/// step takes a board past its positions or its limit, or adds to an overload. The work is bounded
/// by a count and not by a clock, so equal problems get equal plans.
Plan plan(const PlanProblem& problem);

}  // namespace fleetpulse::power
