#pragma once

#include <optional>
#include <string>

#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// A note on the events that name no cluster and could belong to several, if there are any.
std::optional<std::string> note_on_disputes(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
