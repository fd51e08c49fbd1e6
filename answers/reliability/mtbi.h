#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "answers/selection.h"
#include "models/reliability/mtbi_breakdown.h"

namespace fleetpulse::answers {

struct WindowChange {
  std::string_view window;
  reliability::RateChange change;  ///< Of infrastructure incidents per GPU-hour.
};

struct ClusterMtbi {
  double target_gpu_hours = 0;
  bool has_fault_feed = false;
  bool lacks_sound_nodes = false;
  reliability::MtbiBreakdown breakdown;  ///< The key of its total is the cluster.
  reliability::Recoveries recoveries;
  std::vector<WindowChange> changes;
};

std::vector<ClusterMtbi> mtbi_by_cluster(const state::Snapshot& snapshot,
                                         const Selection& selection);

/// The day and the week up to `end`, each against the four weeks before it. Incidents are counted
/// and not interruptions, since the jobs that one switch stops are not independent evidence.
std::vector<WindowChange> rate_changes(const state::Snapshot& snapshot, const std::string& cluster,
                                       Time end);

}  // namespace fleetpulse::answers
