#pragma once

#include <cstdint>

#include "daemon/config/config.h"
#include "events/log_position.h"
#include "state/store/store.h"

namespace fleetpulse::shard {

/// Writes a single instance's store into the changelogs of a sharded fleetpulse that has not run
/// yet, and has its members read the source topics on from `positions`. Returns the number of rows.
/// The store has nothing uncommitted, and is left as it is. Throws `std::runtime_error`.
std::int64_t move_to_shards(const state::View& store, const LogPositions& positions,
                            const Config& config);

}  // namespace fleetpulse::shard
