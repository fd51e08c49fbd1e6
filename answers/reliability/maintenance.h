#pragma once

#include <vector>

#include "answers/selection.h"
#include "models/reliability/maintenance.h"

namespace fleetpulse::answers {

struct Maintenance {
  std::vector<reliability::MaintenanceRow> by_kind;
  std::vector<reliability::MaintenanceRow> by_pod;  ///< Slowest first, up to the limit.
};

/// The work that ended in the range.
Maintenance summarize_maintenance(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
