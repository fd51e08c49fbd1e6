#pragma once

#include <optional>
#include <string>

#include "daemon/pipeline/snapshot.h"

namespace fleetpulse::query {

/// A note on the events that name no cluster and could belong to several, if there are any.
std::optional<std::string> note_on_disputes(const pipeline::Snapshot& snapshot);

}  // namespace fleetpulse::query
