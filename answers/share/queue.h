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

/// The selection's range is not used. This uses the snapshot's memo, so it must not be called while
/// computing another of the memo's entries.
QueueAdvice advise_queue(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
