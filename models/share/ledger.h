#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/share/budget_tree.h"

namespace fleetpulse::share {

/// Absent unless `whole` is positive.
inline std::optional<double> ratio(double part, double whole) {
  return whole > 0 ? std::optional{part / whole} : std::nullopt;
}

/// Divides `supply` down the tree in proportion to `weights`. No team gets more than its `demand`,
/// which is rolled up, and what one leaves goes to its siblings before anyone else. Teams without
/// weight share equally what their siblings all leave.
std::vector<double> divide(const BudgetTree& tree, std::span<const double> weights,
                           std::span<const double> demand, double supply);

/// A cluster's usage in one clock hour, or part of one. The lists are in GPU-hours by team, and
/// only leaves have values.
struct Hour {
  TimeRange span;
  double capacity_gpu_hours = 0;
  std::vector<double> received;
  std::vector<double> waited;
};

/// In GPU-hours.
struct Balance {
  double asked = 0;  ///< Running or waiting.
  double owed = 0;
  double received = 0;

  Balance& operator+=(const Balance& other);
  Balance operator*(double factor) const;
};

/// What each team was owed and received, hour by hour. The tree must outlive it.
class Ledger {
 public:
  /// Budgets' periods are those of `time_zone`.
  Ledger(const BudgetTree& tree, Duration half_life, std::string time_zone = "UTC");

  /// Hours come in order.
  void add(Hour hour);

  const BudgetTree& tree() const { return *tree_; }
  const std::string& time_zone() const { return time_zone_; }
  /// Indexed by TeamId.
  const std::vector<Balance>& totals() const { return totals_; }
  /// The team's totals, with each hour counting half as much for each half-life before `now`.
  Balance decayed(TeamId team, Time now) const;
  /// What the team has received in the calendar period that holds `now`.
  double spent(TeamId team, BudgetPeriod period, Time now) const;

 private:
  struct Account {
    Balance decayed;
    EnumMap<BudgetPeriod, double> spent;
  };

  double decay_until(Time time) const;
  void begin_periods(Time time);

  const BudgetTree* tree_;
  Duration half_life_;
  std::string time_zone_;
  Time added_until_ = kDistantPast;
  EnumMap<BudgetPeriod, Time> period_ends_;
  std::vector<Balance> totals_;
  std::vector<Account> accounts_;
};

}  // namespace fleetpulse::share
