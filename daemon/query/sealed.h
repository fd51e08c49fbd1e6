#pragma once

#include <cstdint>

#include "daemon/pipeline/snapshot.h"

namespace fleetpulse::query {

/// How many jobs retention has sealed, wholly or in part.
std::int64_t sealed_jobs(const pipeline::Snapshot& snapshot);

}  // namespace fleetpulse::query
