#pragma once

#include <span>
#include <string>

#include "answers/question.h"
#include "events/collector_status.h"

namespace fleetpulse::answers {

/// As asked of a store or of files, which have no collectors.
Question feeds_question();

/// That question's answer from a daemon, which knows how its collectors fare.
std::string feeds_json(const Asking& asking, std::span<const CollectorStatus> collectors);

}  // namespace fleetpulse::answers
