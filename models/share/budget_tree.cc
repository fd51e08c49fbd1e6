#include "models/share/budget_tree.h"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>
#include <utility>

#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

Time start_of(const Budget& budget) {
  return budget.from.value_or(kDistantPast);
}

/// `a` and `a/b` for `a/b`. Stops before a part that is empty, is kDefaultTeam, or is too deep.
std::vector<std::string_view> prefixes_of(std::string_view path) {
  std::vector<std::string_view> prefixes;
  for (std::size_t begin = 0; begin < path.size() && prefixes.size() < kMaxDepth;) {
    const std::size_t end = std::min(path.find('/', begin), path.size());
    if (end == begin || path.substr(begin, end - begin) == kDefaultTeam) {
      break;
    }
    prefixes.push_back(path.substr(0, end));
    begin = end + 1;
  }
  return prefixes;
}

/// Finds a team whose descendants have more GPU-hours than it has. Returns the descendant's budget
/// that passes the limit, and the team's own.
std::optional<std::pair<Budget, Budget>> find_excess(const BudgetTree& tree, Time time) {
  constexpr double kRounding = 1 + 1e-9;
  std::vector<std::optional<TeamId>> funder(tree.size());  // The nearest ancestor with GPU-hours.
  std::vector<double> granted_gpus(tree.size());
  for (TeamId team{kRoot + 1}; team < tree.size(); ++team) {
    const std::optional<TeamId> above = funder[team] = funder[tree[team].parent];
    const Budget* const budget = tree.budget_at(team, time);
    if (budget == nullptr || !budget->gpu_hours) {
      continue;
    }
    funder[team] = team;
    if (above) {
      const Budget& parent = *tree.budget_at(*above, time);
      granted_gpus[*above] += steady_gpus(*budget);
      if (granted_gpus[*above] > steady_gpus(parent) * kRounding) {
        return std::pair{*budget, parent};
      }
    }
  }
  return std::nullopt;
}

std::optional<BudgetError> find_excess(std::span<const Budget> budgets,
                                       const std::string& cluster) {
  const BudgetTree tree{budgets, cluster};
  std::set<Time> dates;
  for (const Budget& budget : budgets) {
    if (budget.cluster.empty() || budget.cluster == cluster) {
      dates.insert(start_of(budget));
    }
  }
  for (const Time date : dates) {
    if (const auto excess = find_excess(tree, date)) {
      const auto& [child, parent] = *excess;
      // Blame the later of the two budgets, which may be a cut to the parent's.
      const Budget& culprit = start_of(parent) > start_of(child) ? parent : child;
      return BudgetError{
          static_cast<std::size_t>(std::ranges::find(budgets, culprit) - budgets.begin()),
          "gpu_hours",
          "gives the teams below \"" + parent.team + "\" more GPU-hours than it has, once \"" +
              child.team + "\" is counted" + (cluster.empty() ? "" : ", in " + cluster) +
              (date == kDistantPast ? "" : ", from " + format_time(date))};
    }
  }
  return std::nullopt;
}

}  // namespace

BudgetTree::BudgetTree(std::span<const Budget> budgets, std::string_view cluster,
                       double default_weight, const TeamDemands& seen)
    : default_weight_(default_weight) {
  for (const Budget& budget : budgets) {
    if (budget.cluster.empty() || budget.cluster == cluster) {
      const TeamId team = add_path(budget.team, start_of(budget));
      teams_[team].budgets.push_back(budget);
      has_budgets_ = true;
    }
  }
  if (!has_budgets_) {
    add_largest(seen);
  }
  for (TeamId team = kRoot, named{size()}; team < named; ++team) {
    std::ranges::sort(teams_[team].budgets, {}, [](const Budget& budget) {
      return std::pair{start_of(budget), !budget.cluster.empty()};
    });
    if (team == kRoot || !teams_[team].children.empty()) {
      const std::string above = team == kRoot ? "" : teams_[team].path + '/';
      const TeamId child = add_child(team, above + std::string{kDefaultTeam});
      teams_[child].from = teams_[team].from;
      teams_[team].default_child = child;
    }
  }
}

// A team counts with all the teams below it, so a parent is never left out before its children.
void BudgetTree::add_largest(const TeamDemands& seen) {
  std::map<std::string_view, double> rolled_up;
  for (const auto& [team, gpu_hours] : seen) {
    for (const std::string_view prefix : prefixes_of(team)) {
      rolled_up[prefix] += gpu_hours;
    }
  }
  std::vector<std::pair<std::string_view, double>> teams{rolled_up.begin(), rolled_up.end()};
  std::ranges::stable_sort(teams, std::greater{}, [](const auto& team) { return team.second; });
  teams_left_out_ = teams.size() - std::min(teams.size(), kMaxUnbudgetedTeams);
  teams.resize(teams.size() - teams_left_out_);
  for (const auto& [path, gpu_hours] : teams) {
    add_path(path, kDistantPast);
  }
}

