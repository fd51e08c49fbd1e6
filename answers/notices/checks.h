#pragma once

#include <string>
#include <vector>

#include "models/notices/notice_log.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// False while the cluster's feed has stopped, when a job that is silent may be hung or healthy.
bool can_check(notices::Check check, const state::Snapshot& snapshot, const std::string& cluster);

/// The time up to which the cluster's jobs have been heard of.
Time heard_until(const state::Snapshot& snapshot, const std::string& cluster);

/// The trouble of one sort that one of the snapshot's clusters has now, or has had `since` a time.
std::vector<notices::Sighting> run_check(notices::Check check, const state::Snapshot& snapshot,
                                         const std::string& cluster, Time since);

}  // namespace fleetpulse::answers
