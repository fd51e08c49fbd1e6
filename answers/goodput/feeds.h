#pragma once

#include <string>
#include <vector>

#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

struct FeedOutage {
  std::string cluster;
  TimeRange range;  ///< Ends in the distant future while the feed is still stopped.
};

/// The cluster's outages that overlap `range`, in order. `cluster` is one of the snapshot's.
std::vector<FeedOutage> feed_outages(const state::Snapshot& snapshot, const std::string& cluster,
                                     TimeRange range);

}  // namespace fleetpulse::answers
