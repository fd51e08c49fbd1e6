#pragma once

#include "models/rules.h"
#include "state/store/store.h"

namespace fleetpulse::ingest {

/// Readies a store of an older format for its pipeline, and returns it. That may be a data folder,
/// a restored backup or a shard's changelog. The pipeline then finds that it `needs_rebuild`, which
/// stays so until the rebuild's last commit, so a crash at any point leads here again.
///
/// Format 1 is release 0.1.0's. Its rejections and sealed stretches are rewritten. Its other facts,
/// journal and models read as they are, since format 2 only adds optional fields to them.
state::Store& migrated(state::Store& store, const Rules& rules);

}  // namespace fleetpulse::ingest
