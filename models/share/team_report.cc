#include "models/share/team_report.h"

#include <algorithm>

#include "models/hardware.h"
#include "models/share/priority.h"

namespace fleetpulse::share {

void TeamFigures::add_attempt(const Descriptors& job, const AttemptUse& use) {
  if (use.wait_s) {
    waits_s[from_name<Kind>(job.kind).value_or(Kind::kOther)].push_back(*use.wait_s);
  }
  if (!job.priority.empty()) {
    gpu_hours_by_priority[job.priority] += use.gpu_hours;
  }
  squatting += use.squatting;
}

std::optional<Time> TeamFigures::runs_out() const {
  std::optional<Time> first;
  for (const BudgetStatus& each : budgets) {
    if (each.drawdown && each.drawdown->runs_out) {
      first = std::min(first.value_or(kDistantFuture), *each.drawdown->runs_out);
    }
  }
  return first;
}

std::vector<std::string> TeamFigures::largest_members() const {
  constexpr std::size_t kMaxMembers = 20;
  std::vector<std::string> largest;
  std::ranges::copy(members | std::views::keys, std::back_inserter(largest));
  std::ranges::stable_sort(largest, std::greater{},
                           [&](const std::string& team) { return members.at(team); });
  largest.resize(std::min(largest.size(), kMaxMembers));
  return largest;
}

bool TreeOrder::operator()(const std::string& one, const std::string& other) const {
  const auto rank = [](char letter) {
    return letter == '/' ? -1 : static_cast<unsigned char>(letter);
  };
  return std::ranges::lexicographical_compare(one, other, {}, rank, rank);
}

void TeamReport::add_balances(const BudgetTree& tree, std::span<const Balance> totals) {
  for (TeamId team = kRoot; team < tree.size(); ++team) {
    const Balance& its = totals[team];
    if (tree[team].children.empty() && its.asked > 0) {
      add(tree, team, [&](TeamFigures& figures) {
        figures.balance += its;
        figures.delivered_gpu_hours += std::min(its.owed, its.received);
      });
    }
  }
}

void TeamReport::add_budgets(const std::string& cluster, const Ledger& ledger, Time known_from,
                             Time now) {
  const BudgetTree& tree = ledger.tree();
  for (TeamId team = kRoot; team < tree.size(); ++team) {
    if (const Budget* const budget = tree.budget_at(team, now)) {
      add(tree, team, [](TeamFigures&) {});  // Lists its ancestors too.
      teams_[tree[team].path].budgets.push_back(
          {cluster, *budget, drawdown_of(ledger, team, known_from, now)});
    }
  }
}

void TeamReport::add_members(const BudgetTree& tree, const TeamDemands& teams, Time now) {
  for (const auto& [team, gpu_hours] : teams) {
    const TeamId leaf = tree.place(team, now);
    const auto listed = teams_.find(tree[leaf].path);
    if (tree.is_default(leaf) && !team.empty() && listed != teams_.end()) {
      listed->second.members[team] += gpu_hours;
    }
  }
}

void TeamReport::add_attempt(const BudgetTree& tree, TeamId leaf, const Descriptors& job,
                             const AttemptUse& use) {
  add(tree, leaf, [&](TeamFigures& team) { team.add_attempt(job, use); });
}

void TeamReport::add_attempts(const BudgetTree& tree, TeamId leaf, const TeamFigures& attempts) {
  const auto append = [](std::vector<double>& waits_s, const std::vector<double>& more) {
    waits_s.insert(waits_s.end(), more.begin(), more.end());
  };
  add(tree, leaf, [&](TeamFigures& team) {
    for (const Kind kind : all_values<Kind>()) {
      append(team.waits_s[kind], attempts.waits_s[kind]);
    }
    append(team.unstarted_waits_s, attempts.unstarted_waits_s);
    for (const auto& [priority, gpu_hours] : attempts.gpu_hours_by_priority) {
      team.gpu_hours_by_priority[priority] += gpu_hours;
    }
    team.squatting += attempts.squatting;
  });
}

void TeamReport::add(const BudgetTree& tree, TeamId leaf,
                     const std::function<void(TeamFigures&)>& change) {
  for (TeamId team = leaf; team != kRoot; team = tree[team].parent) {
    change(teams_[tree[team].path]);
  }
  change(teams_.begin()->second);
}

std::vector<std::string> TeamReport::ranked_teams() const {
  std::vector<std::string> paths;
  std::ranges::copy(teams_below_root() | std::views::keys, std::back_inserter(paths));
  std::ranges::stable_sort(paths, std::greater{}, [&](const std::string& path) {
    const TeamFigures& team = teams_.at(path);
    return std::pair{std::max(team.balance.owed, team.balance.received), !team.budgets.empty()};
  });
  return paths;
}

std::optional<std::string> TeamReport::top_priority(const ShareSettings& settings) const {
  std::vector<std::string> seen;
  std::ranges::copy(total().gpu_hours_by_priority | std::views::keys, std::back_inserter(seen));
  return share::top_priority(seen, settings);
}

std::optional<double> priority_ratio(const TeamFigures& team,
                                     const std::optional<std::string>& top) {
  if (!top) {
    return std::nullopt;
  }
  double at_top = 0;
  double all = 0;
  for (const auto& [priority, gpu_hours] : team.gpu_hours_by_priority) {
    at_top += fold_case(priority) == fold_case(*top) ? gpu_hours : 0;
    all += gpu_hours;
  }
  return ratio(at_top, all);
}

}  // namespace fleetpulse::share
