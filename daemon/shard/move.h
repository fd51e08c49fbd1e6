#pragma once

#include <cstdint>

#include "daemon/config/config.h"
#include "events/log_position.h"
#include "state/store/store.h"

namespace fleetpulse::shard {

/// Writes a single instance's store into the changelogs of a sharded fleetpulse that has not run
/// yet, and sets its members to read the source topics from `positions`. Returns the number of
/// rows. `store` must have nothing uncommitted, and is not changed. Throws `std::runtime_error`.
std::int64_t move_to_shards(const state::View& store, const LogPositions& positions,
                            const Config& config);

}  // namespace fleetpulse::shard
