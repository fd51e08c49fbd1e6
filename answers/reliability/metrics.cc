#include "answers/metrics/subjects.h"
#include "answers/reliability/capacity.h"
#include "answers/reliability/incidents.h"
#include "answers/reliability/maintenance.h"
#include "answers/reliability/mtbi.h"
#include "answers/reliability/nodes.h"
#include "answers/reliability/stragglers.h"

namespace fleetpulse::metrics {
namespace {

using state::Snapshot;

/// The most series with a job, node, rack or kind of maintenance for a label, in each cluster.
constexpr std::size_t kTop = 10;
constexpr answers::Window kMaintenanceWindow = answers::kWindows.back();

constexpr Metric kMtbiTarget{"mtbi_target_gpu_seconds",
                             "The infrastructure MTBI that the cluster should reach."};
constexpr Metric kRateChange{"incident_rate_change",
                             "1 if infrastructure incidents have really become more frequent than "
                             "in the 28 days before the window, -1 if less, else 0."};
constexpr Metric kRateRatio{"incident_rate_ratio",
                            "Infrastructure incidents per GPU-hour, over the rate before."};
constexpr Metric kIncidents{"incidents", "Incidents in the window, by cause."};
constexpr Metric kIncidentCost{"incident_cost_gpu_seconds", "The GPU time that they cost."};
constexpr Metric kNodes{"nodes", "Nodes that are known."};
constexpr Metric kNodesDown{"nodes_down", "Nodes that are broken or drained."};
constexpr Metric kNodeMtbf{"node_mtbf_seconds",
                           "A node's mean time in service between failures, over 90 days."};
constexpr Metric kLemons{"lemon_nodes", "Nodes that fail far more than their exposure explains."};
constexpr Metric kLemonsUp{"lemon_nodes_in_service", "Those of them that can still take jobs."};
constexpr Metric kLemon{"lemon_node_info", "1 for each of the 10 worst lemons."};
constexpr Metric kStragglers{"straggler_jobs", "Running jobs that are hung or slow."};
constexpr Metric kLargest{"straggler_largest_job_gpus", "The size of the largest of them."};
constexpr Metric kBurning{"straggler_burning_gpus", "The GPU-hours that they waste each hour."};
constexpr Metric kBurned{"hung_gpu_seconds", "The GPU time that hung jobs have wasted so far."};
constexpr Metric kJobBurning{"straggler_job_burning_gpus",
                             "The GPU-hours wasted each hour by the 10 worst jobs."};
constexpr Metric kCapacity{"capacity_gpus", "GPUs that are allocated, idle, spare or down."};
constexpr Metric kDomains{"domains", "NVLink domains in the rack file."};
constexpr Metric kBroken{"domains_without_slice", "Domains that can no longer form a slice."};
constexpr Metric kExhausted{"domains_without_spares",
                            "Domains that lose their slice at the next failure."};
constexpr Metric kSpareRacks{"spare_racks", "Domains that can form a slice and hold no job."};
constexpr Metric kDomainMargin{"domain_margin_gpus",
                               "GPUs up beyond a slice, in the 10 worst domains with a node down."};
constexpr Metric kMaintenanceP50{"maintenance_p50_seconds", "The median duration of maintenance."};
constexpr Metric kMaintenanceP90{"maintenance_p90_seconds", "Its 90th percentile."};
constexpr Metric kMaintenanceCost{"maintenance_gpu_seconds", "The GPU time that it took."};

/// The figures that take reading history, which are cached between scrapes.
struct History {
  std::array<answers::Incidents, answers::kWindows.size()> incidents;
  std::vector<answers::WindowChange> changes;
  answers::NodeRanking nodes;
  answers::Maintenance maintenance;
};

History history_of(const Snapshot& snapshot, const std::string& cluster) {
  History history{
      .changes = answers::rate_changes(snapshot, cluster, snapshot.now),
      .nodes = answers::rank_nodes(snapshot, {cluster, answers::recent_days(snapshot), kTop}),
      .maintenance = answers::summarize_maintenance(
          snapshot, {cluster, range_of(kMaintenanceWindow, snapshot.now), 0})};
  for (std::size_t index = 0; index < answers::kWindows.size(); ++index) {
    history.incidents[index] = answers::list_incidents(
        snapshot, {cluster, range_of(answers::kWindows[index], snapshot.now), 0});
  }
  answers::keep_greatest(history.maintenance.by_kind, kTop, &reliability::MaintenanceRow::count);
  return history;
}

void add_incidents(const Labels& cluster, const History& history, Families& families) {
  for (std::size_t index = 0; index < answers::kWindows.size(); ++index) {
    for (const reliability::CauseCost& each : history.incidents[index].by_cause) {
      const Labels labels =
          cluster.with("cause", name_of(each.cause)).with("window", answers::kWindows[index].name);
      families.add(kIncidents, labels, each.incidents);
      families.add(kIncidentCost, labels, each.waste.gpu_hours() * kSecondsPerHour);
    }
  }
  for (const auto& [window, change] : history.changes) {
    if (change.signal) {  // -1 for better, 0 for steady and 1 for worse.
      families.add(kRateChange, cluster.with("window", window),
                   static_cast<int>(*change.signal) - 1);
    }
    families.add(kRateRatio, cluster.with("window", window), change.ratio);
  }
}

void add_nodes(const Labels& cluster, const answers::NodeRanking& ranking, Families& families) {
  for (const reliability::ClusterFailures& each : ranking.clusters) {
    families.add(kNodes, cluster, each.nodes);
    families.add(kNodesDown, cluster, each.nodes_out);
    families.add(kLemons, cluster, each.lemons.size());
    families.add(kLemonsUp, cluster, each.lemons_in_service);
    if (!each.lacks_sound_nodes && each.failures > 0) {
      families.add(kNodeMtbf, cluster,
                   each.node_days * to_seconds(kDay) / static_cast<double>(each.failures));
    }
  }
  for (const reliability::NodeAssessment& node : ranking.nodes) {
    if (node.is_lemon()) {
      families.add(kLemon, cluster.with("node", node.node).with("action", name_of(node.action())),
                   1);
    }
  }
}

void add_maintenance(const Labels& cluster, const answers::Maintenance& work, Families& families) {
  for (const reliability::MaintenanceRow& row : work.by_kind) {
    const Labels labels = cluster.with("kind", row.kind).with("window", kMaintenanceWindow.name);
    families.add(kMaintenanceP50, labels, row.p50_s);
    families.add(kMaintenanceP90, labels, row.p90_s);
    if (row.gpu_hours) {
      families.add(kMaintenanceCost, labels, *row.gpu_hours * kSecondsPerHour);
    }
  }
}

void add_stragglers(const Labels& cluster, const answers::Stragglers& found, Families& families) {
  for (const answers::Trouble trouble : all_values<answers::Trouble>()) {
    const Labels labels = cluster.with("trouble", name_of(trouble));
    families.add(kStragglers, labels, found.totals[trouble].jobs);
    families.add(kLargest, labels, found.totals[trouble].largest_gpus);
    families.add(kBurning, labels, found.totals[trouble].burning_gpus);
  }
  families.add(kBurned, cluster,
               found.totals[answers::Trouble::kHung].burned_gpu_hours * kSecondsPerHour);
  for (const answers::Straggler& job : found.jobs) {
    families.add(kJobBurning, cluster.with("job_id", job.job).with("trouble", name_of(job.trouble)),
                 job.burning_gpus());
  }
}

void add_capacity(const Labels& cluster, const reliability::Capacity& capacity,
                  Families& families) {
  for (const reliability::GpuUse use : all_values<reliability::GpuUse>()) {
    families.add(kCapacity, cluster.with("use", name_of(use)), capacity.gpus[use]);
  }
  if (capacity.domain_count == 0) {
    return;
  }
  families.add(kDomains, cluster, capacity.domain_count);
  families.add(kBroken, cluster, capacity.broken_domains);
  families.add(kExhausted, cluster, capacity.exhausted_domains);
  families.add(kSpareRacks, cluster, capacity.spare_racks);
  for (const reliability::Domain& domain : capacity.domains) {
    if (!domain.nodes_out.empty()) {
      families.add(kDomainMargin, cluster.with("rack", domain.rack), domain.margin_gpus);
    }
  }
}

answers::Stragglers stragglers_of(const Snapshot& snapshot, const std::string& cluster) {
  return answers::find_stragglers(snapshot, {cluster, {}, kTop});
}

std::vector<reliability::Capacity> capacity_of(const Snapshot& snapshot,
                                               const std::string& cluster) {
  return answers::capacity_now(snapshot, {cluster, {}, kTop});
}

}  // namespace

void add_reliability(const Cluster& cluster, Families& families) {
  families.add(
      kMtbiTarget, cluster.labels,
      cluster.snapshot.site->spec_of(cluster.name).mtbi_target_gpu_hours * kSecondsPerHour);
  if (const auto history = remembered(cluster, "history", history_of)) {
    add_incidents(cluster.labels, *history, families);
    add_nodes(cluster.labels, history->nodes, families);
    add_maintenance(cluster.labels, history->maintenance, families);
  }
  if (const auto stragglers = remembered(cluster, "stragglers", stragglers_of)) {
    add_stragglers(cluster.labels, *stragglers, families);
  }
  if (const auto capacity = remembered(cluster, "capacity", capacity_of)) {
    for (const reliability::Capacity& each : *capacity) {
      add_capacity(cluster.labels, each, families);
    }
  }
}

}  // namespace fleetpulse::metrics
