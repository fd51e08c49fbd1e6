#pragma once

#include <memory>
#include <string_view>

#include "daemon/pipeline/snapshot.h"
#include "models/power/hierarchy.h"

namespace fleetpulse::query {

/// The parents that the configuration names, then those that events name, and then those that the
/// readings up to `newest` show.
std::shared_ptr<const power::Hierarchy> power_hierarchy(const pipeline::Snapshot& snapshot,
                                                        std::string_view cluster, Time newest);

}  // namespace fleetpulse::query
