#pragma once

#include <string>
#include <string_view>

#include "events/event.h"
#include "events/rejection.h"

namespace fleetpulse::state {

/// Rejects an event that has been decoded already. Its text is the event as native JSON.
Rejection refusal_of(const Event& event, RejectReason reason, std::string_view field,
                     std::string cause);

}  // namespace fleetpulse::state
