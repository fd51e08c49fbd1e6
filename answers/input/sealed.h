#pragma once

#include <cstdint>

#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// How many jobs retention has sealed, wholly or in part.
std::int64_t sealed_jobs(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
