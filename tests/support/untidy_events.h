#pragma once

#include <random>
#include <vector>

#include "events/event.h"

namespace fleetpulse::state {

/// A few jobs, nodes and boards whose events are mostly plausible and often not: ties, skew, lost
/// ends, two feeds, spans that reach far back, rollbacks, recounts, and conflicting duplicates.
/// Timelines are long enough to cross chunks, hours and days.
std::vector<Event> untidy_events(std::mt19937_64& random);

}  // namespace fleetpulse::state
