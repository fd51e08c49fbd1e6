#include "answers/reliability/maintenance.h"

#include "answers/reliability/node_records.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {

Maintenance summarize_maintenance(const state::Snapshot& snapshot, const Selection& selection) {
  Maintenance summary;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    std::vector<NodeEvent> work;
    state::kMaintenance.scan(snapshot.store, state::kMaintenance.during(cluster, selection.range),
                             [&](Time, state::Name node_or_pod, state::Name, NodeEvent&& event) {
                               if (event.pod.empty()) {
                                 event.pod = node_or_pod;
                               }
                               work.push_back(std::move(event));
                             });
    if (work.empty()) {
      continue;  // Saves loading the nodes.
    }
    // Work on a pod is matched with the outages that began at about the same time.
    Time since = kDistantFuture;
    for (const NodeEvent& each : work) {
      since = std::min(since, each.time - each.duration - kHour);
    }
    for (reliability::MaintenanceRow& row :
         reliability::maintenance_rows(cluster, work, load_nodes_since(snapshot, cluster, since),
                                       snapshot.site->spec_of(cluster))) {
      (row.pod.empty() ? summary.by_kind : summary.by_pod).push_back(std::move(row));
    }
  }
  keep_greatest(summary.by_pod, selection.limit, &reliability::MaintenanceRow::p50_s);
  return summary;
}

}  // namespace fleetpulse::answers
