#pragma once

#include <span>

#include "answers/jobs/jobs.h"
#include "models/share/squatting.h"

namespace fleetpulse::answers {

/// Absent unless the attempt has been idle until now, for the site's `squat_after` or longer.
std::optional<share::IdlePeriod> idle_period_of(const state::Snapshot& snapshot,
                                                const std::string& cluster,
                                                const goodput::RunningAttempt& running);

/// Since when, and why, a queued job has waited.
JobWait wait_of(const state::Snapshot& snapshot, const JobSummary& job);

/// Gives `health` to each running job that has enough steps or samples to be judged.
void add_health(const state::Snapshot& snapshot, std::span<JobSummary> jobs);

/// Adds `wait`, `health` and `finish`. Not for use inside an answer that the memo keeps.
void add_status(const state::Snapshot& snapshot, std::span<JobSummary> jobs);

}  // namespace fleetpulse::answers
