#pragma once

#include <optional>
#include <vector>

#include "models/share/ledger.h"

namespace fleetpulse::share {

/// Where a team stands now: all that the queue's advice needs to know of the past.
struct Standing {
  double nominal_gpus = 0;  ///< Its weight among its siblings.
  Balance decayed;
  bool has_spent_budget = false;  ///< Its own GPU-hours for this period.
  /// It, or a team above it, has spent its GPU-hours; or it has lately received more than it was
  /// owed; or it is even, and holds more than the present demand leaves it.
  bool is_over_budget = false;
};

/// A cluster at one instant. The lists are in GPUs by team, at the leaves alone.
struct Present {
  Time now;
  double gpus = 0;
  std::vector<double> held;
  std::vector<double> awaited;
};

/// By team.
std::vector<Standing> standings_of(const Ledger& ledger, Present present);

/// How far a budget of GPU-hours has been drawn down.
struct Drawdown {
  TimeRange period;
  double spent_gpu_hours = 0;
  /// At the pace of the period so far. Absent if it will outlast the period. It is `now` once the
  /// budget is spent.
  std::optional<Time> runs_out;
};

/// Absent for a team whose budget at `now` is not in GPU-hours. Nothing is known from before
/// `known_from`, so the pace leaves that time out.
std::optional<Drawdown> drawdown_of(const Ledger& ledger, TeamId team, Time known_from, Time now);

}  // namespace fleetpulse::share
