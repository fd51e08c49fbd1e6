#pragma once

#include <string>

#include "events/event.h"

namespace fleetpulse::formats {

/// Appends the event as one line of native JSON, without a newline. Decoding that gives the event
/// back in any time zone, since times are written as Unix times.
void append_json(const Event& event, std::string& out);

}  // namespace fleetpulse::formats
