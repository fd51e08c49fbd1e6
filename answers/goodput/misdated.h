#pragma once

#include <optional>
#include <set>
#include <string>

#include "answers/selection.h"

namespace fleetpulse::answers {

/// The jobs, as `cluster/job`, with an attempt in the selection that an event from a wrong clock
/// would have stretched. With `only_job`, no other is listed.
std::set<std::string> misdated_jobs(const state::Snapshot& snapshot, const Selection& selection,
                                    const std::optional<std::string>& only_job);

/// When the cluster's history begins: at its first event, or, where some job's clock was wrong, in
/// the first hour in which a job waited or ran.
Time start_of_history(const state::Snapshot& snapshot, const std::string& cluster);

}  // namespace fleetpulse::answers
