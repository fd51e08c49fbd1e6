#pragma once

#include "base/json/schema.h"

namespace fleetpulse::formats {

/// The schema of any native event, made from the declarations in events/.
json::Shape event_shape();

}  // namespace fleetpulse::formats
