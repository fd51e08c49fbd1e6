#include "models/share/team_status.h"

#include <algorithm>

#include "models/share/period.h"

namespace fleetpulse::share {
namespace {

/// Whether `value` is over `bound` by more than 1%. Less is not worth a preemption.
bool exceeds(double value, double bound) {
  return value > bound * 1.01 + 1e-9;
}

}  // namespace

std::vector<TeamStatus> team_statuses(const Ledger& ledger, CurrentDemand current) {
  const BudgetTree& tree = ledger.tree();
  tree.roll_up(current.held);
  tree.roll_up(current.pending);
  std::vector<double> demand(tree.size());
  std::ranges::transform(current.held, current.pending, demand.begin(), std::plus{});
  const std::vector<double> nominal = tree.nominal_gpus(current.now, current.gpus);
  const std::vector<double> due = divide(tree, nominal, demand, current.gpus);

  std::vector<TeamStatus> statuses(tree.size());
  std::vector<bool> is_under_spent_budget(tree.size());
  for (TeamId team = kRoot; team < tree.size(); ++team) {
    const Budget* const budget = tree.budget_at(team, current.now);
    TeamStatus& status = statuses[team];
    status = {.nominal_gpus = nominal[team], .decayed = ledger.decayed(team, current.now)};
    status.has_spent_budget = budget != nullptr && budget->gpu_hours &&
                              ledger.spent(team, budget->period, current.now) >= *budget->gpu_hours;
    is_under_spent_budget[team] =
        status.has_spent_budget || is_under_spent_budget[tree[team].parent];
    const auto& [asked, owed, received] = status.decayed;
    status.is_over_budget = is_under_spent_budget[team] || exceeds(received, owed) ||
                            (!exceeds(owed, received) && exceeds(current.held[team], due[team]));
  }
  return statuses;
}

std::optional<Drawdown> drawdown_of(const Ledger& ledger, TeamId team, Time known_from, Time now) {
  const Budget* const budget = ledger.tree().budget_at(team, now);
  if (budget == nullptr || !budget->gpu_hours) {
    return std::nullopt;
  }
  Drawdown drawdown{period_around(now, budget->period, ledger.time_zone()),
                    ledger.spent(team, budget->period, now)};
  const double left = *budget->gpu_hours - drawdown.spent_gpu_hours;
  const double elapsed_s = to_seconds(now - std::max(drawdown.period.from, known_from));
  if (left <= 0) {
    drawdown.runs_out = now;
  } else if (drawdown.spent_gpu_hours > 0) {
    const double lasts_s = elapsed_s * left / drawdown.spent_gpu_hours;
    if (lasts_s < to_seconds(drawdown.period.to - now)) {
      drawdown.runs_out = now + from_seconds(lasts_s);
    }
  }
  return drawdown;
}

}  // namespace fleetpulse::share
