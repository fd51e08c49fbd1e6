#pragma once

#include <span>
#include <string_view>

#include "models/power/hierarchy.h"
#include "models/power/profile.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// Gives each transient the jobs that its board, or the cluster, fed at the time, and says which of
/// the ten largest started, stopped or checkpointed within a minute of it.
void add_jobs(const state::Snapshot& snapshot, std::string_view cluster,
              const power::Hierarchy& hierarchy, std::span<power::Transient> transients);

}  // namespace fleetpulse::answers
