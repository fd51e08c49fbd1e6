#pragma once

#include <optional>
#include <string>

#include "answers/selection.h"
#include "models/goodput/job_mix.h"

namespace fleetpulse::answers {

/// Reads every attempt in the range, but no slice. The selection's limit is not used.
goodput::JobMix job_mix(const state::Snapshot& snapshot, const Selection& selection,
                        const std::optional<std::string>& only_job);

}  // namespace fleetpulse::answers
