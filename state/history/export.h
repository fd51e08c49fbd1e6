#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "state/fold/snapshot.h"
#include "state/tables/history.h"

namespace fleetpulse::state {

/// How far an export has got: the last subject that it gave.
struct ExportCursor {
  std::string cluster;
  FactKind kind = FactKind::kJob;
  std::string subject;
};

struct ExportProgress {
  std::int64_t sealed_jobs = 0;      ///< Those that were given as attempts, not as their events.
  std::optional<ExportCursor> next;  ///< Absent at the end.
};

/// Visits the stored facts after `after` as events that an empty store would make the same report
/// of. Stops after the subject with which it reaches `most_events`.
ExportProgress export_facts(const Snapshot& snapshot, const std::optional<std::string>& cluster,
                            const ExportCursor& after, std::int64_t most_events,
                            const std::function<void(const Event&)>& visit);

}  // namespace fleetpulse::state
