#pragma once

// Reads a cluster's queue, hourly usage and attempts from a snapshot.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "answers/reliability/node_records.h"
#include "models/goodput/attempt.h"
#include "models/share/usage.h"
#include "state/tables/outlines.h"

namespace fleetpulse::answers {

/// The cluster's queue, oldest first. A job is left out if it names no GPUs, or has had no event
/// for the site's `job_expiry`.
std::vector<share::WaitingJob> waiting_jobs(const state::Snapshot& snapshot,
                                            const std::string& cluster);

/// The cluster's hourly usage within `range`, without the waits that have not ended. The result can
/// be read for ranges that begin and end on the hour, at local midnight, or at any of `cuts`.
share::Usage usage_of(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                      std::vector<Time> cuts = {});

using AttemptVisitor = std::function<void(std::string_view job, goodput::Attempt&&)>;

/// Visits the attempts with GPUs that waited or ran in `range`, in order of their ends.
void visit_attempts(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                    const AttemptVisitor& visit);

/// Returns whether the outline was enough. It must be for a wait.
using OutlineVisitor = std::function<bool(std::string_view team, const state::AttemptOutline&)>;

/// Far quicker than `visit_attempts`, and includes the waits that ended without an attempt. What
/// has ended goes to `take` in no fixed order. `visit_rest` gets the attempts whose outlines were
/// not enough and the open ones, in order of their ends.
void visit_outlines(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                    const OutlineVisitor& take, const AttemptVisitor& visit_rest);

/// Visits a job's events, latest first, from about `time` until `visit` returns false.
void read_back_from(const state::Snapshot& snapshot, const std::string& cluster,
                    std::string_view job, Time time,
                    const std::function<bool(const JobEvent&)>& visit);

}  // namespace fleetpulse::answers
