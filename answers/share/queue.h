#pragma once

#include <cstddef>

#include "answers/selection.h"
#include "models/share/cluster_advice.h"

namespace fleetpulse::answers {

/// Each list but `pools` is cut at the limit. It keeps the first jobs of every pool, the
/// preemptible jobs with least unsaved work, and the drains that come latest.
struct QueueAdvice : share::QueueAdvice {
  std::size_t preemptible_count = 0;  ///< Before the cut.
  std::size_t drain_count = 0;        ///< Before the cut.
};

/// The cluster's size and nodes, without its jobs.
share::ClusterState cluster_with_nodes(const state::Snapshot& snapshot, const std::string& name);

/// Adds the running and waiting jobs of a cluster in the snapshot. This uses the snapshot's memo.
void add_jobs_with_median_ends(const state::Snapshot& snapshot, share::ClusterState& cluster);

/// The selection's range is not used. This uses the snapshot's memo, so it must not be called while
/// computing another of the memo's entries.
QueueAdvice advise_queue(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
