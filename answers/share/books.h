#pragma once

// What the questions about fair share read from a snapshot.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "answers/reliability/node_records.h"
#include "models/goodput/attempt.h"
#include "models/share/usage.h"

namespace fleetpulse::answers {

/// The cluster's queue, oldest first. A job that names no GPUs is left out, and so is one that has
/// not been heard of for as long as its id lasts.
std::vector<share::WaitingJob> waiting_jobs(const state::Snapshot& snapshot,
                                            const std::string& cluster);

/// The cluster's hours within `range`, without the waits that have not ended.
/// Its parts can be asked for by the hour, by the day, and from or to any of `cuts`.
share::Usage usage_of(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                      std::vector<Time> cuts = {});

using AttemptVisitor = std::function<void(std::string_view job, goodput::Attempt&&)>;

/// Visits the attempts with GPUs that waited or ran in `range`, in order of their ends.
void visit_attempts(const state::Snapshot& snapshot, const std::string& cluster, TimeRange range,
                    const AttemptVisitor& visit);

/// Visits a job's events, latest first, from about `time` until `visit` returns false.
void read_back_from(const state::Snapshot& snapshot, const std::string& cluster,
                    std::string_view job, Time time,
                    const std::function<bool(const JobEvent&)>& visit);

}  // namespace fleetpulse::answers
