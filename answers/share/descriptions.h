#pragma once

// What the report shares with the questions about fair share.

#include <vector>

#include "base/json/object.h"

namespace fleetpulse::answers {

/// Names the count of queue waits, and their mean, P50, P90 and maximum.
void describe_waits(json::Object& out, const std::vector<double>& waits_s);

}  // namespace fleetpulse::answers
