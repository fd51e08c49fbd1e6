#include "base/text.h"
#include "daemon/config/tables.h"
#include "models/share/budget_tree.h"

namespace fleetpulse::config {
namespace {

constexpr std::size_t kMaxBudgets = 5000;
constexpr Bounds kWeights{0, 1e9};
constexpr Bounds kRatios{0, 1};

Budget read_budget(Section& section) {
  const auto period = section.choice<BudgetPeriod>("period");
  Budget budget{.team = section.text("team").value_or(""),
                .cluster = section.text("cluster").value_or(""),
                .weight = section.number("weight", kWeights),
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

void read_settings(Section& section, Site& site) {
  const auto number = [&](std::string_view key, Bounds bounds, double& into) {
    into = section.number(key, bounds).value_or(into);
  };
  const auto duration = [&](std::string_view key, Duration least, Duration& into) {
    const auto seconds = section.number(key, {to_seconds(least), to_seconds(365 * kDay)});
    into = seconds ? from_seconds(*seconds) : into;
  };
  ShareSettings& settings = site.share;
  number("default_weight", kWeights, settings.default_weight);
  settings.reference_hardware = section.text("reference_hardware").value_or("");
  settings.priorities = section.texts("priorities");
  duration("half_life_s", kHour, settings.half_life);
  duration("max_min_runtime_s", Duration::zero(), settings.max_min_runtime);
  duration("max_wait_s", kMinute, settings.max_wait);
  number("debug_max_gpus", {0, 1e7}, settings.debug_max_gpus);
  duration("debug_max_runtime_s", Duration::zero(), settings.debug_max_runtime);
  number("debug_lane_ratio", kRatios, settings.debug_lane_ratio);
  duration("squat_after_s", kMinute, settings.squat_after);
  number("squat_gpu_util", kRatios, settings.squat_gpu_util);

  if (const std::string& name = settings.reference_hardware; !name.empty()) {
    const HardwareSpec* const spec = site.hardware.find(name);
    if (spec == nullptr || spec->cost_per_gpu_hour <= 0.) {
      section.fail("reference_hardware", "is " + quote(name) +
                                             ", which needs a cost_per_gpu_hour above 0 in its "
                                             "[hardware] table");
    }
  }
}

}  // namespace

void read_budgets(Section& top, Config& config) {
  top.table("share", [&](Section& section) { read_settings(section, config.site); });

  std::vector<Budget>& budgets = config.site.budgets;
  top.listed_tables("budgets", [&](Section& section) {
    if (budgets.size() == kMaxBudgets) {
      section.fail("", "has more than " + std::to_string(kMaxBudgets) + " entries");
    }
    budgets.push_back(read_budget(section));
  });
  if (const std::optional<share::Flaw> flaw = share::find_flaw(budgets)) {
    // A flaw shows only in the whole tree, so its line is found by going through the list again.
    std::size_t index = 0;
    top.listed_tables("budgets", [&](Section& section) {
      if (index++ == flaw->budget) {
        section.fail(flaw->key, flaw->complaint);
      }
      read_budget(section);
    });
  }
}

}  // namespace fleetpulse::config
