#pragma once

#include "base/json/schema.h"

namespace fleetpulse::formats {

/// Any native event, as the reader accepts it.
json::Shape event_shape();

}  // namespace fleetpulse::formats
