#pragma once

// Events that arrive for a job id after retention has sealed it, and are older than the seal. Those
// that fall before or between the sealed attempts are of other attempts, most often of an earlier
// job with the same id. They are kept and read apart, and what they yield joins what is sealed.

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

/// Stores those of the sorted `events` that fit, and returns whether any was news.
bool add_backfilled_events(std::vector<JobEvent> events, Store& store, JobKey key,
                           const Rules& rules);

/// Reads all of the job's backfilled events, and stores what they yield.
SealedStretch read_backfill(Store& store, JobKey key, const Rules& rules);

}  // namespace fleetpulse::state
