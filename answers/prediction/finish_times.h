#pragma once

#include <span>

#include "answers/jobs/jobs.h"

namespace fleetpulse::answers {

/// Gives each running job a `finish`: from its pace where its steps are known, and otherwise from
/// similar jobs. Not for use inside an answer that the snapshot's memo keeps.
void add_finish_times(const state::Snapshot& snapshot, std::span<JobSummary> jobs);

}  // namespace fleetpulse::answers
