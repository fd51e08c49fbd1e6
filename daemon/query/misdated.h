#pragma once

#include <optional>
#include <set>
#include <string>

#include "daemon/query/selection.h"

namespace fleetpulse::query {

/// The jobs, as `cluster/job`, with an attempt in the selection that an event from a wrong clock
/// would have stretched. With `only_job`, no other is listed.
std::set<std::string> misdated_jobs(const pipeline::Snapshot& snapshot, const Selection& selection,
                                    const std::optional<std::string>& only_job);

}  // namespace fleetpulse::query