TeamId BudgetTree::add_path(std::string_view path, Time from) {
  TeamId team = kRoot;
  for (const std::string_view prefix : prefixes_of(path)) {
    const auto [entry, is_new] = ids_.try_emplace(std::string{prefix}, size());
    team = is_new ? add_child(team, entry->first) : entry->second;
    teams_[team].from = std::min(teams_[team].from, from);
  }
  return team;
}

TeamId BudgetTree::add_child(TeamId parent, std::string path) {
  teams_[parent].children.emplace_back(size());
  teams_.push_back({.path = std::move(path), .parent = parent});
  return TeamId{size() - 1};
}

TeamId BudgetTree::place(std::string_view team, Time time) const {
  TeamId deepest = kRoot;
  for (const std::string_view prefix : prefixes_of(team)) {
    const auto found = ids_.find(prefix);
    if (found == ids_.end() || teams_[found->second].from > time) {
      break;
    }
    deepest = found->second;
  }
  return teams_[deepest].default_child.value_or(deepest);
}

const Budget* BudgetTree::budget_at(TeamId team, Time time) const {
  const std::vector<Budget>& budgets = teams_[team].budgets;
  const auto next = std::ranges::upper_bound(budgets, time, {}, start_of);
  return next == budgets.begin() ? nullptr : &*std::prev(next);
}

// A parent without a budget of its own weighs 1, unless all below it have GPU-hours, which add up.
std::vector<BudgetTree::Claim> BudgetTree::claims_at(Time time) const {
  std::vector<Claim> claims(size());
  std::vector<Claim> below(size());
  for (TeamId team{size() - 1}; team > kRoot; --team) {
    Claim& claim = claims[team];
    if (is_default(team)) {
      claim.weight = default_weight_;
    } else if (teams_[team].from <= time) {
      if (const Budget* const budget = budget_at(team, time)) {
        claim = {budget->weight.value_or(0), steady_gpus(*budget)};
      } else {
        claim = below[team].gpus > 0 && below[team].weight == 0 ? below[team] : Claim{.weight = 1};
      }
      below[teams_[team].parent].weight += claim.weight;
      below[teams_[team].parent].gpus += claim.gpus;
    }
  }
  return claims;
}

std::vector<double> BudgetTree::nominal_gpus(Time time, double gpus) const {
  const std::vector<Claim> claims = claims_at(time);
  std::vector<double> nominal(size());
  nominal[kRoot] = gpus;
  for (TeamId team = kRoot; team < size(); ++team) {
    Claim all;
    for (const TeamId child : teams_[team].children) {
      all.weight += claims[child].weight;
      all.gpus += claims[child].gpus;
    }
    const double promised = std::min(all.gpus, nominal[team]);
    for (const TeamId child : teams_[team].children) {
      if (claims[child].gpus > 0) {
        nominal[child] = promised * claims[child].gpus / all.gpus;
      } else if (claims[child].weight > 0) {
        nominal[child] = (nominal[team] - promised) * claims[child].weight / all.weight;
      }
    }
  }
  return nominal;
}

void BudgetTree::roll_up(std::span<double> values) const {
  for (TeamId team{size() - 1}; team > kRoot; --team) {
    values[teams_[team].parent] += values[team];
  }
}

std::optional<BudgetError> find_budget_error(std::span<const Budget> budgets) {
  std::set<std::tuple<std::string_view, std::string_view, Time>> given;
  std::set<std::string> clusters{""};
  for (std::size_t index = 0; index < budgets.size(); ++index) {
    const Budget& budget = budgets[index];
    if (const std::vector prefixes = prefixes_of(budget.team);
        prefixes.empty() || prefixes.back() != budget.team) {
      return BudgetError{index, "team",
                         "must be a path such as research/nlp, of up to " +
                             std::to_string(kMaxDepth) + " parts, none of them empty or " +
                             std::string{kDefaultTeam}};
    }
    if (!given.emplace(budget.team, budget.cluster, start_of(budget)).second) {
      return BudgetError{index, "team", "already has a budget for the same cluster and date"};
    }
    clusters.insert(budget.cluster);
  }
  for (const std::string& cluster : clusters) {
    if (std::optional flaw = find_excess(budgets, cluster)) {
      return flaw;
    }
  }
  return std::nullopt;
}

}  // namespace fleetpulse::share
