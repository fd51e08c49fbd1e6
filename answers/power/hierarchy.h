#pragma once

#include <memory>
#include <string_view>

#include "models/power/hierarchy.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The parents that the configuration names, then those that events name, and then those that the
/// readings up to `newest` show.
std::shared_ptr<const power::Hierarchy> power_hierarchy(const state::Snapshot& snapshot,
                                                        std::string_view cluster, Time newest);

}  // namespace fleetpulse::answers
