#include <algorithm>

#include "answers/metrics/label_limits.h"
#include "answers/metrics/subjects.h"
#include "answers/share/share.h"
#include "base/statistics.h"
#include "models/reliability/statistics.h"

namespace fleetpulse::metrics {
namespace {

using share::TeamFigures;
using state::Snapshot;

/// Figures that take reading every attempt are exported for this window only.
constexpr std::size_t kDayWindow = 1;
static_assert(answers::kWindows[kDayWindow].length == kDay);

constexpr Metric kOwed{"share_owed_gpu_seconds", "GPU time that the team was owed."};
constexpr Metric kReceived{"share_received_gpu_seconds", "GPU time that the team received."};
constexpr Metric kReceivedRatio{"share_received_ratio", "What it received over what it was owed."};
constexpr Metric kOmitted{"share_teams_omitted", "Teams that are past the limit of a scrape."};
constexpr Metric kUnderstated{"share_demand_understated",
                              "1 if jobs ran and none was seen to wait."};
constexpr Metric kDelivered{"cluster_share_delivered_ratio",
                            "Share of the GPU time owed that reached the teams owed it."};
constexpr Metric kUtilization{"cluster_utilization_ratio",
                              "Share of the GPU time in service that was allocated."};
constexpr Metric kWeight{"budget_weight", "The team's weight among its siblings."};
constexpr Metric kBudget{"budget_gpu_seconds", "The team's GPU time for each period."};
constexpr Metric kSpent{"budget_spent_gpu_seconds", "What it has received in this period."};
constexpr Metric kRunsOut{"budget_runs_out_timestamp_seconds",
                          "When the budget will be spent, if that is within this period."};
constexpr Metric kWaitP50{"queue_wait_p50_seconds", "The median wait of the team's attempts."};
constexpr Metric kWaitP90{"queue_wait_p90_seconds", "Its 90th percentile."};
constexpr Metric kClusterWaitP50{"cluster_queue_wait_p50_seconds", "The median wait of attempts."};
constexpr Metric kClusterWaitP90{"cluster_queue_wait_p90_seconds", "Its 90th percentile."};
constexpr Metric kTopPriority{"top_priority_ratio",
                              "Share of the team's GPU time that was asked for at top priority."};
constexpr Metric kSquatted{"squatted_gpu_seconds", "GPU time that the team's idle jobs wasted."};
constexpr Metric kSquatting{"squatting_gpus", "GPUs that its idle jobs hold now."};

using Reports = std::array<answers::ShareReport, answers::kWindows.size()>;

Reports reports_of(const Snapshot& snapshot, const std::string& cluster) {
  const answers::ShareReader reader{snapshot, cluster,
                                    range_of(answers::kWindows.back(), snapshot.now)};
  Reports reports;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    reader.add_hours(range_of(answers::kWindows[index], snapshot.now), reports[index]);
  }
  reader.add_attempts(range_of(answers::kWindows[kDayWindow], snapshot.now), reports[kDayWindow]);
  return reports;
}

void add_waits(const Metric& p50, const Metric& p90, const Labels& labels, const TeamFigures& team,
               Families& families) {
  const auto add = [&](std::string_view kind, const std::vector<double>& waits_s) {
    families.add(p50, labels.with("kind", kind), percentile(waits_s, 0.5));
    families.add(p90, labels.with("kind", kind), percentile(waits_s, 0.9));
  };
  for (const share::Kind kind : all_values<share::Kind>()) {
    add(name_of(kind), team.waits_s[kind]);
  }
  add("never_started", team.unstarted_waits_s);
}

void add_day(const Labels& labels, const TeamFigures& team, const std::optional<std::string>& top,
             Families& families) {
  const Labels day = labels.with("window", answers::kWindows[kDayWindow].name);
  add_waits(kWaitP50, kWaitP90, day, team, families);
  families.add(kTopPriority, day, share::priority_ratio(team, top));
  if (team.squatting.judged_gpu_hours > 0) {
    families.add(kSquatted, day, team.squatting.wasted_gpu_hours * kSecondsPerHour);
    families.add(kSquatting, labels, team.squatting.gpus_now);
  }
  for (const auto& [cluster, budget, drawdown] : team.budgets) {
    families.add(kWeight, labels, budget.weight);
    if (drawdown) {
      families.add(kBudget, labels, *budget.gpu_hours * kSecondsPerHour);
      families.add(kSpent, labels, drawdown->spent_gpu_hours * kSecondsPerHour);
      families.add_time(kRunsOut, labels, drawdown->runs_out);
    }
  }
}

void add_team(const Labels& cluster, const std::string& path, const Reports& reports,
              const std::optional<std::string>& top, Families& families) {
  const Labels labels =
      cluster.with("team", path).with("depth", std::to_string(std::ranges::count(path, '/') + 1));
  for (std::size_t index = 0; index < reports.size(); ++index) {
    const auto& teams = reports[index].by_team.teams();
    if (const auto found = teams.find(path); found != teams.end()) {
      const TeamFigures& team = found->second;
      const Labels window = labels.with("window", answers::kWindows[index].name);
      families.add(kOwed, window, team.balance.owed * kSecondsPerHour);
      families.add(kReceived, window, team.balance.received * kSecondsPerHour);
      families.add(kReceivedRatio, window, team.received_ratio());
      if (index == kDayWindow) {
        add_day(labels, team, top, families);
      }
    }
  }
}

}  // namespace

void add_share(const Cluster& cluster, Families& families) {
  const auto reports = remembered(cluster, "share", reports_of);
  if (!reports) {
    return;
  }
  for (std::size_t index = 0; index < reports->size(); ++index) {
    const answers::ShareReport& report = (*reports)[index];
    const Labels window = cluster.labels.with("window", answers::kWindows[index].name);
    families.add(kDelivered, window, report.by_team.total().delivered_ratio());
    families.add(kUtilization, window, report.clusters.front().supply.utilization());
    families.add(kUnderstated, window, report.clusters.front().is_demand_understated);
    if (index == kDayWindow) {
      add_waits(kClusterWaitP50, kClusterWaitP90, window, report.by_team.total(), families);
    }
  }

  std::vector<std::string> teams = reports->back().by_team.ranked_teams();
  const std::size_t room = kMaxTeams / std::min(cluster.snapshot.clusters.size(), kMaxClusters);
  families.add(kOmitted, cluster.labels, teams.size() - std::min(teams.size(), room));
  teams.resize(std::min(teams.size(), room));
  const auto top = (*reports)[kDayWindow].by_team.top_priority(cluster.snapshot.site->share);
  for (const std::string& path : teams) {
    add_team(cluster.labels, path, *reports, top, families);
  }
}

}  // namespace fleetpulse::metrics
