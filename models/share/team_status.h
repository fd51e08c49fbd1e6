#pragma once

#include <optional>
#include <vector>

#include "models/share/ledger.h"

namespace fleetpulse::share {

/// All that the queue's advice needs to know of a team's budget and past usage.
struct TeamStatus {
  double nominal_gpus = 0;  ///< Its share of the cluster while every team wants more.
  Balance decayed;
  bool has_spent_budget = false;  ///< It has used up its own GPU-hours for this period.
  /// True if the team or one above it has spent its GPU-hours, or if its decayed usage exceeds what
  /// it was owed. If the two are about equal, true if it now holds more than its fair share.
  bool is_over_budget = false;
};

/// A cluster's demand at one instant. The lists are in GPUs by team, and only leaves have values.
struct CurrentDemand {
  Time now;
  double gpus = 0;
  std::vector<double> held;
  std::vector<double> pending;
};

/// The result is indexed by TeamId.
std::vector<TeamStatus> team_statuses(const Ledger& ledger, CurrentDemand current);

/// How far a budget of GPU-hours has been drawn down.
struct Drawdown {
  TimeRange period;
  double spent_gpu_hours = 0;
  /// Projected from the rate of spending so far. Absent if the budget will outlast the period, and
  /// `now` once it is spent.
  std::optional<Time> runs_out;
};

/// Absent for a team whose budget at `now` is not in GPU-hours. Usage before `known_from` is
/// unknown, so the rate of spending leaves that time out.
std::optional<Drawdown> drawdown_of(const Ledger& ledger, TeamId team, Time known_from, Time now);

}  // namespace fleetpulse::share
