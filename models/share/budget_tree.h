#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/id.h"
#include "models/budgets.h"

namespace fleetpulse::share {

/// The last part of the path under which the teams without a budget are counted.
inline constexpr std::string_view kDefaultTeam = "(default)";
inline constexpr std::size_t kMaxDepth = 8;
/// Without budgets, the most teams that the tree holds, parents included.
inline constexpr std::size_t kMaxUnbudgetedTeams = 2000;

/// A position in a BudgetTree. Parents come before their children.
using TeamId = Id<struct TeamTag>;
inline constexpr TeamId kRoot{0};

/// The GPU-hours that each team asked for, by the name that its jobs give.
using TeamDemands = std::map<std::string, double, std::less<>>;

/// One cluster's budgets at every date. GPU time is counted at the leaves, so every team with
/// children also has a default child. That takes the team's own jobs, and those of any team below
/// it that has no budget.
class BudgetTree {
 public:
  struct Team {
    std::string path;  ///< Empty for the root.
    TeamId parent = kRoot;
    std::vector<TeamId> children;
    std::optional<TeamId> default_child;
    std::vector<Budget> budgets;  ///< By date. At one date, the cluster's own comes last.
    Time from = kDistantFuture;   ///< When it, or a team below it, first has a budget.
  };

  /// If no budget applies to `cluster`, the teams that were `seen` there weigh the same. Beyond
  /// kMaxUnbudgetedTeams, the smallest count under the defaults.
  BudgetTree(std::span<const Budget> budgets, std::string_view cluster, double default_weight = 1,
             const TeamDemands& seen = {});

  std::size_t size() const { return teams_.size(); }
  const Team& operator[](TeamId team) const { return teams_[team]; }
  bool has_budgets() const { return has_budgets_; }
  /// How many of the teams that were seen are not in the tree, because of kMaxUnbudgetedTeams.
  std::size_t teams_left_out() const { return teams_left_out_; }
  bool is_default(TeamId team) const { return teams_[teams_[team].parent].default_child == team; }

  /// The leaf that a job of `team` counts under at `time`.
  TeamId place(std::string_view team, Time time) const;

  /// The team's latest budget that has begun by `time`, or null.
  const Budget* budget_at(TeamId team, Time time) const;

  /// Each team's part of `gpus` while every team wants more. Budgets in GPU-hours are met first,
  /// and those with weights divide the rest.
  std::vector<double> nominal_gpus(Time time, double gpus) const;

  /// Adds each team's value to those of the teams above it.
  void roll_up(std::span<double> values) const;

 private:
  /// A team's claim among its siblings: either a weight or a number of GPUs.
  struct Claim {
    double weight = 0;
    double gpus = 0;
  };

  void add_largest(const TeamDemands& seen);
  TeamId add_path(std::string_view path, Time from);
  TeamId add_child(TeamId parent, std::string path);
  std::vector<Claim> claims_at(Time time) const;

  std::vector<Team> teams_{{.from = kDistantPast}};
  std::map<std::string, TeamId, std::less<>> ids_;
  double default_weight_;
  bool has_budgets_ = false;
  std::size_t teams_left_out_ = 0;
};

/// Why a list of budgets cannot be used.
struct BudgetError {
  std::size_t budget = 0;  ///< A position in the list.
  std::string_view key;
  std::string complaint;
};

/// Finds a malformed path, a budget given twice, or GPU-hours beyond a parent's at any date.
std::optional<BudgetError> find_budget_error(std::span<const Budget> budgets);

}  // namespace fleetpulse::share
