#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "models/goodput/wait.h"
#include "state/tables/job_timeline.h"

namespace fleetpulse::state {

/// The job's waits that ended without an attempt, from position `first` on.
std::vector<goodput::Wait> load_waits(const View& view, JobKey key, std::size_t first = 0);

/// Stores `waits` in place of `withdrawn`, which are all of the job's from position `first` on.
void replace_waits(Store& store, JobKey key, std::size_t first,
                   std::span<const goodput::Wait> withdrawn, std::span<const goodput::Wait> waits);

/// Visits the cluster's waits that overlap `range` and ended without an attempt, in order of end.
void visit_waits(const View& view, Name cluster, TimeRange range,
                 const std::function<void(Name job, goodput::Wait&&)>& visit);

}  // namespace fleetpulse::state
