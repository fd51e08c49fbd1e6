#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "events/descriptors.h"
#include "models/share/squatting.h"
#include "models/share/team_status.h"

namespace fleetpulse::share {

enum class Kind : std::uint8_t { kBatch, kInteractive, kDebug, kOther };

}  // namespace fleetpulse::share

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::share::Kind> =
    names("batch", "interactive", "debug", "other");

namespace fleetpulse::share {

struct BudgetStatus {
  std::string cluster;
  Budget budget;
  std::optional<Drawdown> drawdown;
};

/// One team's figures, with those of the teams below it.
struct TeamFigures {
  Balance balance;
  /// What was owed and reached the teams owed it: one team's surplus does not make up for another's
  /// shortfall.
  double delivered_gpu_hours = 0;
  std::vector<BudgetStatus> budgets;  ///< One for each cluster where it has one.
  TeamDemands members;                ///< For a default, the teams that it stands for.
  EnumMap<Kind, std::vector<double>> waits_s;
  std::vector<double> unstarted_waits_s;  ///< Of the jobs that left the queue without starting.
  std::map<std::string, double> gpu_hours_by_priority;
  Squatting squatting;

  void add_attempt(const Descriptors& job, const AttemptUse& use);

  /// Both ratios are absent where nothing was owed.
  std::optional<double> received_ratio() const { return ratio(balance.received, balance.owed); }
  std::optional<double> delivered_ratio() const { return ratio(delivered_gpu_hours, balance.owed); }
  /// When the first of its budgets will be spent, if within that budget's period.
  std::optional<Time> runs_out() const;
  /// The names of up to 20 `members`, largest first.
  std::vector<std::string> largest_members() const;
};

/// Orders paths so that each team comes just before the teams below it.
struct TreeOrder {
  bool operator()(const std::string& one, const std::string& other) const;
};

/// The figures of one or more clusters' teams, by path. The root's path is empty.
class TeamReport {
 public:
  /// Takes one cluster's `totals` by team. Teams that asked for nothing are left out.
  void add_balances(const BudgetTree& tree, std::span<const Balance> totals);
  void add_budgets(const std::string& cluster, const Ledger& ledger, Time known_from, Time now);
  void add_members(const BudgetTree& tree, const TeamDemands& teams, Time now);
  /// These two count toward `leaf` and every team above it.
  void add_attempt(const BudgetTree& tree, TeamId leaf, const Descriptors& job,
                   const AttemptUse& use);
  /// Takes the waits, priorities and squatting of `attempts`.
  void add_attempts(const BudgetTree& tree, TeamId leaf, const TeamFigures& attempts);

  const std::map<std::string, TeamFigures, TreeOrder>& teams() const { return teams_; }
  auto teams_below_root() const {
    return std::ranges::subrange{std::next(teams_.begin()), teams_.end()};
  }
  const TeamFigures& total() const { return teams_.begin()->second; }

  /// The paths of the teams that were owed or received most come first. Ties go to a team with a
  /// budget.
  std::vector<std::string> ranked_teams() const;
  std::optional<std::string> top_priority(const ShareSettings& settings) const;

 private:
  /// Applies `change` to the figures of `leaf` and of every team above it.
  void add(const BudgetTree& tree, TeamId leaf, const std::function<void(TeamFigures&)>& change);

  std::map<std::string, TeamFigures, TreeOrder> teams_{{"", {}}};
};

/// The share of the GPU-hours with a stated priority that were run at `top`.
std::optional<double> priority_ratio(const TeamFigures& team,
                                     const std::optional<std::string>& top);

}  // namespace fleetpulse::share
