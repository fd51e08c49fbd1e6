#pragma once

// What undoing, erasing and exporting can do with a job whose events retention has dropped.

#include <vector>

#include "events/erased_users.h"
#include "state/tables/job_timeline.h"

namespace fleetpulse::state {

/// Whether, once the job is sealed up to `horizon`, kReports will still have every sealed event.
/// Ask before sealing.
bool stays_in_reports(const View& view, JobKey key, Time horizon);

/// The time of the job's sealed events, if they cannot be made again from kReports.
std::optional<TimeRange> final_stretch(const View& view, JobKey key);

/// Events that give the sealed attempts and waits again, with their progress by the hour.
std::vector<Event> sealed_as_events(const View& view, JobKey key);

/// The job's sealed rows that name one of `users`, masked: each key with its new value.
std::vector<std::pair<std::string, std::string>> masked_seal(const View& view, JobKey key,
                                                             const ErasedUsers& users);

void erase_seal(Store& store, JobKey key);

}  // namespace fleetpulse::state
