#include "daemon/config/site_tables.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <fstream>

#include "base/numbers.h"
#include "base/text.h"
#include "daemon/config/rack_file.h"
#include "events/limits.h"
#include "models/power/topology.h"
#include "models/share/budget_tree.h"

namespace fleetpulse::config {
namespace {

constexpr Bounds kUpToADay{0, to_seconds(kDay)};
constexpr Bounds kAnyLength{1, to_seconds(kMaxSpan)};
constexpr Bounds kWeights{0, 1e9};
constexpr Bounds kRatios{0, 1};
constexpr Bounds kGpuCounts{0, kMaxGpus};
constexpr Bounds kDerating{0.1, 1};
constexpr Bounds kGpuHourPrices{0.0001, 1e7};
constexpr double kLeastLimitWatts = 100;
constexpr double kGreatestLimitWatts = 1e9;
constexpr std::size_t kMaxBudgets = 5000;

void read_rules(Section& section, Rules& rules) {
  section.update("clock_skew_s", kUpToADay, rules.clock_skew);
  section.update("rank_window_s", kUpToADay, rules.rank_window);
  section.update("lost_end_gap_s", kAnyLength, rules.lost_end_gap);
  section.update("job_expiry_s", kAnyLength, rules.job_expiry);
  section.update("stall_excess_s", kUpToADay, rules.stall_excess);
  section.update("long_tail_s", kAnyLength, rules.long_tail);
  section.update("silence_limit_s", kAnyLength, rules.silence_limit);
  section.update("default_time_limit_s", kAnyLength, rules.default_time_limit);
  section.update("blame_before_progress_s", kUpToADay, rules.blame_before_progress);
  section.update("blame_without_progress_s", kUpToADay, rules.blame_without_progress);
  section.update("blame_after_stop_s", kUpToADay, rules.blame_after_stop);
  section.update("fault_repeat_gap_s", kUpToADay, rules.fault_repeat_gap);
  section.update("board_silence_s", kAnyLength, rules.board_silence);
  section.update("board_removal_s", kAnyLength, rules.board_removal);
  section.update("assumed_startup_s", kUpToADay, rules.assumed_startup);
  section.update("assumed_checkpoint_interval_s", kAnyLength, rules.assumed_checkpoint_interval);
  section.update("assumed_checkpoint_cost_s", kUpToADay, rules.assumed_checkpoint_cost);
  section.update("stall_factor", {1, 1000}, rules.stall_factor);
}

void read_xid(Section& section, Rules& rules) {
  const auto xid = parse_plain<std::uint32_t>(section.name());
  if (!xid) {
    section.fail("", "must be named by the Xid's number, as in [xids.79]");
  }
  const XidOverride xid_override{section.choice<FaultCategory>("category"),
                                 section.choice<Severity>("severity"),
                                 section.choice<RecoveryAction>("recovery_action")};
  if (!rules.xids.emplace(*xid, xid_override).second) {
    section.fail("", "is a second entry for Xid " + std::to_string(*xid));
  }
}

// The bounds leave room for any accelerator to come, and still catch a value in the wrong unit.
void read_hardware(Section& section, HardwareCatalog& catalog) {
  HardwareSpec spec{.cost_per_gpu_hour = section.number("cost_per_gpu_hour", kGpuHourPrices),
                    .memory_gb = section.number("memory_gb", {0.1, 1e6}),
                    .tflops = section.number("tflops", {0.01, 1e7}),
                    .bandwidth_gbs = section.number("bandwidth_gbs", {1, 1e8}),
                    .tdp_watts = section.number("tdp_watts", {1, 1e6}),
                    .aliases = section.texts("aliases")};
  try {
    catalog.add(section.name(), std::move(spec));
  } catch (const std::invalid_argument& clash) {
    section.fail("", std::string{"repeats a name: "} + clash.what());
  }
}

void read_price(Section& section, HardwareCatalog& catalog) {
  const std::string hardware = section.text("hardware").value_or("");
  const std::optional<double> price = section.number("cost_per_gpu_hour", kGpuHourPrices);
  const std::string cluster = section.text("cluster").value_or("");
  const Time from = section.time("from").value_or(kDistantPast);
  section.reject_unknown_keys();  // First, so that a misspelt key is not reported as missing.
  if (hardware.empty() || !price) {
    section.fail("", "needs both hardware and cost_per_gpu_hour");
  }
  if (!catalog.add_price(hardware, cluster, from, *price)) {
    section.fail("", "is a second price of " + quote(hardware) + " for the same cluster and date");
  }
}

void read_electricity(Section& section, Site& site) {
  const std::optional<double> price = section.number("cost_per_kwh", {0, 1e6});
  const std::optional<double> carbon = section.number("co2e_grams_per_kwh", {0, 5000});
  const std::string cluster = section.text("cluster").value_or("");
  const Time from = section.time("from").value_or(kDistantPast);
  section.reject_unknown_keys();  // First, so that a misspelt key is not reported as missing.
  if (!price && !carbon) {
    section.fail("", "needs cost_per_kwh, co2e_grams_per_kwh or both");
  }
  if ((price && !site.cost_per_kwh.add(cluster, from, *price)) ||
      (carbon && !site.co2e_grams_per_kwh.add(cluster, from, *carbon))) {
    section.fail("", "is a second entry for the same cluster and date");
  }
}

void read_currency(Section& top, Site& site) {
  const std::optional<std::string> code = top.text("currency");
  if (code && (code->size() != 3 || !std::ranges::all_of(*code, absl::ascii_isupper))) {
    top.fail("currency", "is " + quote(*code) + ", but must be three capitals, such as USD or EUR");
  }
  site.currency = code.value_or("");
}

void read_availability_credit(Section& section, ClusterSpec& cluster) {
  const std::optional<double> below = section.number("below", kRatios);
  const std::optional<double> ratio = section.number("credit_ratio", kRatios);
  section.reject_unknown_keys();  // First, so that a misspelt key is not reported as missing.
  if (!below || !ratio) {
    section.fail("", "needs both below and credit_ratio");
  }
  if (!cluster.availability_target || *below > *cluster.availability_target) {
    section.fail("below", "needs the cluster's availability_target, and may not be above it");
  }
  if (!cluster.availability_credits.emplace(*below, *ratio).second) {
    section.fail("below", "is that of another credit");
  }
}

BoardSpec read_board(Section& section) {
  const std::optional<std::string> parent = section.text("parent");
  return {.limit_watts = section.number("limit_watts", {1, kMaxWatts}),
          .gpus = section.number("gpus", kGpuCounts),
          .free_positions = section.whole_number("free_positions", {0, 1e6}),
          .derating = section.number("derating", kDerating),
          .parent = parent == "none" ? "" : parent};
}

void read_size(Section& section, ClusterSpec& cluster) {
  const std::optional<Time> from = section.time("from");
  const std::optional<double> gpus = section.number("gpus", kGpuCounts);
  section.reject_unknown_keys();  // First, so that a misspelt key is not reported as missing.
  if (!from || !gpus) {
    section.fail("", "needs both from and gpus");
  }
  if (!cluster.gpus) {
    section.fail("", "needs the cluster's own gpus too, which is its size before the first date");
  }
  if (!cluster.gpus_from.emplace(*from, *gpus).second) {
    section.fail("from", "is the date of another size");
  }
}

/// Catches a limit that was written in kilowatts or megawatts. Empty if the limit is plausible.
std::string why_limit_is_implausible(const BoardSpec& board, double installed_watts) {
  const double limit_watts = board.limit_watts.value_or(kGreatestLimitWatts);
  if (limit_watts < kLeastWattsPerGpu * board.gpus.value_or(0)) {
    return absl::StrCat("too little for its ", *board.gpus, " GPUs");
  }
  if (limit_watts * kMaxLoadOverLimit < installed_watts) {
    return absl::StrCat("far below its racks' ", static_cast<std::int64_t>(installed_watts), " W");
  }
  if (limit_watts < kLeastLimitWatts || limit_watts > kGreatestLimitWatts) {
    return "which is no switchboard's";
  }
  return "";
}

void read_cluster(Section& section, Config& config) {
  ClusterSpec& cluster = config.site.clusters[section.name()];
  cluster.gpus = section.number("gpus", kGpuCounts);
  section.listed_tables("sizes", [&](Section& size) { read_size(size, cluster); });
  cluster.hardware = config.site.hardware.canonical(section.text("hardware").value_or(""));
  cluster.availability_target = section.number("availability_target", kRatios);
  section.listed_tables("availability_credits",
                        [&](Section& credit) { read_availability_credit(credit, cluster); });
  cluster.slice_gpus = section.number("slice_gpus", {1, 1e6});
  section.update("mtbi_target_gpu_hours", {1, 1e12}, cluster.mtbi_target_gpu_hours);
  section.update("derating", kDerating, cluster.derating);
  const auto rack_file = section.path("racks");
  power::Hierarchy hierarchy;
  section.named_tables("boards", [&](Section& table) {
    const BoardSpec& board = cluster.boards[table.name()] = read_board(table);
    if (board.parent && !hierarchy.add(table.name(), {*board.parent})) {
      table.fail("parent", "is '" + *board.parent + "', which would make the board feed itself");
    }
  });
  section.reject_unknown_keys();  // First, or a misspelt key would show as errors in the racks.

  if (rack_file) {
    if (std::filesystem::is_directory(*rack_file) || !std::ifstream{*rack_file}) {
      section.fail("racks", "names " + rack_file->string() + ", which cannot be read");
    }
    config.rack_files[section.name()] = *rack_file;
    cluster.racks = read_rack_file(*rack_file, cluster.boards, config.full_node_names);
  }
  auto installed = power::installed_by_board(cluster.racks, hierarchy);
  for (const auto& [name, racks] : installed) {
    BoardSpec& board = cluster.boards[name];
    board.gpus = board.gpus ? board.gpus : racks.gpus;
  }
  section.named_tables("boards", [&](Section& table) {
    read_board(table);  // Asks for the keys again, or they would count as unknown.
    const BoardSpec& board = cluster.boards.at(table.name());
    if (const auto why = why_limit_is_implausible(board, installed[table.name()].watts);
        !why.empty()) {
      table.fail("limit_watts", absl::StrCat("is ", *board.limit_watts, ", ", why,
                                             "; the unit is watts, so 3 MW is 3_000_000"));
    }
  });
}

Budget read_budget(Section& section) {
  const auto period = section.choice<BudgetPeriod>("period");
  Budget budget{.team = section.text("team").value_or(""),
                .cluster = section.text("cluster").value_or(""),
                .weight = section.number("weight", kWeights),
                .gpu_hours = section.number("gpu_hours", {0, 1e12}),
                .period = period.value_or(BudgetPeriod{}),
                .from = section.time("from")};
  section.reject_unknown_keys();  // First, so that a misspelt key is not reported as missing.
  if (budget.team.empty()) {
    section.fail("team", "is missing");
  }
  if (budget.weight.has_value() == budget.gpu_hours.has_value() ||
      budget.gpu_hours.has_value() != period.has_value()) {
    section.fail("", "needs either weight, or gpu_hours and period, for " + quote(budget.team));
  }
  return budget;
}

void read_share(Section& section, Site& site) {
  constexpr double kYearSeconds = to_seconds(365 * kDay);
  ShareSettings& settings = site.share;
  section.update("default_weight", kWeights, settings.default_weight);
  settings.reference_hardware = section.text("reference_hardware").value_or("");
  settings.priorities = section.texts("priorities");
  section.update("half_life_s", {to_seconds(kHour), kYearSeconds}, settings.half_life);
  section.update("max_min_runtime_s", {0, kYearSeconds}, settings.max_min_runtime);
  section.update("max_wait_s", {to_seconds(kMinute), kYearSeconds}, settings.max_wait);
  section.update("debug_max_gpus", {0, 1e7}, settings.debug_max_gpus);
  section.update("debug_max_runtime_s", {0, kYearSeconds}, settings.debug_max_runtime);
  section.update("debug_lane_ratio", kRatios, settings.debug_lane_ratio);
  section.update("squat_after_s", {to_seconds(kMinute), kYearSeconds}, settings.squat_after);
  section.update("squat_gpu_util", kRatios, settings.squat_gpu_util);

  if (const std::string& name = settings.reference_hardware; !name.empty()) {
    if (!site.hardware.price_at(name, "", kDistantFuture)) {
      section.fail("reference_hardware", "is " + quote(name) +
                                             ", which needs a cost_per_gpu_hour above 0 in its "
                                             "[hardware] table or in [[prices]]");
    }
  }
}

void read_budgets(Section& top, std::vector<Budget>& budgets) {
  top.listed_tables("budgets", [&](Section& section) {
    if (budgets.size() == kMaxBudgets) {
      section.fail("", "has more than " + std::to_string(kMaxBudgets) + " entries");
    }
    budgets.push_back(read_budget(section));
  });
  if (const std::optional<share::BudgetError> flaw = share::find_budget_error(budgets)) {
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

}  // namespace

void read_site_tables(Section& top, Config& config) {
  Site& site = config.site;
  top.table("rules", [&](Section& section) { read_rules(section, site.rules); });
  top.named_tables("xids", [&](Section& section) { read_xid(section, site.rules); });
  top.named_tables("hardware", [&](Section& section) { read_hardware(section, site.hardware); });
  top.listed_tables("prices", [&](Section& section) { read_price(section, site.hardware); });
  top.listed_tables("electricity", [&](Section& section) { read_electricity(section, site); });
  read_currency(top, site);
  top.named_tables("clusters", [&](Section& section) { read_cluster(section, config); });
  top.named_tables("classes", [&](Section& section) {
    if (const auto target = section.number("goodput_target", kRatios)) {
      site.goodput_targets[section.name()] = *target;
    }
  });
  top.table("share", [&](Section& section) { read_share(section, site); });
  read_budgets(top, site.budgets);
}

}  // namespace fleetpulse::config
