#include "connectors/formats/text.h"
#include "daemon/config/tables.h"

namespace fleetpulse::config {
namespace {

using formats::quote;

Budget read_budget(Section& section) {
  const auto period = section.choice<BudgetPeriod>("period");
  Budget budget{.team = section.text("team").value_or(""),
                .cluster = section.text("cluster").value_or(""),
                .weight = section.number("weight", {0, 1e9}),
                .gpu_hours = section.number("gpu_hours", {0, 1e12}),
                .period = period.value_or(BudgetPeriod{}),
                .from = section.time("from")};
  section.reject_unknown_keys();  // A misspelt key is the better explanation of a missing one.
  if (budget.team.empty()) {
    section.fail("team", "is missing");
  }
  if (budget.weight.has_value() == budget.gpu_hours.has_value() ||
      budget.gpu_hours.has_value() != period.has_value()) {
    section.fail("", "needs either weight, or gpu_hours and period, for " + quote(budget.team));
  }
  return budget;
}

}  // namespace

void read_budgets(Section& top, Config& config) {
  top.listed_tables("budgets",
                    [&](Section& section) { config.site.budgets.push_back(read_budget(section)); });
}

}  // namespace fleetpulse::config
