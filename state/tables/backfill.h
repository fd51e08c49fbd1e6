#pragma once

// Backfilled events arrive after retention has sealed their job id, and are older than the seal.
// Those that fall before or between the sealed attempts belong to other attempts, most often of an
// earlier job with the same id. They are stored and read separately, and their attempts are merged
// with the sealed ones.

#include <vector>

#include "models/rules.h"
#include "state/tables/job_timeline.h"
#include "state/tables/sealed_stretch.h"

namespace fleetpulse::state {

/// The times that the job's sealed attempts, waits and other events take up, in order. Each range
/// includes its `to`, and the last never ends.
std::vector<TimeRange> sealed_spans(const View& view, JobKey key);

/// Whether the event, with the attempt that it declares, lies clear of all `spans`.
bool fits_between(const std::vector<TimeRange>& spans, const JobEvent& event, const Rules& rules);

/// Stores those of the sorted `events` that fit between sealed spans. Returns whether any was new.
bool add_backfilled_events(std::vector<JobEvent> events, Store& store, JobKey key,
                           const Rules& rules);

/// Reads all of the job's backfilled events, and stores what they yield.
SealedStretch read_backfill(Store& store, JobKey key, const Rules& rules);

}  // namespace fleetpulse::state
