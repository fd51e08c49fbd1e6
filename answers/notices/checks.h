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

/// Adds to `round` the trouble of its sort that one of the snapshot's clusters has now, or has had
/// `since` a time.
void run_check(const state::Snapshot& snapshot, const std::string& cluster, Time since,
               notices::Round& round);

}  // namespace fleetpulse::answers
